/* Multiplies a complex signal by an oscillator. */
#include "blocks/kernels/mixer.h"

#include "blocks/kernels/registers.h"
#include "blocks/kernels/shuffle.h"

#define PART(lane, part) ((lane) / 2 * 2 + (part))
#define OTHER_PART(lane, unused) ((lane) ^ 1)
#define SIGN(lane, unused) ((lane) % 2 * 2 - 1)

INLINE vector times_i(vector v)
{
    return SHUFFLE(v, v, OTHER_PART, 0) * (vector){ EACH_LANE(SIGN, 0) };
}

/* a * b, given i * b too. */
INLINE vector product(vector a, vector b, vector turned)
{
    return multiply_add(SHUFFLE(a, a, PART, 0), b, SHUFFLE(a, a, PART, 1) * turned);
}

INLINE void mix_vector(float *out, const float *in, const float *turns, vector anchor)
{
    vector oscillator = product(load_once(turns), anchor, times_i(anchor));
    store(out, product(load_once(in), oscillator, times_i(oscillator)));
}

static void mix(float *out, const float *in, const float *turns, const float *anchors,
                size_t period, size_t count)
{
    if (period == LANES / 2) {
        vector anchor = load(anchors);
        for (size_t at = 0; at < 2 * count; at += LANES)
            mix_vector(out + at, in + at, turns + at, anchor);
        return;
    }
    for (size_t at = 0, column = 0; at < 2 * count; at += LANES) {
        mix_vector(out + at, in + at, turns + at, load(anchors + column));
        column = column + LANES < 2 * period ? column + LANES : 0;
    }
}

DEFINE_KERNELS(mixer) = { mix };
