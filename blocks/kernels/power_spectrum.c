/* An FFT by decimation in frequency, with the window in its first pass and the square in its last.
 *
 * A frame is a column of rows, each LANES complex points. A pass loads a few rows and takes them
 * through several levels of radix-2 butterflies in registers. */
#include "blocks/kernels/power_spectrum.h"

#include <math.h>

#include "blocks/kernels/parts.h"

enum {
    LEVELS = REGISTERS == 32 ? 3 : 2, /* in a full pass, whose rows fill half the registers */
    RADIX = 1 << LEVELS,
    LANE_LEVELS = LANES == 16 ? 4 : LANES / 4 + 1,
};

typedef struct {
    vector re, im;
} row;

/* The twiddles of butterflies `span` rows apart start at this row of the table. Before them all
 * is a row for each level inside a row, except the last, which needs none. */
INLINE size_t twiddles_at(size_t span)
{
    return span + LANE_LEVELS - 2;
}

INLINE void add_and_subtract(row *a, row *b)
{
    row sum = { a->re + b->re, a->im + b->im };
    *b = (row){ a->re - b->re, a->im - b->im };
    *a = sum;
}

INLINE void butterfly(row *a, row *b, row w)
{
    add_and_subtract(a, b);
    *b = (row){ multiply_add(b->re, w.re, -(b->im * w.im)),
                multiply_add(b->re, w.im, b->im * w.re) };
}

/* `r` holds the rows at `offset`, `offset` + `stride`... of a transform of `stride` << `levels`. */
INLINE void butterflies(const int levels, row *r, const row *twiddles, size_t offset, size_t stride)
{
#pragma GCC unroll 3
    for (int level = levels - 1; level >= 0; level--) {
        const size_t half = (size_t)1 << level;
        const row *w = twiddles + twiddles_at(half * stride) + offset;
#pragma GCC unroll 8
        for (size_t i = 0; i < (size_t)1 << levels; i++)
            if (!(i & half))
                butterfly(&r[i], &r[i + half], w[i % half * stride]);
    }
}

INLINE row load_windowed(const bool is_complex, const float *frame, const float *window, size_t at)
{
    vector weight = load(window + at);
    if (!is_complex)
        return (row){ load(frame + at) * weight, splat(0) };
    vector low = load(frame + 2 * at), high = load(frame + 2 * at + LANES);
    return (row){ even_lanes(low, high) * weight, odd_lanes(low, high) * weight };
}

INLINE void first_pass(const int levels, const weir_frame_plan *plan, const float *frame,
                       row *restrict rows)
{
    const size_t stride = plan->size / LANES >> levels;
    for (size_t offset = 0; offset < stride; offset++) {
        row r[RADIX];
#pragma GCC unroll 8
        for (size_t i = 0; i < (size_t)1 << levels; i++)
            r[i] =
                load_windowed(plan->is_complex, frame, plan->window, (offset + i * stride) * LANES);
        butterflies(levels, r, (const row *)plan->twiddles, offset, stride);
#pragma GCC unroll 8
        for (size_t i = 0; i < (size_t)1 << levels; i++)
            rows[offset + i * stride] = r[i];
    }
}

static void middle_pass(row *restrict rows, size_t stride, const row *twiddles)
{
    for (size_t offset = 0; offset < stride; offset++) {
        row r[RADIX];
#pragma GCC unroll 8
        for (size_t i = 0; i < RADIX; i++)
            r[i] = rows[offset + i * stride];
        butterflies(LEVELS, r, twiddles, offset, stride);
#pragma GCC unroll 8
        for (size_t i = 0; i < RADIX; i++)
            rows[offset + i * stride] = r[i];
    }
}

#define ZIP_2(first) (first), (first) + LANES, (first) + 1, (first) + 1 + LANES
#define ZIP_4(first) ZIP_2(first), ZIP_2((first) + 2)
#if LANES == 16
#define ZIP(first) ZIP_4(first), ZIP_4((first) + 4)
#elif LANES == 8
#define ZIP ZIP_4
#else
#define ZIP ZIP_2
#endif
#ifdef __clang__
#define ZIP_LANES(a, b, first) __builtin_shufflevector(a, b, ZIP(first))
#else
#define ZIP_LANES(a, b, first) __builtin_shuffle(a, b, (vector_int){ ZIP(first) })
#endif

