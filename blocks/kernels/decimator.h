/* A decimating FIR filter for items narrower than a vector.
 *
 * The input is cut into slots of as many items as fit in a vector. An output is a dot product of
 * slots with vectors of taps, whose lanes are added up at the end. A load that straddles two cache
 * lines costs more than two products, so a group of successive outputs shares its slots: each
 * member has its own copy of the taps, shifted to match and padded with zeros. */
#ifndef BLOCKS_KERNELS_DECIMATOR_H
#define BLOCKS_KERNELS_DECIMATOR_H

#include "blocks/kernels/dispatch.h"

enum {
    DECIMATOR_GROUP = 4,
    DECIMATOR_TILE = 16, /* runs of outputs are quickest from one multiple of this to another */
};

typedef struct {
    const float *taps; /* for each slot, oldest first, a vector for each member */
    size_t members;    /* of a group: DECIMATOR_GROUP or 1 */
    /* The slots that hold each member's window. All begin before any ends. */
    size_t begin[DECIMATOR_GROUP], end[DECIMATOR_GROUP];
    size_t sections; /* of that many slots each, summed apart to bound the rounding error */
    /* In floats: an item, a slot, the input from one output to the next, and from a group's first
     * slot to the newest item of its first member. */
    size_t width, slot, advance, reach;
} decimator_plan;

typedef struct {
    /* `in` is the newest item of the first output, whose sample is `first`. */
    void (*filter)(const decimator_plan *plan, float *out, const float *in, uint64_t first,
                   size_t outputs);
} decimator_kernels;

DECLARE_KERNELS(decimator);

#endif
