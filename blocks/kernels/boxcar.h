/* The moving average. */
#ifndef BLOCKS_KERNELS_BOXCAR_H
#define BLOCKS_KERNELS_BOXCAR_H

#include <weir/batch.h>

#include "blocks/kernels/dispatch.h"

enum {
    BOXCAR_RADIX = 4
};

typedef struct {
    /* Averages each of `outputs` windows of `length` items, of `width` floats. `in` is the oldest
     * item of the first. `scratch` has boxcar_scratch() bytes. */
    void (*average)(float *out, const float *in, size_t outputs, size_t length, size_t width,
                    float *scratch);
} boxcar_kernels;

static inline size_t boxcar_scratch(size_t outputs, size_t length, size_t width)
{
    size_t floats = (2 * outputs + length / BOXCAR_RADIX) * width;
    return floats * sizeof(float) + 2 * (size_t)WEIR_OVERREAD;
}

DECLARE_KERNELS(boxcar);

#endif
