/* The two forms of a cascade, for a kernel source that has defined `real`, `reals` and fused().
 *
 * Both are direct form I. Its recurrence is one multiply-add long, so a few sections fill the
 * pipelines, and its state is plain signal, which can be handed to other coefficients. */
#include "blocks/kernels/cascade.h"
#include "blocks/kernels/registers.h"

enum {
    WIDTH = sizeof(reals) / sizeof(real),
    TILE = 128, /* vectors of scratch, in which a signal passes from section to section */
    PASS = 4,   /* sections whose state fits in the registers */
};

typedef float floats __attribute__((vector_size(4 * WIDTH)));
typedef int32_t integers __attribute__((vector_size(4 * WIDTH)));

INLINE size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

INLINE reals repeat(real value)
{
    return value - (reals){ 0 };
}

/* Keeps what would poison the feedback out of it. */
typedef struct {
    integers limit;   /* the bits of a float, which order as magnitudes do, with NaN above all */
    integers refused; /* a count for each lane */
} guard;

INLINE guard guard_for(const weir_cascade *cascade)
{
    return (guard){ .limit = (integers)(cascade->limit - (floats){ 0 }) };
}

INLINE reals admit(guard *g, const float *from)
{
    integers bits;
    memcpy(&bits, from, sizeof bits);
    integers bad = (bits & INT32_MAX) > g->limit;
    g->refused -= bad;
    return __builtin_convertvector((floats)(bits & ~bad), reals);
}

/* Empties the counts, and sums those of the first lanes. */
INLINE size_t take_refused(guard *g, size_t lanes)
{
    integers refused = g->refused;
    g->refused = (integers){ 0 };
    uint32_t total = 0;
    for (uint32_t lane = 0; lane < WIDTH; lane++)
        total += (uint32_t)refused[lane] & -(uint32_t)(lane < (uint32_t)lanes);
    return total;
}

INLINE void emit(float *to, reals values, size_t lanes)
{
    union {
        vector whole;
        floats narrowed;
    } out = { .narrowed = __builtin_convertvector(values, floats) };
    if (lanes == WIDTH)
        memcpy(to, &out.narrowed, sizeof(floats));
    else
        store_first(to, out.whole, lanes);
}

/* Across signals: each lane is a signal, and a vector is one instant of a column of them. */

typedef struct {
    reals b0, b1, b2, minus_a1, minus_a2;
} section_weights;

/* The last two values into a pass, and out of each of its sections. */
typedef reals pass_state[PASS + 1][2];

/* A pass reads `in` and writes `out`, or `tile` in place of whichever is NULL. */
typedef struct {
    const float *in;
    float *out;
    reals *tile;
    size_t count, stride, lanes;
} column;

INLINE void run_pass(const size_t sections, const section_weights *restrict weights,
                     pass_state state, column c, guard *g)
{
    pass_state past;
    UNROLLED
    for (size_t s = 0; s <= sections; s++)
        past[s][0] = state[s][0], past[s][1] = state[s][1];

#pragma GCC unroll 2
    for (size_t n = 0; n < c.count; n++) {
        reals x = c.in ? admit(g, c.in + n * c.stride) : c.tile[n];
        UNROLLED
        for (size_t s = 0; s < sections; s++) {
            const section_weights *w = &weights[s];
            reals y = fused(w->b0, x, fused(w->b1, past[s][0], w->b2 * past[s][1]));
            y = fused(w->minus_a1, past[s + 1][0], fused(w->minus_a2, past[s + 1][1], y));
            past[s][1] = past[s][0], past[s][0] = x;
            x = y;
        }
        past[sections][1] = past[sections][0], past[sections][0] = x;
        if (c.out)
            emit(c.out + n * c.stride, x, c.lanes);
        else
            c.tile[n] = x;
    }

    UNROLLED
    for (size_t s = 0; s <= sections; s++)
        state[s][0] = past[s][0], state[s][1] = past[s][1];
}

