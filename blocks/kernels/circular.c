/* Circular convolution by FFT.
 *
 * The transform is a tree of remainders. Node b holds the signal modulo z^2n - w^2, where w is root
 * b. From its halves x and y, its children 2b and 2b + 1 get x + wy and x - wy: the remainders
 * modulo z^n - w and z^n + w. So a node needs one root, and no lanes move until a node is as small
 * as a vector. */
#include "blocks/kernels/circular.h"

#include "blocks/kernels/parts.h"
#include "blocks/kernels/shuffle.h"

enum {
    LEVELS = REGISTERS == 32 ? 3 : 2, /* of the tree, done in one pass over memory */
    RADIX = 1 << LEVELS,
    LANE_LEVELS = LANES == 16 ? 4 : LANES == 8 ? 3 : 2,
};

typedef struct {
    vector real, imaginary;
} values;

typedef struct {
    const float *cosines, *sines;
    size_t apart; /* floats from a real part to its imaginary part */
    float *data;
    const float *response, *carry;
    bool invert;
} job;

#define ZIP(lane, high) ((lane) / 2 + (lane) % 2 * LANES + (high)*LANES / 2)
#define CYCLE(lane, period) ((lane) % (period))

INLINE values load_values(const float *from, size_t apart)
{
    return (values){ load(from), load(from + apart) };
}

INLINE void store_values(float *to, size_t apart, values v)
{
    store(to, v.real);
    store(to + apart, v.imaginary);
}

/* The first `period` floats, over and over. */
INLINE vector load_cycle(const float *from, int period)
{
#if LANES == 16 /* a broadcast from memory needs no shuffle unit, but compilers do not find it */
    double pair;
    memcpy(&pair, from, sizeof pair);
    return period == 1   ? splat(*from)
           : period == 2 ? (vector)_mm512_set1_pd(pair)
           : period == 4 ? (vector)_mm512_broadcast_f32x4(_mm_loadu_ps(from))
           : period == 8 ? (vector)_mm512_broadcast_f32x8(_mm256_loadu_ps(from))
                         : load(from);
#else
    vector v = load(from);
    return period == 1   ? splat(*from)
           : period == 2 ? SHUFFLE(v, v, CYCLE, 2)
           : period == 4 ? SHUFFLE(v, v, CYCLE, 4)
                         : v;
#endif
}

INLINE values load_roots(const job *j, size_t node, int nodes)
{
    return (values){ load_cycle(j->cosines + node, nodes), load_cycle(j->sines + node, nodes) };
}

INLINE values product(values a, values b)
{
    return (values){ multiply_add(a.real, b.real, -(a.imaginary * b.imaginary)),
                     multiply_add(a.real, b.imaginary, a.imaginary * b.real) };
}

INLINE void butterfly(values *x, values *y, values w)
{
    values sum = {
        multiply_add(-w.imaginary, y->imaginary, multiply_add(w.real, y->real, x->real)),
        multiply_add(w.imaginary, y->real, multiply_add(w.real, y->imaginary, x->imaginary)),
    };
    *y = (values){ multiply_add(splat(2), x->real, -sum.real),
                   multiply_add(splat(2), x->imaginary, -sum.imaginary) };
    *x = sum;
}

INLINE void inverse_butterfly(values *x, values *y, values w)
{
    values difference = { x->real - y->real, x->imaginary - y->imaginary };
    *x = (values){ x->real + y->real, x->imaginary + y->imaginary };
    *y = (values){ multiply_add(w.real, difference.real, w.imaginary * difference.imaginary),
                   multiply_add(w.real, difference.imaginary, -(w.imaginary * difference.real)) };
}

/* Takes 2^levels vectors of a node down the tree, or back up. */
INLINE void cross_vectors(const job *j, values *v, size_t node, int levels, bool inverse)
{
    UNROLLED
    for (int step = 0; step < levels; step++) {
        int level = inverse ? levels - 1 - step : step, half = 1 << (levels - 1 - level);
        UNROLLED
        for (int i = 0; i < 1 << (levels - 1); i++) {
            values *x = v + i / half * 2 * half + i % half;
            values w = load_roots(j, (node << level) + i / half, 1);
            (inverse ? inverse_butterfly : butterfly)(x, x + half, w);
        }
    }
}

INLINE void zip(vector *a, vector *b)
{
    vector low = SHUFFLE(*a, *b, ZIP, 0);
    *b = SHUFFLE(*a, *b, ZIP, 1);
    *a = low;
}

INLINE void unzip(vector *a, vector *b)
{
    vector even = even_lanes(*a, *b);
    *b = odd_lanes(*a, *b);
    *a = even;
}

/* The same for the levels inside a vector. Zipping two vectors puts the first halves of their nodes
 * in one and the second halves in the other, with successive nodes in successive lanes. */
