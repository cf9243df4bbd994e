/* Circular convolution: an FFT, a product and the inverse FFT in one kernel. The spectrum stays in
 * whatever order the butterflies leave it, and the innermost of them never leave the registers. */
#ifndef BLOCKS_KERNELS_CIRCULAR_H
#define BLOCKS_KERNELS_CIRCULAR_H

#include "blocks/kernels/dispatch.h"

enum {
    CIRCULAR_SMALLEST = 256,
    /* Floats between the two parts of an array, so that they use different cache sets. */
    CIRCULAR_PADDING = 48,
};

/* An array of `size` complex values is their real parts, the padding, then their imaginary parts.
 * Root b is u = exp(-i pi r / 2), where r is b with its bits mirrored about the binary point. */
typedef struct {
    size_t size;        /* a power of two */
    const float *roots; /* six tables: the real and imaginary parts of u, of u^2 and of u^3 */
} circular_plan;

/* Floats in a table of size / 4 roots, with its padding. */
static inline size_t circular_table(size_t size)
{
    return size / 4 + CIRCULAR_PADDING;
}

typedef struct {
    /* Transforms `data`; multiplies by the spectrum `response` and adds the spectrum `carry`, each
     * unless NULL; then, if `invert`, transforms back, which leaves a factor of `size`. */
    void (*convolve)(const circular_plan *plan, float *data, const float *response,
                     const float *carry, bool invert);
    /* Between `count` interleaved pairs and their two parts. */
    void (*split)(float *real, float *imaginary, const float *pairs, size_t count);
    void (*join)(float *pairs, const float *real, const float *imaginary, size_t count);
} circular_kernels;

DECLARE_KERNELS(circular);

#endif
