/* Copies one channel into many. */
#ifndef BLOCKS_KERNELS_SPREAD_H
#define BLOCKS_KERNELS_SPREAD_H

#include "blocks/kernels/dispatch.h"

typedef struct {
    /* Writes each of `values` values `copies` times over. `size` is 1, 2, 4, 8 or 16 bytes. */
    void (*spread)(void *out, const void *in, size_t size, size_t values, size_t copies);
} spread_kernels;

DECLARE_KERNELS(spread);

#endif
