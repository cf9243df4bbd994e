/* What magnitude, real, imag and phase share: a real function of each value. */
#ifndef BLOCKS_MATH_PER_VALUE_H
#define BLOCKS_MATH_PER_VALUE_H

#include <weir/block.h>

#include "blocks/kernels/arithmetic.h"

/* The first member of the block's state. */
typedef struct {
    value_kernel *kernel;
    size_t values; /* in an item */
} weir_per_value;

/* `takes` is the type that the kernel reads. */
bool weir_per_value_prepare(weir_per_value *self, weir_setup *setup, value_kernel *kernel,
                            weir_type takes);

size_t weir_per_value_process(void *self, weir_batch *batch);

#endif
