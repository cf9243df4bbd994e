/* The filter of a polyphase filter bank: weights a long frame and folds it into a short one. */
#ifndef BLOCKS_KERNELS_PRESUM_H
#define BLOCKS_KERNELS_PRESUM_H

#include "blocks/kernels/dispatch.h"

typedef struct {
    size_t size, length; /* items in a short frame; short frames in a long one */
    size_t width;        /* floats in an item */
} presum_plan;

typedef struct {
    /* For `count` items, out[i] = the sum over k of taps[i + k * size] * in[i + k * size]. Both are
     * read past their ends. */
    void (*run)(const presum_plan *, float *out, const float *in, const float *taps, size_t count);
} presum_kernels;

DECLARE_KERNELS(presum);

#endif
