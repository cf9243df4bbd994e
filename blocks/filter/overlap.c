/* FIR filtering by overlap-save. */
#include "blocks/filter/overlap.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    LARGEST = 1 << 20, /* points in a transform */
    HOP_MULTIPLE = 16, /* keeps the next block's vectors whole */
};

/* Items from `begin` to `end`, counted from the first of the batch. */
typedef struct {
    ptrdiff_t begin, end;
} span;

/* Costs are cycles of a core with AVX-512. They are the same for every instruction set, so that
 * the choice is too. This is for one point: to fetch it, and to transform it one way. */
static double point_cost(size_t size, size_t width, bool real)
{
    double levels = log2((double)size), beyond_cache = fmax(levels - 13, 0);
    double fetch = width == (real ? 1 : 2) ? 0 : width <= 16 ? 2 : width <= 128 ? 5 : 12;
    return 0.55 + 0.1 * levels + 0.4 * beyond_cache + fetch;
}

bool weir_overlap_choose(weir_overlap *filter, const weir_setup *setup, size_t length)
{
    bool real = !weir_is_complex(setup->out.type);
    size_t width = weir_item_scalars(&setup->out);
    /* Waiting for a chunk may take half the budget, and a chunk's input 16 MiB. */
    double chunk = fmin(setup->latency * weir_hertz(setup->in[0].rate) / 2, 0x1p22 / (double)width);
    size_t longest_hop = (size_t)chunk / (real ? 2 : 1);
    /* The direct method adds no delay, so it wins a close call. */
    double direct = (double)length / (double)setup->down / 16, best = 0.8 * direct;

    for (size_t size = CIRCULAR_SMALLEST; size <= LARGEST; size *= 2) {
        size_t hop =
            MIN(longest_hop, size - MIN(length - 1, size / 2)) / HOP_MULTIPLE * HOP_MULTIPLE;
        if (!hop)
            break;
        size_t sections = howmany(length, size - hop + 1);
        double cost = (double)((sections + 1) * size) * point_cost(size, width, real) / (double)hop;
        if (cost < best) {
            best = cost;
            *filter = (weir_overlap){
                .plan.size = size,
                .length = length,
                .sections = sections,
                .section_length = howmany(length, sections),
                .hop = hop,
                .width = width,
                .decimate = setup->down,
                .real = real,
            };
        }
    }
    return filter->hop > 0;
}

/* Floats from an array's real parts to its imaginary parts; the whole has twice as many. */
static size_t apart(const weir_overlap *filter)
{
    return filter->plan.size + CIRCULAR_PADDING;
}

static void make_roots(float *roots, size_t size)
{
    size_t table = circular_table(size);
    for (size_t root = 0; root < size / 4; root++) {
        double angle = 0, weight = -M_PI / 4;
        for (size_t bits = root; bits; bits /= 2, weight /= 2)
            angle += (double)(bits % 2) * weight;
        for (size_t i = 0; i < 3; i++) {
            roots[2 * i * table + root] = (float)cos(angle * (double)(i + 1));
            roots[(2 * i + 1) * table + root] = (float)sin(angle * (double)(i + 1));
        }
    }
}

bool weir_overlap_prepare(weir_overlap *filter, weir_setup *setup, const double *taps)
{
    size_t size = filter->plan.size, floats = 2 * apart(filter);
    float *roots = weir_allocate(setup, 6 * circular_table(size), sizeof *roots);
    float *responses = weir_allocate(setup, filter->sections * floats, sizeof *responses);
    if (!roots || !responses)
        return false;
    make_roots(roots, size);
    filter->kernels = KERNELS(circular, setup->isa);
    filter->plan.roots = roots;
    filter->responses = responses;

    /* Each section is advanced by its length, so that a frame's outputs come first. */
    size_t each = filter->section_length;
    for (size_t i = 0; i < filter->length; i++)
        responses[i / each * floats + (size + i % each - (each - 1)) % size] =
            (float)(taps[i] / (double)size);
    for (size_t section = 0; section < filter->sections; section++)
        filter->kernels->convolve(&filter->plan, responses + section * floats, NULL, NULL, false);

    setup->history = filter->length - 1;
    setup->chunk = filter->hop * (filter->real ? 2 : 1);
    setup->scratch = (filter->sections > 1 ? 2 : 1) * floats * sizeof(float);
    return true;
}

