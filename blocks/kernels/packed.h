/* What the direct and polyphase kernels share, for kernel sources only. See direct.h for `packed`.
 */
#ifndef BLOCKS_KERNELS_PACKED_H
#define BLOCKS_KERNELS_PACKED_H

#include <stdbool.h>

#include "blocks/kernels/parts.h"
#include "blocks/kernels/registers.h"
#include "blocks/kernels/shuffle.h"

INLINE size_t tap_floats(bool packed)
{
    return packed ? LANES : 1;
}

INLINE vector load_tap(const float *taps, size_t index, bool packed)
{
    return packed ? load(taps + index * LANES) : splat(taps[index]);
}

/* Where the vector that covers float `at` of `count` begins: the last one overlaps. */
INLINE size_t column_at(size_t at, size_t count)
{
    return at + LANES > count ? count - LANES : at;
}

#define ALTERNATE_PAIRS(lane, odd) ((lane) / 2 * 4 + (lane) % 2 + 2 * (odd))

/* One vector of outputs, from LANES / width packed sums, for a width of 1 or 2. */
INLINE vector fold_tree(const vector *partials, int width)
{
    int outputs = LANES / width;
    vector level[LANES];
    UNROLLED
    for (int i = 0; i < outputs; i++)
        level[i] = partials[i];
    UNROLLED
    for (int count = outputs / 2; count; count /= 2) {
        UNROLLED
        for (int i = 0; i < count; i++) {
            vector a = level[2 * i], b = level[2 * i + 1];
            level[i] = width == 1
                           ? even_lanes(a, b) + odd_lanes(a, b)
                           : SHUFFLE(a, b, ALTERNATE_PAIRS, 0) + SHUFFLE(a, b, ALTERNATE_PAIRS, 1);
        }
    }
    return level[0];
}

/* Adds up the items in each of `count` packed sums. Reads up to LANES vectors more. */
static inline void fold(float *out, const vector *partials, size_t count, size_t width)
{
    size_t end = count * width;
    if (width <= 2) {
        for (size_t at = 0; at < end; at += LANES)
            store_within(out, at, end,
                         width == 1 ? fold_tree(partials + at, 1)
                                    : fold_tree(partials + at / 2, 2));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        vector sum = partials[i];
        for (size_t lane = width; lane + width <= LANES; lane += width)
            sum += load((const float *)(partials + i) + lane);
        store_within(out, i * width, end, sum);
    }
}

#endif
