/* Convolution as a sum of products.
 *
 * Every shape of tile adds an output's products in the same order. So the shape may suit the batch,
 * and a last tile may overlap the one before it, without changing a bit of the result. */
#include "blocks/kernels/direct.h"

#include "blocks/kernels/parts.h"
#include "blocks/kernels/shuffle.h"

enum {
    TILE = REGISTERS == 32 ? 16 : 10, /* sums kept in registers, beside a group of taps */
    FEWEST_ROWS = 8,                  /* fewer leave the multipliers waiting for each other */
    PARTIALS = 64,                    /* packed sums that are worth folding together */
};

/* Vectors to compute: their windows and their results are each evenly spaced, in floats. */
typedef struct {
    float *out;
    size_t out_step;
    const float *in;
    size_t in_step;
} strip;

INLINE size_t tap_floats(bool packed)
{
    return packed ? LANES : 1;
}

INLINE vector load_tap(const float *taps, size_t index, bool packed)
{
    return packed ? load(taps + index * LANES) : splat(taps[index]);
}

/* Adds one group of taps to `rows` sums with rows + depth - 1 loads of input. */
INLINE void add_group(vector *sums, int rows, int depth, const float *in, size_t step,
                      const float *taps, bool packed)
{
    vector held[DIRECT_DEPTH];
    UNROLLED
    for (int tap = 0; tap < depth; tap++)
        held[tap] = load_tap(taps, tap, packed);
    UNROLLED
    for (int i = 0; i < rows + depth - 1; i++, in += step) {
        /* Or the compiler keeps every multiple of `step`, and spills them. */
        __asm__("" : "+r"(in));
        vector x = load(in);
        UNROLLED
        for (int tap = 0; tap < depth; tap++)
            if (i - tap >= 0 && i - tap < rows)
                sums[i - tap] = multiply_add(held[tap], x, sums[i - tap]);
    }
}

INLINE void add_run(vector *sums, int rows, int depth, const float *in, size_t step,
                    const float *taps, const size_t *offsets, size_t groups, bool packed)
{
    for (size_t group = 0; group < groups; group++, taps += depth * tap_floats(packed))
        add_group(sums, rows, depth, in + offsets[group], step, taps, packed);
}

INLINE void tile(const direct_plan *plan, strip at, int rows, bool packed)
{
    const float *taps = plan->taps;
    const size_t *offsets = plan->offsets;

    for (const direct_run *run = plan->runs; run->depth;) {
        bool first = run == plan->runs;
        vector sums[TILE];
        UNROLLED
        for (int row = 0; row < rows; row++)
            sums[row] = splat(0);
        do {
            if (run->depth == 1)
                add_run(sums, rows, 1, at.in, at.in_step, taps, offsets, run->groups, packed);
            else if (at.in_step != plan->step) /* no load can be shared */
                for (size_t group = 0, index = 0; group < run->groups; group++)
                    for (size_t tap = 0; tap < run->depth; tap++, index += tap_floats(packed))
                        add_group(sums, rows, 1, at.in + offsets[group] + tap * plan->step,
                                  at.in_step, taps + index, packed);
            else if (run->depth == 2)
                add_run(sums, rows, 2, at.in, at.in_step, taps, offsets, run->groups, packed);
            else if (run->depth == 3)
                add_run(sums, rows, 3, at.in, at.in_step, taps, offsets, run->groups, packed);
            else
                add_run(sums, rows, 4, at.in, at.in_step, taps, offsets, run->groups, packed);
            taps += (size_t)run->groups * run->depth * tap_floats(packed);
            offsets += run->groups;
        } while ((++run)->depth && !plan->subtotals);

        float *out = at.out;
        UNROLLED
        for (int row = 0; row < rows; row++, out += at.out_step) {
            __asm__("" : "+r"(out));
            store(out, first ? sums[row] : sums[row] + load(out));
        }
    }
}

/* The tile for the next of `left` vectors, out of `count`: one that finishes them, if any fits. */
INLINE size_t tile_rows(size_t left, size_t count)
{
    if (left > 8 && count >= TILE)
        return TILE;
    if (left > 4 && count >= 8)
        return 8;
    if (left > 2 && count >= 4)
        return 4;
    return left > 1 ? 2 : 1;
}

INLINE void sweep(const direct_plan *plan, strip all, size_t count, bool packed)
{
    for (size_t done = 0, rows; done < count; done += rows) {
        rows = tile_rows(count - done, count);
        if (done + rows > count)
            done = count - rows;
        strip at = all;
        at.out += done * all.out_step;
        at.in += done * all.in_step;
        if (rows == TILE)
            tile(plan, at, TILE, packed);
        else if (rows == 8)
            tile(plan, at, 8, packed);
        else if (rows == 4)
            tile(plan, at, 4, packed);
        else if (rows == 2)
            tile(plan, at, 2, packed);
        else
            tile(plan, at, 1, packed);
    }
}

static __attribute__((noinline)) void sweep_plain(const direct_plan *plan, strip all, size_t count)
{
    sweep(plan, all, count, false);
}

static __attribute__((noinline)) void sweep_packed(const direct_plan *plan, strip all, size_t count)
{
    sweep(plan, all, count, true);
}

/* Where the vector that covers float `at` of `count` begins: the last one overlaps. */
INLINE size_t column_at(size_t at, size_t count)
{
    return at + LANES > count ? count - LANES : at;
}

/* Computes `count` adjacent floats. */
static void sweep_across(const direct_plan *plan, float *out, const float *in, size_t count)
{
    if (count < LANES) {
        vector sum;
        sweep_plain(plan, (strip){ (float *)&sum, 0, in, plan->step }, 1);
        store_first(out, sum, count);
        return;
    }
    sweep_plain(plan, (strip){ out, LANES, in, LANES }, count / LANES);
    if (count % LANES)
        sweep_plain(plan, (strip){ out + count - LANES, 0, in + count - LANES, plan->step }, 1);
}

