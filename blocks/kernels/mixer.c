/* Multiplies a complex signal by an oscillator. */
#include "blocks/kernels/mixer.h"

#include "blocks/kernels/registers.h"
#include "blocks/kernels/shuffle.h"

#if LANES == 16
#define REPEAT_PART(v, part) ((part) ? _mm512_movehdup_ps(v) : _mm512_moveldup_ps(v))
#elif LANES == 8
#define REPEAT_PART(v, part) ((part) ? _mm256_movehdup_ps(v) : _mm256_moveldup_ps(v))
#else
#define PART(lane, part) ((lane) / 2 * 2 + (part))
#define REPEAT_PART(v, part) SHUFFLE(v, v, PART, part)
#endif
#define OTHER_PART(lane, unused) ((lane) ^ 1)
#define REAL_SIGN(lane, unused) ((lane) % 2 ? 0 : INT32_MIN)

/* Complex values, as they multiply others: the real part twice, and the imaginary part as -, +. */
typedef struct {
    vector real, imaginary;
} factor;

INLINE factor load_factor(const float *from)
{
    const float *again = from;
    FORGET(again); /* a load that repeats lanes is cheaper than a shuffle */
    vector_int imaginary = (vector_int)REPEAT_PART(load(again), 1);
    return (factor){ REPEAT_PART(load(from), 0),
                     (vector)(imaginary ^ (vector_int){ EACH_LANE(REAL_SIGN, 0) }) };
}

INLINE vector product(vector v, factor f)
{
    return multiply_add(v, f.real, SHUFFLE(v, v, OTHER_PART, 0) * f.imaginary);
}

INLINE void mix_vector(float *out, const float *in, const float *turns, factor anchor)
{
    store(out, product(product(load_once(in), load_factor(turns)), anchor));
}

static void mix(float *out, const float *in, const float *turns, const float *anchors,
                size_t period, size_t count)
{
    if (period == LANES / 2) {
        factor anchor = load_factor(anchors);
        for (size_t at = 0; at < 2 * count; at += LANES)
            mix_vector(out + at, in + at, turns + at, anchor);
        return;
    }
    for (size_t at = 0, column = 0; at < 2 * count; at += LANES) {
        mix_vector(out + at, in + at, turns + at, load_factor(anchors + column));
        column = column + LANES < 2 * period ? column + LANES : 0;
    }
}

DEFINE_KERNELS(mixer) = { LANES / 2, mix };
