/* What gain and offset share: an operation with one number for each channel. */
#ifndef BLOCKS_MATH_PER_CHANNEL_H
#define BLOCKS_MATH_PER_CHANNEL_H

#include <float.h>
#include <weir/block.h>

#include "blocks/kernels/arithmetic.h"

/* The first member of the block's state. */
typedef struct {
    pattern_kernel *kernel;
    number_pattern pattern;
    size_t scalars; /* in an item */
} weir_per_channel;

#define WEIR_PER_CHANNEL_LIST(...) \
    WEIR_LIST(__VA_ARGS__, .flags = WEIR_PER_CHANNEL, .min = -FLT_MAX, .max = FLT_MAX)

/* Unless `both_parts`, the imaginary part of a complex value meets zero. */
bool weir_per_channel_prepare(weir_per_channel *self, weir_setup *setup, pattern_kernel *kernel,
                              const weir_list *numbers, bool both_parts);

size_t weir_per_channel_process(void *self, weir_batch *batch);

#endif
