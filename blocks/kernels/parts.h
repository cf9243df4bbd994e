/* Separates the two parts of interleaved pairs, for kernel sources only. */
#ifndef BLOCKS_KERNELS_PARTS_H
#define BLOCKS_KERNELS_PARTS_H

#include "blocks/kernels/vector.h"

#define ALTERNATE_4(first) (first), (first) + 2, (first) + 4, (first) + 6
#define ALTERNATE_8(first) ALTERNATE_4(first), ALTERNATE_4((first) + 8)
#if LANES == 16
#define ALTERNATE(first) ALTERNATE_8(first), ALTERNATE_8((first) + 16)
#elif LANES == 8
#define ALTERNATE ALTERNATE_8
#else
#define ALTERNATE ALTERNATE_4
#endif

#ifdef __clang__
#define ALTERNATE_LANES(a, b, first) __builtin_shufflevector(a, b, ALTERNATE(first))
#else
#define ALTERNATE_LANES(a, b, first) __builtin_shuffle(a, b, (vector_int){ ALTERNATE(first) })
#endif

/* Lanes 0, 2, 4... of `a` followed by `b`: the real parts of LANES complex values. */
INLINE vector even_lanes(vector a, vector b)
{
    return ALTERNATE_LANES(a, b, 0);
}

INLINE vector odd_lanes(vector a, vector b)
{
    return ALTERNATE_LANES(a, b, 1);
}

#endif