/* Interleaves the first halves of two rows into `a`, and the second halves into `b`, which brings
 * the partners of the next level inside a row into the same lane. */
INLINE void zip(row *a, row *b)
{
    row low = { ZIP_LANES(a->re, b->re, 0), ZIP_LANES(a->im, b->im, 0) };
    *b = (row){ ZIP_LANES(a->re, b->re, LANES / 2), ZIP_LANES(a->im, b->im, LANES / 2) };
    *a = low;
}

INLINE void last_pass(float *restrict sums, const row *rows, const row *twiddles)
{
    row r[RADIX];
#pragma GCC unroll 8
    for (size_t i = 0; i < RADIX; i++)
        r[i] = rows[i];
    butterflies(LEVELS, r, twiddles, 0, 1);
#pragma GCC unroll 4
    for (int level = 0; level < LANE_LEVELS; level++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < RADIX; i += 2) {
            zip(&r[i], &r[i + 1]);
            if (level < LANE_LEVELS - 1)
                butterfly(&r[i], &r[i + 1], twiddles[level]);
            else
                add_and_subtract(&r[i], &r[i + 1]);
        }
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < RADIX; i++, sums += LANES)
        store(sums, multiply_add(r[i].re, r[i].re, multiply_add(r[i].im, r[i].im, load(sums))));
}

static void add(const weir_frame_plan *plan, float *sums, const float *frame, void *work)
{
    const row *twiddles = (const row *)plan->twiddles;
    const size_t count = plan->size / LANES;
    row *rows = work;

    /* The first pass takes the levels that leave a whole number of full passes. */
    int levels = count == RADIX ? 0 : (__builtin_ctzl(count) - 1) % LEVELS + 1;
    if (levels == LEVELS)
        first_pass(LEVELS, plan, frame, rows);
    else if (levels == 2)
        first_pass(2, plan, frame, rows);
    else if (levels == 1)
        first_pass(1, plan, frame, rows);
    else
        first_pass(0, plan, frame, rows);

    /* Depth first, so that each smaller transform is finished while it is in the cache. */
    for (size_t at = 0; at < count; at += RADIX) {
        for (size_t length = count >> levels; length > RADIX; length /= RADIX)
            if ((at & (length - 1)) == 0)
                middle_pass(rows + at, length / RADIX, twiddles);
        last_pass(sums + at * LANES, rows + at, twiddles);
    }
}

static void set_twiddle(row *w, size_t lane, size_t point, size_t span)
{
    double angle = -M_PI * (double)point / (double)span;
    w->re[lane] = (float)cos(angle);
    w->im[lane] = (float)sin(angle);
}

static void prepare(weir_frame_plan *plan)
{
    row *twiddles = (row *)plan->twiddles;
    for (size_t level = 0; level < LANE_LEVELS - 1; level++)
        for (size_t lane = 0; lane < LANES; lane++)
            set_twiddle(&twiddles[level], lane, lane >> (level + 1), LANES >> (level + 1));
    for (size_t span = LANES; span < plan->size; span *= 2)
        for (size_t point = 0; point < span; point++)
            set_twiddle(&twiddles[twiddles_at(span / LANES) + point / LANES], point % LANES, point,
                        span);
}

/* The bits are reversed, as in any such FFT; then the zips have rotated those of a pair of rows. */
static size_t place_of(size_t frequency, size_t size)
{
    size_t place = 0;
    for (size_t bit = 1; bit < size; bit *= 2)
        place = 2 * place + ((frequency & bit) != 0);
    size_t in_pair = place % ((size_t)2 * LANES);
    return place - in_pair + in_pair % 2 * LANES + in_pair / 2;
}

DEFINE_KERNELS(power_spectrum) = { prepare, place_of, add };
