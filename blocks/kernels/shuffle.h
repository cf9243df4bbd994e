/* Rearranges lanes by a formula, for kernel sources only. */
#ifndef BLOCKS_KERNELS_SHUFFLE_H
#define BLOCKS_KERNELS_SHUFFLE_H

#include "blocks/kernels/vector.h"

#define FOUR_LANES(from, formula, n) \
    formula(from, n), formula((from) + 1, n), formula((from) + 2, n), formula((from) + 3, n)
#define EIGHT_LANES(from, formula, n) \
    FOUR_LANES(from, formula, n), FOUR_LANES((from) + 4, formula, n)
#if LANES == 16
#define EACH_LANE(formula, n) EIGHT_LANES(0, formula, n), EIGHT_LANES(8, formula, n)
#elif LANES == 8
#define EACH_LANE(formula, n) EIGHT_LANES(0, formula, n)
#else
#define EACH_LANE(formula, n) FOUR_LANES(0, formula, n)
#endif

/* Lane i of the result is lane formula(i, n) of `a` followed by `b`. */
#ifdef __clang__
#define SHUFFLE(a, b, formula, n) __builtin_shufflevector(a, b, EACH_LANE(formula, n))
#else
#define SHUFFLE(a, b, formula, n) __builtin_shuffle(a, b, (vector_int){ EACH_LANE(formula, n) })
#endif

/* Arrays of vectors stay in registers only if every loop over them is unrolled. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#endif
