/* The phase step between complex values, by a polynomial arctangent. */
#include "blocks/kernels/discriminator.h"

#include <float.h>
#include <math.h>

#include "blocks/kernels/parts.h"

/* atan2(y, x), with a relative error under 1e-6. The origin gives 0 whatever its signs. */
INLINE vector angle_of(vector x, vector y)
{
    vector across = (vector)((vector_int)x & INT32_MAX), up = (vector)((vector_int)y & INT32_MAX);
    vector_int steep = up > across;
    vector t = choose(steep, across, up) / (choose(steep, up, across) + FLT_MIN), square = t * t;

    /* A minimax fit of atan(t) / t from 0 to 1, in two short chains. */
    vector fourth = square * square;
    vector even = multiply_add(fourth, splat(0.00786335106F), splat(0.083871101F));
    vector odd = multiply_add(fourth, splat(-0.0370129235F), splat(-0.134871865F));
    even = multiply_add(even, fourth, splat(0.198814811F));
    odd = multiply_add(odd, fourth, splat(-0.333265148F));
    even = multiply_add(even, fourth, splat(0.999999348F));

    vector angle = multiply_add(odd, square * t, even * t);
    angle = choose(steep, (float)M_PI_2 - angle, angle);
    angle = choose(x < 0, (float)M_PI - angle, angle);
    return (vector)((vector_int)angle | ((vector_int)y & INT32_MIN));
}

INLINE vector phase_step(const float *now, const float *before)
{
    vector now_low = load(now), now_high = load(now + LANES);
    vector before_low = load(before), before_high = load(before + LANES);
    vector a = even_lanes(now_low, now_high), b = odd_lanes(now_low, now_high);
    vector c = even_lanes(before_low, before_high), d = odd_lanes(before_low, before_high);
    /* Not fused, so that a constant input gives exactly 0. */
    return angle_of(multiply_add(a, c, b * d), b * c - a * d);
}

static void run(float *out, const float *now, const float *before, size_t count, float scale)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(out + i, scale * phase_step(now + 2 * i, before + 2 * i));
    if (i < count)
        store_first(out + i, scale * phase_step(now + 2 * i, before + 2 * i), count - i);
}

DEFINE_KERNELS(discriminator) = { run };