static span overlap_of(span a, span b)
{
    ptrdiff_t begin = MIN(MAX(a.begin, b.begin), a.end);
    return (span){ begin, MAX(begin, MIN(a.end, b.end)) };
}

static void copy_strided(float *to, size_t to_step, const float *from, size_t from_step,
                         size_t count)
{
    if (to_step == 1 && from_step == 1)
        memcpy(to, from, count * sizeof *to);
    else
        for (size_t i = 0; i < count; i++)
            to[i * to_step] = from[i * from_step];
}

/* Fills a frame with one channel of the window that starts at item `start`. Whatever is not `known`
 * becomes zero: no output that is kept depends on it. */
static void fetch(const weir_overlap *filter, float *frame, const float *in, ptrdiff_t start,
                  span known)
{
    ptrdiff_t window = (ptrdiff_t)(filter->section_length - 1 + filter->hop);
    bool pairs = !filter->real && filter->width == 2;

    for (int part = 0; part < 2; part++, frame += apart(filter)) {
        span have = overlap_of((span){ start, start + window }, known);
        size_t before = (size_t)(have.begin - start), count = (size_t)(have.end - have.begin);
        const float *from = in + have.begin * (ptrdiff_t)filter->width;
        memset(frame, 0, before * sizeof *frame);
        memset(frame + before + count, 0, (filter->plan.size - before - count) * sizeof *frame);
        if (!pairs)
            copy_strided(frame + before, 1, from, filter->width, count);
        else if (part == 0)
            filter->kernels->split(frame + before, frame + before + apart(filter), from, count);
        if (filter->real)
            start += (ptrdiff_t)filter->hop;
        else
            in++;
    }
}

/* Writes one channel of the batch's outputs that are in the frame at sample `anchor`. */
static void deliver(const weir_overlap *filter, const weir_batch *batch, size_t column,
                    const float *frame, uint64_t anchor)
{
    size_t decimate = filter->decimate, width = filter->width;

    for (int part = 0; part < 2; part++, frame += apart(filter)) {
        uint64_t begin = MAX(howmany(anchor, decimate), batch->first_output);
        uint64_t end =
            MIN(howmany(anchor + filter->hop, decimate), batch->first_output + batch->outputs);
        if (begin < end) {
            float *to = (float *)batch->out + (begin - batch->first_output) * width + column;
            const float *from = frame + (begin * decimate - anchor);
            if (!filter->real && width == 2 && decimate == 1) {
                filter->kernels->join(to, from, from + apart(filter), end - begin);
                return;
            }
            copy_strided(to, width, from, decimate, end - begin);
        }
        if (filter->real)
            anchor += filter->hop;
        else
            column++;
    }
}

void weir_overlap_run(const weir_overlap *filter, const weir_batch *batch)
{
    size_t chunk = filter->hop * (filter->real ? 2 : 1), floats = 2 * apart(filter);
    ptrdiff_t count = (ptrdiff_t)batch->count, each = (ptrdiff_t)filter->section_length;

    for (ptrdiff_t at = -(ptrdiff_t)(batch->first % chunk); at < count; at += (ptrdiff_t)chunk) {
        span known = { MAX(at, 0) - (ptrdiff_t)filter->length + 1, count };
        for (size_t column = 0; column < filter->width; column += filter->real ? 1 : 2) {
            float *frame = batch->scratch;
            for (size_t section = 0; section < filter->sections; section++) {
                const float *carry = section ? frame : NULL;
                frame = (float *)batch->scratch + section % 2 * floats;
                fetch(filter, frame, (const float *)batch->in[0] + column,
                      at + 1 - (ptrdiff_t)(section + 1) * each, known);
                filter->kernels->convolve(&filter->plan, frame,
                                          filter->responses + section * floats, carry,
                                          section + 1 == filter->sections);
            }
            deliver(filter, batch, column, frame, batch->first + (uint64_t)at);
        }
    }
}
