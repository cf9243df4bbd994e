/* The phase step between complex values. */
#ifndef BLOCKS_KERNELS_DISCRIMINATOR_H
#define BLOCKS_KERNELS_DISCRIMINATOR_H

#include "blocks/kernels/dispatch.h"

typedef struct {
    /* out[i] = scale * arg(now[i] * conj(before[i])), and 0 where that product is zero. */
    void (*run)(float *out, const float *now, const float *before, size_t count, float scale);
} discriminator_kernels;

DECLARE_KERNELS(discriminator);

#endif
