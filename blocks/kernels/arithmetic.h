/* Arithmetic on each value. Inputs are read past their ends, and `out` may be the first input. */
#ifndef BLOCKS_KERNELS_ARITHMETIC_H
#define BLOCKS_KERNELS_ARITHMETIC_H

#include "blocks/kernels/dispatch.h"

enum {
    PATTERN_STRIDE = 64 /* numbers that a kernel takes from a pattern at a time, at most */
};

/* Numbers that repeat along a signal. The period is 1, or else at least PATTERN_STRIDE; `numbers`
 * goes on repeating for PATTERN_STRIDE more. */
typedef struct {
    const float *numbers;
    size_t period;
} number_pattern;

typedef void pattern_kernel(float *out, const float *in, const number_pattern *pattern,
                            size_t count);
/* `count` is of real numbers. */
typedef void pair_kernel(float *out, const float *a, const float *b, size_t count);
typedef void value_kernel(float *out, const float *in, size_t values);
/* `per_decade` x log10 of the magnitude. */
typedef void logarithm_kernel(float *out, const float *in, float per_decade, size_t values);

/* In each array the first kernel is for real values and the second for complex. */
typedef struct {
    pattern_kernel *multiply_pattern, *add_pattern;
    pair_kernel *add, *multiply[2];
    value_kernel *magnitude[2], *squared[2];
    logarithm_kernel *logarithm[2];
    value_kernel *real, *imaginary, *phase; /* of complex values */
} arithmetic_kernels;

DECLARE_KERNELS(arithmetic);

#endif
