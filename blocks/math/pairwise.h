/* What add and multiply share: an operation on two signals, value by value. */
#ifndef BLOCKS_MATH_PAIRWISE_H
#define BLOCKS_MATH_PAIRWISE_H

#include <weir/block.h>

#include "blocks/kernels/arithmetic.h"
#include "blocks/kernels/spread.h"

typedef struct {
    pair_kernel *kernel;
    const spread_kernels *spreader;
    size_t channels, bins, value_size;
    int single;        /* the input whose one channel meets all of the other's, or -1 */
    size_t piece_rows; /* of that channel's copies: those that fit in scratch */
} weir_pairwise;

extern const weir_param weir_pairwise_params[];

/* Refuses `with` unless its items have as many bins as the first input's. */
bool weir_same_bins(weir_setup *setup);

/* The kernels may be given their operands in either order. */
bool weir_pairwise_prepare(weir_pairwise *self, weir_setup *setup, pair_kernel *for_real,
                           pair_kernel *for_complex);

size_t weir_pairwise_process(void *self, weir_batch *batch);

#endif