/* Lanes past the end of an item filter whatever lies there; they are never stored or counted. */
INLINE size_t run_column(const weir_cascade *cascade, pass_state *state, column whole)
{
    const section_weights *weights = cascade->weights;
    guard g = guard_for(cascade);
    /* In place, the load of a short item would stall on the masked store of the one before. */
    bool store_later = whole.stride < WIDTH && whole.out == whole.in;
    for (size_t done = 0; done < cascade->sections; done += PASS, state++) {
        size_t left = cascade->sections - done;
        column c = whole;
        c.in = done == 0 ? c.in : NULL;
        c.out = left <= PASS && !store_later ? c.out : NULL;
        if (left == 1)
            run_pass(1, weights + done, *state, c, &g);
        else if (left == 2)
            run_pass(2, weights + done, *state, c, &g);
        else if (left == 3)
            run_pass(3, weights + done, *state, c, &g);
        else
            run_pass(PASS, weights + done, *state, c, &g);
    }
    for (size_t n = 0; store_later && n < whole.count; n++)
        emit(whole.out + n * whole.stride, whole.tile[n], whole.lanes);
    return take_refused(&g, whole.lanes);
}

static size_t passes_of(const weir_cascade *cascade)
{
    return (cascade->sections + PASS - 1) / PASS;
}

static size_t run_across(weir_cascade *cascade, float *out, const float *in, size_t count,
                         void *scratch)
{
    size_t stride = cascade->scalars, refused = 0;
    for (size_t done = 0; done < count; done += TILE) {
        pass_state *state = cascade->state;
        for (size_t first = 0; first < stride; first += WIDTH, state += passes_of(cascade)) {
            size_t at = done * stride + first;
            column c = { .in = in + at,
                         .out = out + at,
                         .tile = scratch,
                         .count = smaller(TILE, count - done),
                         .stride = stride,
                         .lanes = smaller(WIDTH, stride - first) };
            refused += run_column(cascade, state, c);
        }
    }
    return refused;
}

/* Along time, for one or two signals: a vector is a span of instants, as they lie in memory. A
 * section's output over a span is a weighted sum of the span's inputs and the two inputs and
 * outputs before it. Spans lie at fixed places, and one that a batch leaves unfinished is computed
 * again by the next, so batches do not change the rounding. */

enum {
    X1,
    X2,
    Y1,
    Y2,
    PAST
};

/* The response to a 1 in each value of the past, then at each instant. */
typedef reals span_weights[PAST + WIDTH];

typedef struct {
    reals inputs;       /* of the unfinished span */
    size_t waiting;     /* how many */
    reals past[][PAST]; /* of each section, before that span, repeated at every instant */
} span_state;

static void weigh_span(span_weights weights, const weir_section *s, size_t signals)
{
    for (size_t cause = 0; cause < PAST + WIDTH; cause++) {
        double x1 = cause == X1, x2 = cause == X2, y1 = cause == Y1, y2 = cause == Y2;
        for (size_t n = 0; n < WIDTH / signals; n++) {
            double x = cause == PAST + n;
            double y = s->b0 * x + s->b1 * x1 + s->b2 * x2 - s->a1 * y1 - s->a2 * y2;
            x2 = x1, x1 = x, y2 = y1, y1 = y;
            for (size_t signal = 0; signal < signals; signal++)
                weights[cause][n * signals + signal] = (real)y;
        }
    }
}

/* One instant of a span, repeated across it. Two signals are floats, and move as one word. */
INLINE reals repeat_instant(const size_t signals, const reals *span, size_t instant)
{
    typedef uint64_t pairs __attribute__((vector_size(sizeof(reals)), may_alias));
    if (signals == 1)
        return repeat((*span)[instant]);
    return (reals)((*(const pairs *)span)[instant] + (pairs){ 0 });
}

