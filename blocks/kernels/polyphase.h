/* Polyphase resampling, in two ways.
 *
 * `resample` works for any items and ratio. A tap is one float that multiplies a vector of
 * channels. For items narrower than a vector, taps are `packed`: each is a vector that multiplies
 * several successive items, and the lanes of one channel are added up at the end.
 *
 * `spread` is for items of one or two floats and a short period. Its lanes are successive outputs:
 * each input item is broadcast and multiplied by the taps that it meets in all of them, so nothing
 * is left to add across lanes, and one vector of taps serves several periods. */
#ifndef BLOCKS_KERNELS_POLYPHASE_H
#define BLOCKS_KERNELS_POLYPHASE_H

#include "blocks/kernels/dispatch.h"

enum {
    POLYPHASE_TILE = 8
}; /* vectors that are computed together */

typedef struct {
    /* For `resample`, row t has tap t of every entry. For `spread`, each vector of outputs has
     * `length` vectors of taps, with zeros where an item is outside an output's window. */
    const float *taps;
    const size_t *offsets; /* for each entry, floats from the period's first window to its own */
    size_t period;         /* outputs after which the phases repeat */
    size_t entries;        /* outputs in the tables: a period and a tile */
    size_t advance;        /* floats of input in a period */
    size_t width, window;  /* floats in an item, and in an output's window */
    size_t length;
    size_t spacing, last; /* floats of input from tap to tap, and from the first tap to the last */
    bool packed;
} polyphase_plan;

/* `in` is the oldest item that the first output reads, and that output is number `phase` of its
 * period. */
typedef void polyphase_kernel(const polyphase_plan *plan, float *out, const float *in, size_t phase,
                              size_t outputs);

typedef struct {
    polyphase_kernel *resample, *spread;
} polyphase_kernels;

DECLARE_KERNELS(polyphase);

#endif
