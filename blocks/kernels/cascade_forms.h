/* The two forms of a cascade, for a kernel source that has defined `real`, `reals` and fused().
 *
 * Both are direct form I. Its recurrence is one multiply-add long, so a few sections fill the
 * pipelines, and its state is plain signal, which can be handed to other coefficients. */
#include "blocks/kernels/cascade.h"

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
#pragma GCC unroll 5
    for (size_t s = 0; s <= sections; s++)
        past[s][0] = state[s][0], past[s][1] = state[s][1];

#pragma GCC unroll 2
    for (size_t n = 0; n < c.count; n++) {
        reals x = c.in ? admit(g, c.in + n * c.stride) : c.tile[n];
#pragma GCC unroll 4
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

#pragma GCC unroll 5
    for (size_t s = 0; s <= sections; s++)
        state[s][0] = past[s][0], state[s][1] = past[s][1];
}

/* Lanes past the end of an item filter whatever lies there; they are never stored or counted. */
INLINE size_t run_column(const weir_cascade *cascade, pass_state *state, column whole)
{
    const section_weights *weights = cascade->weights;
    guard g = guard_for(cascade);
    for (size_t done = 0; done < cascade->sections; done += PASS, state++) {
        size_t left = cascade->sections - done;
        column c = whole;
        c.in = done == 0 ? c.in : NULL;
        c.out = left <= PASS ? c.out : NULL;
        if (left == 1)
            run_pass(1, weights + done, *state, c, &g);
        else if (left == 2)
            run_pass(2, weights + done, *state, c, &g);
        else if (left == 3)
            run_pass(3, weights + done, *state, c, &g);
        else
            run_pass(PASS, weights + done, *state, c, &g);
    }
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

/* Along time, for too few signals to fill the lanes: a vector is a span of WIDTH instants of one
 * signal. A section's output over a span is a weighted sum of the span's inputs and the four values
 * of state before it. Spans lie at fixed places, and one that a batch leaves unfinished is computed
 * again by the next, so batches do not change the rounding. */

enum {
    X1,
    X2,
    Y1,
    Y2,
    PAST
};

/* The response to a 1 in each value of state, then in each input. */
typedef reals span_weights[PAST + WIDTH];

typedef struct {
    size_t waiting;     /* inputs of the unfinished span */
    real inputs[WIDTH]; /* those inputs */
    real past[][PAST];  /* of each section, before that span */
} signal_state;

static size_t signal_state_size(const weir_cascade *cascade)
{
    return sizeof(signal_state) + cascade->sections * sizeof(real[PAST]);
}

static void weigh_span(span_weights weights, const weir_section *s)
{
    for (size_t cause = 0; cause < PAST + WIDTH; cause++) {
        double x1 = cause == X1, x2 = cause == X2, y1 = cause == Y1, y2 = cause == Y2;
        for (size_t n = 0; n < WIDTH; n++) {
            double x = cause == PAST + n;
            double y = s->b0 * x + s->b1 * x1 + s->b2 * x2 - s->a1 * y1 - s->a2 * y2;
            x2 = x1, x1 = x, y2 = y1, y1 = y;
            weights[cause][n] = (real)y;
        }
    }
}

INLINE void run_spans(const reals *restrict w, real *restrict past, real *restrict tile,
                      size_t count)
{
    reals x1 = repeat(past[X1]), x2 = repeat(past[X2]);
    reals y1 = repeat(past[Y1]), y2 = repeat(past[Y2]);
    for (size_t n = 0; n < count; n += WIDTH) {
        const real *x = tile + n;
        reals even = w[X2] * x2, odd = w[X1] * x1;
#pragma GCC unroll 8
        for (size_t k = 0; k < WIDTH; k += 2) {
            even = fused(w[PAST + k], repeat(x[k]), even);
            odd = fused(w[PAST + k + 1], repeat(x[k + 1]), odd);
        }
        /* Later inputs have weight zero, yet could decide the sign of a zero: adding 0 fixes it. */
        reals y = fused(w[Y1], y1, fused(w[Y2], y2, even + odd + 0));
        if (n + WIDTH <= count) {
            x1 = repeat(x[WIDTH - 1]), x2 = repeat(x[WIDTH - 2]);
            y1 = repeat(y[WIDTH - 1]), y2 = repeat(y[WIDTH - 2]);
        }
        memcpy(tile + n, &y, sizeof y);
    }
    past[X1] = x1[0], past[X2] = x2[0], past[Y1] = y1[0], past[Y2] = y2[0];
}

/* Copies one signal, and the finite remains of its last vector, into `to`. */
INLINE size_t gather_signal(const weir_cascade *cascade, real *to, const float *from, size_t count,
                            float *spare)
{
    if (cascade->scalars > 1) {
#pragma GCC unroll 4
        for (size_t n = 0; n < count; n++)
            spare[n] = from[n * cascade->scalars];
        from = spare;
    }
    guard g = guard_for(cascade);
    size_t refused = 0;
    for (size_t n = 0;; n += WIDTH) {
        bool last = n + WIDTH >= count;
        if (last)
            refused = take_refused(&g, WIDTH);
        reals x = admit(&g, from + n);
        memcpy(to + n, &x, sizeof x);
        if (last)
            return refused + take_refused(&g, count - n);
    }
}

INLINE void scatter_signal(float *to, size_t stride, const real *from, size_t count)
{
    size_t n = 0;
    for (reals y; stride == 1 && n < count; n += WIDTH) {
        memcpy(&y, from + n, sizeof y);
        emit(to + n, y, smaller(WIDTH, count - n));
    }
#pragma GCC unroll 4
    for (; n < count; n++)
        to[n * stride] = (float)from[n];
}

static size_t run_along(weir_cascade *cascade, float *out, const float *in, size_t count,
                        void *scratch)
{
    const size_t stride = cascade->scalars, most = (size_t)(TILE - 2) * WIDTH;
    span_weights *weights = cascade->weights;
    real *tile = scratch;
    float *spare = (float *)((reals *)scratch + TILE);
    size_t refused = 0;

    for (size_t done = 0; done < count; done += most) {
        for (size_t signal = 0; signal < stride; signal++) {
            signal_state *state =
                (signal_state *)((char *)cascade->state + signal * signal_state_size(cascade));
            size_t at = done * stride + signal, fresh = smaller(most, count - done);
            size_t waiting = state->waiting, total = waiting + fresh;

            memcpy(tile, state->inputs, sizeof(reals));
            refused += gather_signal(cascade, tile + waiting, in + at, fresh, spare);
            memset(tile + total, 0, sizeof(reals));
            state->waiting = total % WIDTH;
            memcpy(state->inputs, tile + total - state->waiting, sizeof(reals));

            for (size_t s = 0; s < cascade->sections; s++)
                run_spans(weights[s], state->past[s], tile, total);
            scatter_signal(out + at, stride, tile + waiting, fresh);
        }
    }
    return refused;
}

static bool prepare(weir_cascade *cascade, const weir_section *sections, weir_setup *setup)
{
    /* A span costs about as much as five instants of a column. */
    bool along = 5 * cascade->scalars <= WIDTH;
    size_t columns = (cascade->scalars + WIDTH - 1) / WIDTH;
    cascade->run = along ? run_along : run_across;
    cascade->state_size = along ? cascade->scalars * signal_state_size(cascade)
                                : columns * passes_of(cascade) * sizeof(pass_state);
    cascade->state = weir_allocate(setup, 1, cascade->state_size);
    cascade->weights = weir_allocate(setup, cascade->sections,
                                     along ? sizeof(span_weights) : sizeof(section_weights));
    if (!cascade->state || !cascade->weights)
        return false;

    for (size_t i = 0; i < cascade->sections; i++) {
        const weir_section *s = &sections[i];
        if (along)
            weigh_span(((span_weights *)cascade->weights)[i], s);
        else
            ((section_weights *)cascade->weights)[i] =
                (section_weights){ repeat((real)s->b0), repeat((real)s->b1), repeat((real)s->b2),
                                   repeat((real)-s->a1), repeat((real)-s->a2) };
    }
    setup->scratch = TILE * (sizeof(reals) + sizeof(floats));
    return true;
}
