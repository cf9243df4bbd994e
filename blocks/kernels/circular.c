/* Circular convolution by FFT.
 *
 * The transform is a tree of remainders. Node b holds the signal modulo z^2n - w^2, where w = u^2
 * and u is its root. From its halves x and y, its children 2b and 2b + 1 get x + wy and x - wy: the
 * remainders modulo z^n - w and z^n + w. So a node needs one root, and no lanes move until a node
 * is as small as a vector. */
#include "blocks/kernels/circular.h"

#include "blocks/kernels/parts.h"
#include "blocks/kernels/registers.h"
#include "blocks/kernels/shuffle.h"

enum {
    LEVELS = REGISTERS == 32 ? 3 : 2, /* of the tree, done in one pass over memory */
    RADIX = 1 << LEVELS,
};

typedef struct {
    vector real, imaginary;
} values;

typedef struct {
    const float *roots;
    size_t table; /* floats in each table of roots */
    size_t apart; /* floats from a real part to its imaginary part */
    float *data;
    const float *response, *carry;
    bool invert;
} job;

#define ZIP(lane, high) ((lane) / 2 + (lane) % 2 * LANES + (high)*LANES / 2)

INLINE values load_values(const float *from, size_t apart)
{
    return (values){ load(from), load(from + apart) };
}

INLINE void store_values(float *to, size_t apart, values v)
{
    store(to, v.real);
    store(to + apart, v.imaginary);
}

INLINE values product(values a, values b)
{
    return (values){ multiply_add(a.real, b.real, -(a.imaginary * b.imaginary)),
                     multiply_add(a.real, b.imaginary, a.imaginary * b.real) };
}

INLINE values conjugate_product(values a, values w)
{
    return (values){ multiply_add(a.real, w.real, a.imaginary * w.imaginary),
                     multiply_add(-a.real, w.imaginary, a.imaginary * w.real) };
}

INLINE values times_minus_i(values a)
{
    return (values){ a.imaginary, -a.real };
}

/* A power of u, for `nodes` successive nodes in successive lanes. */
INLINE values load_roots(const job *j, int power, size_t node, int nodes)
{
    const float *cosines = j->roots + node + 2 * (power - 1) * j->table;
    return (values){ load_cycle(cosines, nodes), load_cycle(cosines + j->table, nodes) };
}

INLINE void sum_and_difference(values *x, values *y)
{
    values sum = { x->real + y->real, x->imaginary + y->imaginary };
    *y = (values){ x->real - y->real, x->imaginary - y->imaginary };
    *x = sum;
}

/* From the halves of a node to its children, or back. */
INLINE void butterfly(values *x, values *y, values w, bool inverse)
{
    if (!inverse)
        *y = product(*y, w);
    sum_and_difference(x, y);
    if (inverse)
        *y = conjugate_product(*y, w);
}

/* From the quarters of a node to its grandchildren, or back. */
INLINE void dragonfly(const job *j, values *v, size_t node, int nodes, bool inverse)
{
    if (inverse) {
        sum_and_difference(&v[0], &v[1]);
        sum_and_difference(&v[2], &v[3]);
        v[3] = (values){ -v[3].imaginary, v[3].real };
        sum_and_difference(&v[0], &v[2]);
        sum_and_difference(&v[1], &v[3]);
    }
    UNROLLED
    for (int i = 1; i < 4; i++)
        v[i] = (inverse ? conjugate_product : product)(v[i], load_roots(j, i, node, nodes));
    if (!inverse) {
        sum_and_difference(&v[0], &v[2]);
        sum_and_difference(&v[1], &v[3]);
        v[3] = times_minus_i(v[3]);
        sum_and_difference(&v[0], &v[1]);
        sum_and_difference(&v[2], &v[3]);
    }
}

INLINE void butterflies(const job *j, values *v, int half, size_t node, bool inverse)
{
    UNROLLED
    for (int i = 0; i < half; i++)
        butterfly(v + i, v + half + i, load_roots(j, 2, node, 1), inverse);
}

/* Takes 2^levels vectors of a node down the tree, or back up. */
INLINE void cross_vectors(const job *j, values *v, size_t node, int levels, bool inverse)
{
    int odd = levels % 2, half = 1 << (levels - 1);
    if (odd && !inverse)
        butterflies(j, v, half, node, false);
    if (levels > 1)
        dragonfly(j, v, node << odd, 1, inverse);
    if (levels > 2)
        dragonfly(j, v + 4, 2 * node + 1, 1, inverse);
    if (odd && inverse)
        butterflies(j, v, half, node, true);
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

INLINE void zip_values(values *a, values *b, bool inverse)
{
    (inverse ? unzip : zip)(&a->real, &b->real);
    (inverse ? unzip : zip)(&a->imaginary, &b->imaginary);
}

/* Two levels inside four vectors. Zipping them twice puts each quarter of their nodes in a vector
 * of its own, with successive nodes in successive lanes. */
INLINE void lane_dragonfly(const job *j, values *v, size_t node, int nodes, bool inverse)
{
    int first = inverse ? 1 : 2, second = 3 - first;
    if (inverse)
        dragonfly(j, v, node, nodes, true);
    zip_values(&v[0], &v[first], inverse);
    zip_values(&v[second], &v[3], inverse);
    zip_values(&v[0], &v[second], inverse);
    zip_values(&v[first], &v[3], inverse);
    if (!inverse)
        dragonfly(j, v, node, nodes, false);
}

/* The one level that is left after that in vectors of eight. Nodes 2b and 2b + 1 have the roots u
 * and -iu of node b. */
INLINE void lane_butterfly(const job *j, values *v, size_t node, bool inverse)
{
    values u = load_roots(j, 1, node, LANES);
    UNROLLED
    for (int i = 0; i < 2; i++) {
        if (!inverse)
            zip_values(v + i, v + i + 2, false);
        butterfly(v + i, v + i + 2, i ? times_minus_i(u) : u, inverse);
        if (inverse)
            zip_values(v + i, v + i + 2, true);
    }
}

/* Takes the RADIX vectors of a leaf down the levels inside a vector, or back up. */
INLINE void cross_lanes(const job *j, values *v, size_t node, bool inverse)
{
    UNROLLED
    for (int stage = 0; stage < 2; stage++) {
        UNROLLED
        for (int i = 0; i < RADIX; i += 4) {
            size_t first = node * RADIX + i;
            if (stage == inverse)
                lane_dragonfly(j, v + i, first, 4, inverse);
            else if (LANES == 16)
                lane_dragonfly(j, v + i, 4 * first, 16, inverse);
            else if (LANES == 8)
                lane_butterfly(j, v + i, 2 * first, inverse);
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
        FORGET(j); /* loading the roots again is cheaper than spilling them */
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
    job j = { plan->roots,
              circular_table(plan->size),
              plan->size + CIRCULAR_PADDING,
              data,
              response,
              carry,
              invert };
    visit(&j, 0, plan->size);
}

static void split(float *real, float *imaginary, const float *pairs, size_t count)
{
    for (size_t at = 0; at < count; at += LANES) {
        vector a = load_once(pairs + 2 * at), b = load_once(pairs + 2 * at + LANES);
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
