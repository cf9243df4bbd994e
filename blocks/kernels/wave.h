/* The waves of the signal generator. Tables are read past their ends, by up to WEIR_OVERREAD. */
#ifndef BLOCKS_KERNELS_WAVE_H
#define BLOCKS_KERNELS_WAVE_H

#include "blocks/kernels/dispatch.h"

/* The phase of value k is `phase` + offsets[k], in units of 2^-32 turn. */
typedef void edged_kernel(float *out, uint32_t phase, const uint32_t *offsets, float amplitude,
                          size_t count);

typedef struct {
    /* a x + b y, which turns a table of a sinusoid by any angle. */
    void (*mix)(float *out, float a, const float *x, float b, const float *y, size_t count);
    edged_kernel *square, *ramp;
    /* Uniform within the amplitude: a hash of `key` and each index from `index` on. */
    void (*noise)(float *out, uint64_t key, uint32_t index, float amplitude, size_t count);
    /* memcpy(), for `in` that may be read past its end. */
    void (*copy)(void *out, const void *in, size_t bytes);
} wave_kernels;

DECLARE_KERNELS(wave);

#endif
