/* Multiplies a complex signal by an oscillator. */
#ifndef BLOCKS_KERNELS_MIXER_H
#define BLOCKS_KERNELS_MIXER_H

#include "blocks/kernels/dispatch.h"

typedef struct {
    size_t values; /* complex, in a vector */
    /* out[i] = in[i] * turns[i] * anchors[i % period], over `count` complex values. `period` is a
     * multiple of `values`. Up to `values` - 1 further values are read, and written. */
    void (*mix)(float *out, const float *in, const float *turns, const float *anchors,
                size_t period, size_t count);
} mixer_kernels;

DECLARE_KERNELS(mixer);

#endif
