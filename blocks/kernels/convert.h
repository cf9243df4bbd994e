/* Conversion between item types, to full scale 1, with rounding and clipping on the way back. */
#ifndef BLOCKS_KERNELS_CONVERT_H
#define BLOCKS_KERNELS_CONVERT_H

#include "blocks/kernels/dispatch.h"

typedef struct {
    /* Converts `values` values; a complex value counts once. A real one gets a zero imaginary
     * part, and complex never becomes real. `in` and `out` do not overlap. */
    void (*convert)(void *out, weir_type to, const void *in, weir_type from, size_t values);
} convert_kernels;

DECLARE_KERNELS(convert);

#endif