INLINE void run_spans(const size_t signals, const reals *restrict w, reals *restrict past,
                      reals *restrict span, size_t count)
{
    const size_t last = WIDTH / signals - 1;
    reals x1 = past[X1], x2 = past[X2], y1 = past[Y1], y2 = past[Y2];
    for (size_t done = 0; done < count; done += WIDTH, span++) {
        reals even = w[X2] * x2, odd = w[X1] * x1;
        UNROLLED
        for (size_t n = 0; n < last; n += 2) {
            even = fused(w[PAST + n], repeat_instant(signals, span, n), even);
            odd = fused(w[PAST + n + 1], repeat_instant(signals, span, n + 1), odd);
        }
        /* Later inputs have weight zero, yet could decide the sign of a zero: adding 0 fixes it. */
        reals y = fused(w[Y1], y1, fused(w[Y2], y2, even + odd + 0));
        if (done + WIDTH <= count) {
            x1 = repeat_instant(signals, span, last), x2 = repeat_instant(signals, span, last - 1);
            y1 = repeat_instant(signals, &y, last), y2 = repeat_instant(signals, &y, last - 1);
        }
        *span = y;
    }
    past[X1] = x1, past[X2] = x2, past[Y1] = y1, past[Y2] = y2;
}

/* Writes up to a vector of finite values after the `count` that it copies. */
INLINE size_t admit_all(const weir_cascade *cascade, real *to, const float *from, size_t count)
{
    guard g = guard_for(cascade);
    size_t n = 0;
    for (; n + WIDTH <= count; n += WIDTH) {
        reals x = admit(&g, from + n);
        memcpy(to + n, &x, sizeof x);
    }
    size_t refused = take_refused(&g, WIDTH);
    reals x = admit(&g, from + n);
    memcpy(to + n, &x, sizeof x);
    return refused + take_refused(&g, count - n);
}

static size_t run_along(weir_cascade *cascade, float *out, const float *in, size_t count,
                        void *scratch)
{
    const size_t scalars = count * cascade->scalars, most = (size_t)(TILE - 2) * WIDTH;
    span_weights *weights = cascade->weights;
    span_state *state = cascade->state;
    reals *tile = scratch;
    size_t refused = 0;

    for (size_t done = 0; done < scalars; done += most) {
        size_t fresh = smaller(most, scalars - done), total = state->waiting + fresh;
        real *signal = (real *)tile + state->waiting;
        tile[total / WIDTH] = repeat(0); /* a weight of zero does not silence a stale NaN */
        tile[0] = state->inputs;
        refused += admit_all(cascade, signal, in + done, fresh);
        state->waiting = total % WIDTH;
        state->inputs = tile[total / WIDTH];

        for (size_t s = 0; s < cascade->sections; s++)
            if (WIDTH < 16 || cascade->scalars == 1)
                run_spans(1, weights[s], state->past[s], tile, total);
            else
                run_spans(2, weights[s], state->past[s], tile, total);

        for (size_t n = 0; n < fresh; n += WIDTH) {
            reals y;
            memcpy(&y, signal + n, sizeof y);
            emit(out + done + n, y, smaller(WIDTH, fresh - n));
        }
    }
    return refused;
}

static bool prepare(weir_cascade *cascade, const weir_section *sections, weir_setup *setup)
{
    /* A span of fewer than eight instants costs more than they do in a column. */
    bool along = 8 * cascade->scalars <= WIDTH;
    size_t columns = (cascade->scalars + WIDTH - 1) / WIDTH;
    cascade->run = along ? run_along : run_across;
    cascade->state_size = along ? sizeof(span_state) + cascade->sections * sizeof(reals[PAST])
                                : columns * passes_of(cascade) * sizeof(pass_state);
    cascade->state = weir_allocate(setup, 1, cascade->state_size);
    cascade->weights = weir_allocate(setup, cascade->sections,
                                     along ? sizeof(span_weights) : sizeof(section_weights));
    if (!cascade->state || !cascade->weights)
        return false;

    for (size_t i = 0; i < cascade->sections; i++) {
        const weir_section *s = &sections[i];
        if (along)
            weigh_span(((span_weights *)cascade->weights)[i], s, cascade->scalars);
        else
            ((section_weights *)cascade->weights)[i] =
                (section_weights){ repeat((real)s->b0), repeat((real)s->b1), repeat((real)s->b2),
                                   repeat((real)-s->a1), repeat((real)-s->a2) };
    }
    setup->scratch = TILE * sizeof(reals);
    return true;
}