static void filter_plain(const direct_plan *plan, float *out, const float *in, size_t outputs)
{
    size_t row_floats = plan->row * plan->width, rows = outputs / plan->row;
    if (rows < FEWEST_ROWS && row_floats / LANES > rows)
        rows = 0;

    for (size_t at = 0; rows && at < row_floats; at += LANES) {
        size_t column = column_at(at, row_floats);
        sweep_plain(plan, (strip){ out + column, row_floats, in + column, plan->step }, rows);
    }
    size_t done = rows * plan->row, together = plan->decimate == 1 ? outputs - done : 1;
    for (; done < outputs; done += together)
        sweep_across(plan, out + done * plan->width, in + done * plan->decimate * plan->width,
                     together * plan->width);
}

#define ALTERNATE_PAIRS(lane, odd) ((lane) / 2 * 4 + (lane) % 2 + 2 * (odd))

/* One vector of outputs, from LANES / width packed sums, for a width of 1 or 2. */
INLINE vector fold_tree(const vector *partials, int width)
{
    vector level[LANES];
    UNROLLED
    for (int i = 0; i < LANES / width; i++)
        level[i] = partials[i];
    UNROLLED
    for (int count = LANES / width / 2; count; count /= 2) {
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

INLINE void store_within(float *out, size_t at, size_t end, vector v)
{
    if (at + LANES <= end)
        store(out + at, v);
    else
        store_first(out + at, v, end - at);
}

/* Adds up the items in each of `count` packed sums. Reads up to LANES vectors more. */
static void fold(float *out, const vector *partials, size_t count, size_t width)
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

static void filter_packed(const direct_plan *plan, float *out, const float *in, size_t outputs)
{
    vector partials[(TILE + 1) * LANES + PARTIALS];
    size_t row = plan->row, advance = plan->decimate * plan->width;
    size_t most = (PARTIALS + row * TILE - 1) / (row * TILE) * row * TILE;

    for (size_t count; outputs; outputs -= count) {
        count = outputs < most ? outputs : most;
        size_t columns = count < row * FEWEST_ROWS ? 1 : row;
        for (size_t i = 0; i < columns; i++)
            sweep_packed(plan,
                         (strip){ (float *)(partials + i), columns * LANES, in + i * advance,
                                  columns * advance },
                         (count - i + columns - 1) / columns);
        fold(out, partials, count, plan->width);
        out += count * plan->width;
        in += count * advance;
    }
}

static void filter(const direct_plan *plan, float *out, const float *in, size_t outputs)
{
    (plan->packed ? filter_packed : filter_plain)(plan, out, in, outputs);
}

/* Computes a vector for each of `rows` successive outputs. `in` is the period's first window. */
INLINE void polyphase_tile(const polyphase_plan *plan, float *out, size_t out_step, const float *in,
                           size_t phase, int rows, bool packed)
{
    size_t length = plan->length, last = plan->last;
    const float *taps = plan->taps + phase * length * tap_floats(packed);
    const float *windows[POLYPHASE_TILE];
    vector sums[POLYPHASE_TILE];

    UNROLLED
    for (int row = 0; row < rows; row++) {
        windows[row] = in + plan->offsets[phase + row];
        sums[row] = load_tap(taps, (row + 1) * length - 1, packed) * load(windows[row] + last);
    }
    for (size_t tap = 0, at = 0; tap + 1 < length; tap++, at += plan->spacing) {
        UNROLLED
        for (int row = 0; row < rows; row++)
            sums[row] = multiply_add(load_tap(taps, row * length + tap, packed),
                                     load(windows[row] + at), sums[row]);
    }
    UNROLLED
    for (int row = 0; row < rows; row++)
        store(out + row * out_step, sums[row]);
}

INLINE void polyphase_rows(const polyphase_plan *plan, float *out, const float *in, size_t phase,
                           int rows, bool packed)
{
    if (packed)
        polyphase_tile(plan, out, LANES, in, phase, rows, true);
    for (size_t at = 0; !packed && at < plan->width; at += LANES) {
        size_t column = column_at(at, plan->width);
        polyphase_tile(plan, out + column, plan->width, in + column, phase, rows, false);
    }
}

INLINE void polyphase(const polyphase_plan *plan, float *out, const float *in, size_t phase,
                      size_t outputs, bool packed)
{
    vector partials[PARTIALS + LANES];
    in -= plan->offsets[phase];

    for (size_t count; outputs; outputs -= count, out += count * plan->width) {
        count = outputs < PARTIALS ? outputs : PARTIALS;
        for (size_t done = 0, rows; done < count; done += rows) {
            float *to = packed ? (float *)(partials + done) : out + done * plan->width;
            rows = count - done >= POLYPHASE_TILE ? POLYPHASE_TILE : 1;
            if (rows == 1)
                polyphase_rows(plan, to, in, phase, 1, packed);
            else
                polyphase_rows(plan, to, in, phase, POLYPHASE_TILE, packed);
            for (phase += rows; phase >= plan->period; phase -= plan->period)
                in += plan->advance;
        }
        if (packed)
            fold(out, partials, count, plan->width);
    }
}

static void resample(const polyphase_plan *plan, float *out, const float *in, size_t phase,
                     size_t outputs)
{
    if (plan->packed)
        polyphase(plan, out, in, phase, outputs, true);
    else
        polyphase(plan, out, in, phase, outputs, false);
}

DEFINE_KERNELS(direct) = { LANES, filter, resample };
