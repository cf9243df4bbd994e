/* Combines the channels of each row. A tile of LANES rows is transposed, so that a lane is a row
 * and any number of channels fills the vectors. */
#include "blocks/kernels/across.h"

#include <sys/param.h>

#include "blocks/kernels/elementary.h"
#include "blocks/kernels/transpose.h"

enum {
    OUTPUTS_AT_ONCE = 8 /* independent sums, enough to hide the latency of each */
};

INLINE void mix_outputs(const matrix_plan *plan, vector *out, const vector *in, size_t first,
                        const size_t count)
{
    const size_t inputs = plan->inputs, parts = plan->parts;
    const float *weights = plan->weights + first * inputs;
    for (size_t part = 0; part < parts; part++) {
        vector sums[OUTPUTS_AT_ONCE] = { 0 };
        for (size_t i = 0; i < inputs; i++) {
            const vector column = in[i * parts + part];
            UNROLLED
            for (size_t o = 0; o < count; o++)
                sums[o] = multiply_add(column, splat(weights[o * inputs + i]), sums[o]);
        }
        UNROLLED
        for (size_t o = 0; o < count; o++)
            out[(first + o) * parts + part] = sums[o];
    }
}

static void mix(const matrix_plan *plan, float *out, const float *in, size_t rows, void *scratch)
{
    const size_t in_width = plan->inputs * plan->parts, out_width = plan->outputs * plan->parts;
    vector *columns = scratch, *mixed = columns + in_width + LANES;
    for (size_t row = 0; row < rows; row += LANES) {
        const size_t tile = MIN(rows - row, LANES);
        to_columns(columns, in + row * in_width, in_width, tile);
        size_t output = 0;
        for (; output + OUTPUTS_AT_ONCE <= plan->outputs; output += OUTPUTS_AT_ONCE)
            mix_outputs(plan, mixed, columns, output, OUTPUTS_AT_ONCE);
        for (; output < plan->outputs; output++)
            mix_outputs(plan, mixed, columns, output, 1);
        to_rows(out + row * out_width, mixed, out_width, tile);
    }
}

typedef uint32_t vector_bits __attribute__((vector_size(sizeof(vector))));

INLINE vector_int choose_int(vector_int mask, vector_int yes, vector_int no)
{
    return (vector_int)choose(mask, (vector)yes, (vector)no);
}

/* Integers that order as the floats do, with NaN at the ends, and have the same trailing zeros. */
INLINE vector_int key_of(vector value)
{
    const vector_int negative = (vector_int)value >> 31;
    return ((vector_int)absolute(value) ^ negative) - negative;
}

INLINE vector value_of(vector_int key)
{
    const vector_int negative = key >> 31;
    return (vector)(((vector_bits)(key ^ negative) - (vector_bits)negative) |
                    (vector_bits)(key & INT32_MIN));
}

INLINE vector_int count_below(const vector_int *keys, size_t count, vector_int bound)
{
    vector_int below = { 0 };
    for (size_t i = 0; i < count; i++)
        below -= keys[i] < bound;
    return below;
}

/* Builds the upper middle key bit by bit, by counting: no branch depends on a single value. It
 * stops once every lane's bound parts the halves, or the keys have no lower bits, as an ADC's have
 * not. */
static vector median_of(const reference_plan *plan, const vector *columns, vector_int *keys)
{
    const size_t count = plan->count;
    const int32_t half = (int32_t)(count / 2);
    vector_int used = { 0 };
    for (size_t i = 0; i < count; i++)
        used |= keys[i] = key_of(columns[plan->chosen[i]]);

    const vector_int lowest = INT32_MIN + (vector_int){ 0 };
    vector_int bound = lowest, below = { 0 };
    for (uint32_t bit = 1U << 31; bit && any_lane(below != half); bit /= 2) {
        const vector_int trial = (vector_int)((vector_bits)bound + bit);
        const vector_int under = count_below(keys, count, trial), fits = under <= half;
        bound = choose_int(fits, trial, bound);
        below = choose_int(fits, under, below);
        if (!any_lane(used & (int32_t)(bit - 1)))
            break;
    }

    vector_int lower = lowest, upper = ~lowest;
    for (size_t i = 0; i < count; i++) {
        const vector_int key = keys[i], is_below = key < bound;
        lower = choose_int(is_below & (key > lower), key, lower);
        upper = choose_int(~is_below & (key < upper), key, upper);
    }
    if (count % 2)
        return value_of(upper);
    return value_of(choose_int(below == half, lower, upper)) / 2 + value_of(upper) / 2;
}

static vector mean_of(const reference_plan *plan, const vector *columns)
{
    vector sum = splat(0);
    for (size_t i = 0; i < plan->count; i++)
        sum += columns[plan->chosen[i]];
    return sum / (float)plan->count;
}

/* Long rows are summed as they lie, and only their partial sums are transposed. */
static void means_of_rows(const reference_plan *plan, vector *means, const float *in, size_t rows)
{
    const size_t width = plan->width;
    vector sums[LANES] = { 0 };
    for (size_t at = 0; at < width; at += LANES) {
        const vector_int mask = (vector_int)load((const float *)plan->mask + at);
        const float *row = in + at;
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            sums[i] += choose(mask, load(row), splat(0));
            row += i + 1 < rows ? width : 0;
        }
    }
    unzip(sums, LANES);
    vector even = splat(0), odd = splat(0);
    UNROLLED
    for (size_t i = 0; i < LANES; i += 2)
        even += sums[i], odd += sums[i + 1];
    means[0] = (plan->parts == 1 ? even + odd : even) / (float)plan->count;
    means[1] = odd / (float)plan->count;
}

static void subtract_from_rows(const reference_plan *plan, float *out, const float *in,
                               const vector *centres, size_t rows)
{
    const size_t width = plan->width;
    const vector first = centres[0], second = centres[plan->parts - 1];
    const vector pairs[] = { low_pairs(first, second), high_pairs(first, second) };
    for (size_t row = 0; row < rows; row++, in += width, out += width) {
        const vector centre = load_cycle((const float *)pairs + 2 * row, 2);
        for (size_t at = 0; at < width; at += LANES)
            store_within(out, at, width, load(in + at) - centre);
    }
}

static void refer(const reference_plan *plan, float *out, const float *in, size_t rows,
                  void *scratch)
{
    const size_t width = plan->width, parts = plan->parts;
    const bool narrow = width < LANES;
    vector *columns = scratch;
    vector_int *keys = (vector_int *)(columns + width + LANES);
    for (size_t row = 0; row < rows; row += LANES, in += LANES * width, out += LANES * width) {
        const size_t tile = MIN(rows - row, LANES);
        vector centres[2] = { 0 };
        if (plan->median || narrow) {
            to_columns(columns, in, width, tile);
            for (size_t part = 0; part < parts; part++)
                centres[part] = plan->median ? median_of(plan, columns + part, keys)
                                             : mean_of(plan, columns + part);
        } else {
            means_of_rows(plan, centres, in, tile);
        }

        if (narrow) {
            for (size_t i = 0; i < width; i++)
                columns[i] -= centres[i & (parts - 1)];
            to_rows(out, columns, width, tile);
        } else {
            subtract_from_rows(plan, out, in, centres, tile);
        }
    }
}

DEFINE_KERNELS(across) = { mix, refer };
