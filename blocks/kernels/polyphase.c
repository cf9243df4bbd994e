/* Polyphase resampling. */
#include "blocks/kernels/polyphase.h"

#include <sys/param.h>

#include "blocks/kernels/packed.h"

enum {
    PARTIALS = 64
}; /* packed sums that are folded together */

INLINE size_t tap_floats(bool packed)
{
    return packed ? LANES : 1;
}

INLINE vector load_tap(const float *taps, size_t index, bool packed)
{
    return packed ? load(taps + index * LANES) : splat(taps[index]);
}

/* Computes a vector for each of `rows` successive outputs. `in` is the period's first window. */
INLINE void tile(const polyphase_plan *plan, float *out, const float *in, size_t phase, int rows,
                 bool packed)
{
    size_t taps_step = plan->entries * tap_floats(packed), out_step = packed ? LANES : plan->width;
    const float *taps = plan->taps + phase * tap_floats(packed), *windows[POLYPHASE_TILE];
    vector sums[POLYPHASE_TILE];

    UNROLLED
    for (int row = 0; row < rows; row++) {
        windows[row] = in + plan->offsets[phase + row];
        FORGET(windows[row]);
        sums[row] = load_tap(taps, row, packed) * load(windows[row]);
    }
    for (size_t at = 0; at < plan->last;) {
        at = MIN(at + plan->spacing, plan->last);
        taps += taps_step;
        UNROLLED
        for (int row = 0; row < rows; row++)
            sums[row] =
                multiply_add(load_tap(taps, row, packed), load(windows[row] + at), sums[row]);
    }
    UNROLLED
    for (int row = 0; row < rows; row++, out += out_step)
        store(out, sums[row]);
}

static __attribute__((noinline)) void compute(const polyphase_plan *plan, float *out,
                                              const float *in, size_t phase, bool whole)
{
    if (plan->packed && whole)
        tile(plan, out, in, phase, POLYPHASE_TILE, true);
    else if (plan->packed)
        tile(plan, out, in, phase, 1, true);
    else if (whole)
        tile(plan, out, in, phase, POLYPHASE_TILE, false);
    else
        tile(plan, out, in, phase, 1, false);
}

static void resample(const polyphase_plan *plan, float *out, const float *in, size_t phase,
                     size_t outputs)
{
    vector partials[PARTIALS + LANES];
    size_t width = plan->width;
    in -= plan->offsets[phase];

    for (size_t count; outputs; outputs -= count, out += count * width) {
        count = MIN(outputs, PARTIALS);
        for (size_t done = 0, rows; done < count; done += rows) {
            rows = count - done >= POLYPHASE_TILE ? POLYPHASE_TILE : 1;
            if (plan->packed)
                compute(plan, (float *)(partials + done), in, phase, rows > 1);
            for (size_t at = 0; !plan->packed && at < width; at += LANES) {
                size_t column = column_at(at, width);
                compute(plan, out + done * width + column, in + column, phase, rows > 1);
            }
            for (phase += rows; phase >= plan->period; phase -= plan->period)
                in += plan->advance;
        }
        if (plan->packed)
            fold(out, partials, count, width);
    }
}

/* The vector of outputs at one place in each period. Positions are in floats: from the batch's
 * first output, and from its first window. */
typedef struct {
    const float *taps;
    ptrdiff_t out, in;
    size_t span; /* floats that the windows of its outputs cover */
} column;

/* Computes the column in `count` periods, at most `rows`. Adds NaN to `check` unless all is finite.
 * Adding zero at the end hides the one thing that a zero tap can change: the sign of a zero sum. */