INLINE void cross_lanes(const job *j, values *v, size_t node, bool inverse)
{
    UNROLLED
    for (int step = 0; step < LANE_LEVELS; step++) {
        int nodes = 2 << (inverse ? LANE_LEVELS - 1 - step : step);
        UNROLLED
        for (int i = 0; i < RADIX; i += 2) {
            values w = load_roots(j, (node * RADIX + i) / 2 * nodes, nodes);
            if (inverse)
                inverse_butterfly(&v[i], &v[i + 1], w);
            (inverse ? unzip : zip)(&v[i].real, &v[i + 1].real);
            (inverse ? unzip : zip)(&v[i].imaginary, &v[i + 1].imaginary);
            if (!inverse)
                butterfly(&v[i], &v[i + 1], w);
        }
    }
}

/* A node of RADIX vectors: down to the spectrum and back. */
static __attribute__((noinline)) void leaf(const job *j, size_t node)
{
    size_t at = node * RADIX * LANES, apart = j->apart;
    float *data = j->data + at;
    values v[RADIX];

    UNROLLED
    for (size_t i = 0; i < RADIX; i++)
        v[i] = load_values(data + i * LANES, apart);
    cross_vectors(j, v, node, LEVELS, false);
    cross_lanes(j, v, node, false);
    if (j->response) {
        UNROLLED
        for (size_t i = 0; i < RADIX; i++)
            v[i] = product(v[i], load_values(j->response + at + i * LANES, apart));
    }
    if (j->carry) {
        UNROLLED
        for (size_t i = 0; i < RADIX; i++) {
            values carry = load_values(j->carry + at + i * LANES, apart);
            v[i] = (values){ v[i].real + carry.real, v[i].imaginary + carry.imaginary };
        }
    }
    if (j->invert) {
        __asm__("" : "+r"(j)); /* loading the roots again is cheaper than spilling them */
        cross_lanes(j, v, node, true);
        cross_vectors(j, v, node, LEVELS, true);
    }
    UNROLLED
    for (size_t i = 0; i < RADIX; i++)
        store_values(data + i * LANES, apart, v[i]);
}

INLINE void pass_of(const job *given, size_t node, size_t size, int levels, bool inverse)
{
    const job j = *given;
    size_t part = size >> levels;
    for (float *data = j.data + node * size, *end = data + part; data < end; data += LANES) {
        values v[RADIX];
        UNROLLED
        for (int i = 0; i < 1 << levels; i++)
            v[i] = load_values(data + i * part, j.apart);
        cross_vectors(&j, v, node, levels, inverse);
        UNROLLED
        for (int i = 0; i < 1 << levels; i++)
            store_values(data + i * part, j.apart, v[i]);
    }
}

INLINE void pass(const job *j, size_t node, size_t size, int levels, bool inverse)
{
    if (levels == LEVELS)
        pass_of(j, node, size, LEVELS, inverse);
    else if (levels == 1)
        pass_of(j, node, size, 1, inverse);
    else
        pass_of(j, node, size, 2, inverse);
}

/* Depth first, so that a large transform does most of its work in the cache. */
static void visit(const job *j, size_t node, size_t size) // NOLINT(misc-no-recursion)
{
    int above_leaves = __builtin_ctzl(size / (RADIX * LANES));
    if (!above_leaves) {
        leaf(j, node);
        return;
    }
    int levels = (above_leaves - 1) % LEVELS + 1;
    pass(j, node, size, levels, false);
    for (size_t child = node << levels; child < (node + 1) << levels; child++)
        visit(j, child, size >> levels);
    if (j->invert)
        pass(j, node, size, levels, true);
}

static void convolve(const circular_plan *plan, float *data, const float *response,
                     const float *carry, bool invert)
{
    job j = { plan->cosines, plan->sines, plan->size + CIRCULAR_PADDING, data, response,
              carry,         invert };
    visit(&j, 0, plan->size);
}

static void split(float *real, float *imaginary, const float *pairs, size_t count)
{
    for (size_t at = 0; at < count; at += LANES) {
        vector a = load(pairs + 2 * at), b = load(pairs + 2 * at + LANES);
        unzip(&a, &b);
        if (at + LANES <= count) {
            store(real + at, a);
            store(imaginary + at, b);
        } else {
            store_first(real + at, a, count - at);
            store_first(imaginary + at, b, count - at);
        }
    }
}

static void join(float *pairs, const float *real, const float *imaginary, size_t count)
{
    size_t at = 0;
    for (; at + LANES <= count; at += LANES) {
        vector a = load(real + at), b = load(imaginary + at);
        zip(&a, &b);
        store(pairs + 2 * at, a);
        store(pairs + 2 * at + LANES, b);
    }
    for (; at < count; at++) {
        pairs[2 * at] = real[at];
        pairs[2 * at + 1] = imaginary[at];
    }
}

DEFINE_KERNELS(circular) = { convolve, split, join };
