/* The phase step between complex values. */
#include "blocks/kernels/discriminator.h"

#include "blocks/kernels/angle.h"
#include "blocks/kernels/parts.h"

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