INLINE vector spread_tile(const polyphase_plan *plan, const column *c, float *out, const float *in,
                          size_t count, int rows, int width, vector check)
{
    const float *taps = c->taps, *windows[POLYPHASE_TILE];
    vector sums[POLYPHASE_TILE];

    UNROLLED
    for (int row = 0; row < rows; row++) {
        windows[row] = in + c->in + MIN((size_t)row, count - 1) * plan->advance;
        FORGET(windows[row]);
        sums[row] = splat(0);
    }
    for (size_t at = 0; at < c->span; at += width, taps += LANES) {
        vector tap = load_once(taps);
        UNROLLED
        for (int row = 0; row < rows; row++)
            sums[row] = multiply_add(tap, load_cycle(windows[row] + at, width), sums[row]);
    }
    UNROLLED
    for (int row = 0; row < rows; row++) {
        store(out + c->out + MIN((size_t)row, count - 1) * plan->period * width, sums[row] + 0);
        check += sums[row] * 0;
    }
    return check;
}

/* Computes one vector that may reach outside the batch's `end` floats of output and `known` floats
 * of input, or whose zero taps may meet values that are not finite. */
INLINE void spread_carefully(const column *c, float *out, const float *in, ptrdiff_t end,
                             ptrdiff_t known, int width)
{
    vector sum = splat(0);
    for (ptrdiff_t at = MAX(c->in, 0); at < MIN(c->in + (ptrdiff_t)c->span, known); at += width) {
        vector tap = load(c->taps + (at - c->in) / width * LANES);
        vector x = choose(tap != 0, load_cycle(in + at, width), splat(0));
        sum = multiply_add(tap, x, sum);
    }
    sum += 0;
    ptrdiff_t begin = MAX(c->out, 0);
    memcpy(out + begin, (float *)&sum + (begin - c->out),
           (size_t)(MIN(c->out + LANES, end) - begin) * sizeof *out);
}

/* Returns whether the result can be trusted, as it always can if `careful`. */
INLINE bool spread_batch(const polyphase_plan *plan, float *out, const float *in, size_t phase,
                         size_t outputs, int width, bool careful)
{
    size_t row = plan->period * width, last = phase + outputs - 1;
    ptrdiff_t end = (ptrdiff_t)outputs * width, origin = (ptrdiff_t)plan->offsets[phase];
    ptrdiff_t known = (ptrdiff_t)(last / plan->period * plan->advance +
                                  plan->offsets[last % plan->period] + plan->window) -
                      origin;
    vector check = splat(0);

    for (size_t at = 0; at < row; at += LANES) {
        size_t first = column_at(at, row) / width;
        const size_t *offsets = plan->offsets + first;
        column c = { plan->taps + at * plan->length, ((ptrdiff_t)first - (ptrdiff_t)phase) * width,
                     (ptrdiff_t)offsets[0] - origin,
                     offsets[LANES / width - 1] - offsets[0] + plan->window };
        for (size_t count; c.out < end;
             c.out += (ptrdiff_t)(count * row), c.in += (ptrdiff_t)(count * plan->advance)) {
            count = 1;
            if (c.out + LANES <= 0)
                continue;
            if (careful || c.out < 0 || c.out + LANES > end) {
                spread_carefully(&c, out, in, end, known, width);
                continue;
            }
            count = MIN((size_t)(end - LANES - c.out) / row + 1, POLYPHASE_TILE);
            check = count > 2 ? spread_tile(plan, &c, out, in, count, POLYPHASE_TILE, width, check)
                              : spread_tile(plan, &c, out, in, count, 2, width, check);
        }
    }
    bool finite = true;
    for (int lane = 0; lane < LANES; lane++)
        finite &= check[lane] == 0;
    return finite;
}

/* A zero tap would let a NaN reach outputs before it, but only those in the same batch. */
static void spread(const polyphase_plan *plan, float *out, const float *in, size_t phase,
                   size_t outputs)
{
    for (bool done = false, careful = false; !done; careful = true)
        done = plan->width == 1 ? spread_batch(plan, out, in, phase, outputs, 1, careful)
                                : spread_batch(plan, out, in, phase, outputs, 2, careful);
}

DEFINE_KERNELS(polyphase) = { resample, spread };
