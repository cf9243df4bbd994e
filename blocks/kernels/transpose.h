/* Turns up to LANES rows into a vector for each column and back, for kernel sources only. */
#ifndef BLOCKS_KERNELS_TRANSPOSE_H
#define BLOCKS_KERNELS_TRANSPOSE_H

#include <stdbool.h>

#include "blocks/kernels/parts.h"

/* From LANES consecutive rows of `width` floats, a power of two, to their columns. */
INLINE void unzip(vector *v, const size_t width)
{
    UNROLLED
    for (int stage = 0; stage < __builtin_ctzl(width); stage++) {
        vector next[LANES];
        UNROLLED
        for (size_t i = 0; i < width / 2; i++) {
            next[i] = even_lanes(v[2 * i], v[2 * i + 1]);
            next[width / 2 + i] = odd_lanes(v[2 * i], v[2 * i + 1]);
        }
        UNROLLED
        for (size_t i = 0; i < width; i++)
            v[i] = next[i];
    }
}

INLINE void zip(vector *v, const size_t width)
{
    UNROLLED
    for (int stage = 0; stage < __builtin_ctzl(width); stage++) {
        vector next[LANES];
        UNROLLED
        for (size_t i = 0; i < width / 2; i++) {
            next[2 * i] = low_pairs(v[i], v[width / 2 + i]);
            next[2 * i + 1] = high_pairs(v[i], v[width / 2 + i]);
        }
        UNROLLED
        for (size_t i = 0; i < width; i++)
            v[i] = next[i];
    }
}

/* A full tile of rows that share vectors needs fewer shuffles than a square. */
INLINE void transpose_narrow(float *out, const float *in, const size_t width,
                             void (*turn)(vector *, size_t))
{
    vector v[LANES];
    UNROLLED
    for (size_t i = 0; i < width; i++)
        v[i] = load(in + i * LANES);
    turn(v, width);
    UNROLLED
    for (size_t i = 0; i < width; i++)
        store(out + i * LANES, v[i]);
}

INLINE bool try_narrow(float *out, const float *in, size_t width, size_t rows,
                       void (*turn)(vector *, size_t))
{
    if (rows < LANES || width >= LANES || (width & (width - 1)))
        return false;
    if (width == 1)
        transpose_narrow(out, in, 1, turn);
    else if (width == 2)
        transpose_narrow(out, in, 2, turn);
    else if (width == LANES / 2)
        transpose_narrow(out, in, LANES / 2, turn);
    else
        transpose_narrow(out, in, LANES / 4, turn);
    return true;
}

/* Writes up to LANES - 1 columns too many. Spare lanes repeat the last row. */
static inline void to_columns(vector *columns, const float *in, size_t width, size_t rows)
{
    if (try_narrow((float *)columns, in, width, rows, unzip))
        return;
    for (size_t at = 0; at < width; at += LANES) {
        vector v[LANES];
        const float *row = in + at;
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            v[i] = load(row);
            row += i + 1 < rows ? width : 0;
        }
        unzip(v, LANES);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            columns[at + i] = v[i];
    }
}

/* Reads up to LANES - 1 columns too many. */
static inline void to_rows(float *out, const vector *columns, size_t width, size_t rows)
{
    if (try_narrow(out, (const float *)columns, width, rows, zip))
        return;
    for (size_t at = 0; at < width; at += LANES) {
        vector v[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            v[i] = columns[at + i];
        unzip(v, LANES);
        /* What spills from a short row is overwritten by the next. */
        for (size_t i = 0; i < rows; i++)
            store_within(out, i * width + at, (width < LANES ? rows : i + 1) * width, v[i]);
    }
}

#endif
