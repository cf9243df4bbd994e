/* The loop of a kernel whose results are independent of each other, for kernel sources only. */
#ifndef BLOCKS_KERNELS_MAP_H
#define BLOCKS_KERNELS_MAP_H

#include "blocks/kernels/vector.h"

#define MAP_UNROLL 4
#define MAP_STRIDE (MAP_UNROLL * LANES)

/* The vector of results that begins `at` results from where `state` stands. */
typedef vector map_result(const void *state, size_t at);

/* Moves `state` on by `count` results, at most MAP_STRIDE. */
typedef void map_advance(void *state, size_t count);

/* Writes `count` results, never parting a `group` of them. Both functions are inlined. A first
 * short step aligns the stores, since one that straddles two cache lines costs double. */
INLINE void map_groups(float *out, size_t count, size_t group, void *state, map_result *result,
                       map_advance *advance)
{
    size_t head = -(uintptr_t)out / sizeof(float) % LANES / group * group;
    if (head && count >= MAP_STRIDE) {
        store_first(out, result(state, 0), head);
        advance(state, head);
        out += head;
        count -= head;
    }
    for (; count >= MAP_STRIDE; count -= MAP_STRIDE, out += MAP_STRIDE) {
        vector results[MAP_UNROLL];
#pragma GCC unroll 4
        for (size_t i = 0; i < MAP_UNROLL; i++)
            results[i] = result(state, i * LANES);
#pragma GCC unroll 4
        for (size_t i = 0; i < MAP_UNROLL; i++)
            store(out + i * LANES, results[i]);
        advance(state, MAP_STRIDE);
    }
    size_t at = 0;
    for (; at + LANES <= count; at += LANES)
        store(out + at, result(state, at));
    if (at < count)
        store_first(out + at, result(state, at), count - at);
}

INLINE void map(float *out, size_t count, void *state, map_result *result, map_advance *advance)
{
    map_groups(out, count, 1, state, result, advance);
}

#endif
