/* The filter of a polyphase filter bank. Channels stay interleaved, and taps are spread to match.
 */
#include "blocks/kernels/presum.h"

#include "blocks/kernels/map.h"
#include "blocks/kernels/shuffle.h"

typedef struct {
    const float *in, *taps;
    size_t size, length, width;
    size_t share; /* lanes that have one tap; 0 for a single item of any width */
} branches;

#define REPEATED(lane, times) ((lane) / (times))

INLINE vector spread_taps(const float *taps, const size_t share)
{
    if (share == 0)
        return splat(*taps);
    const vector v = load(taps);
    return share == 1   ? v
           : share == 2 ? SHUFFLE(v, v, REPEATED, 2)
           : share == 4 ? SHUFFLE(v, v, REPEATED, 4)
                        : SHUFFLE(v, v, REPEATED, 8);
}

INLINE vector weighted_sum(const void *state, size_t at)
{
    const branches *b = state;
    const float *in = b->in + at, *taps = b->taps + (b->share ? at / b->share : 0);
    vector sum = splat(0);
    for (size_t k = 0; k < b->length; k++, in += b->size * b->width, taps += b->size)
        sum = multiply_add(load(in), spread_taps(taps, b->share), sum);
    return sum;
}

INLINE void advance(void *state, size_t count)
{
    branches *b = state;
    b->in += count;
    b->taps += b->share ? count / b->share : 0;
}

INLINE void sum_items(const presum_plan *plan, float *out, const float *in, const float *taps,
                      size_t count, const size_t share)
{
    branches b = { in, taps, plan->size, plan->length, plan->width, share };
    map_groups(out, count * b.width, share ? share : 1, &b, weighted_sum, advance);
}

static void run(const presum_plan *plan, float *out, const float *in, const float *taps,
                size_t count)
{
    const size_t width = plan->width;
    if (width == 1)
        sum_items(plan, out, in, taps, count, 1);
    else if (width == 2)
        sum_items(plan, out, in, taps, count, 2);
    else if (width == 4)
        sum_items(plan, out, in, taps, count, 4);
    else if (width == 8 && LANES >= 8)
        sum_items(plan, out, in, taps, count, 8);
    else
        for (size_t i = 0; i < count; i++)
            sum_items(plan, out + i * width, in + i * width, taps + i, 1, 0);
}

DEFINE_KERNELS(presum) = { run };
