/* Gains that follow a signal's power. Every array is read past its end. */
#ifndef BLOCKS_KERNELS_LEVEL_H
#define BLOCKS_KERNELS_LEVEL_H

#include "blocks/kernels/dispatch.h"

enum {
    GATE_REACH = 32 /* floats before `gains` that gate() uses, or an item's if that is more */
};

/* Gives 0 where the gain is not positive, or the value's `power` is above `limit` or NaN. */
typedef void gain_kernel(float *out, const float *in, const float *gains, const float *power,
                         float limit, size_t values);

/* The first two take each value's mean power in `gains`, and write whole vectors there. */
typedef struct {
    /* levels / sqrt(mean power), but at most `most`, and at most levels * crest / sqrt(power). */
    void (*regulate)(float *gains, const float *power, const float *levels, float crest, float most,
                     size_t count);

    /* 1 from a mean power above `opening` until one at or below `closing`, else -1. `open` has the
     * state of each of an item's `width` values. */
    void (*gate)(float *gains, const float *opening, const float *closing, bool *open, size_t width,
                 size_t count);

    gain_kernel *apply[2]; /* to real values, and to complex */
} level_kernels;

DECLARE_KERNELS(level);

#endif
