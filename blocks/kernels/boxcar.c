/* The moving average, in log(length) passes.
 *
 * A sum of 4n successive items is a sum of n successive items of another signal, which is this one
 * added to itself at lags n, 2n and 3n. Unlike a running sum, this subtracts nothing: no error
 * lingers after a burst or a NaN, and the mean of powers is never negative. */
#include "blocks/kernels/boxcar.h"

#include "blocks/kernels/vector.h"

INLINE vector add_terms(const float *in, size_t lag, size_t terms)
{
    vector sum = load(in);
    for (size_t term = 1; term < terms; term++)
        sum += load(in + term * lag);
    return sum;
}

static void average(float *out, const float *in, size_t outputs, size_t length, size_t width,
                    float *scratch)
{
    size_t count = outputs * width;
    float *rest = scratch, *level = rest + (count + LANES - 1) / LANES * LANES;
    float scale = 1 / (float)length;
    bool any_rest = false;

    for (; length >= 2 * BOXCAR_RADIX; length /= BOXCAR_RADIX, in = level) {
        size_t lag = length / BOXCAR_RADIX * width, odd = length % BOXCAR_RADIX;
        for (size_t at = 0; odd && at < count; at += LANES) {
            vector sum = add_terms(in + BOXCAR_RADIX * lag + at, width, odd);
            store(rest + at, any_rest ? sum + load(rest + at) : sum);
        }
        any_rest |= odd > 0;
        for (size_t at = 0; at < count + lag - width; at += LANES)
            store(level + at, add_terms(in + at, lag, BOXCAR_RADIX));
    }
    for (size_t at = 0; at < count; at += LANES) {
        vector sum = add_terms(in + at, width, length);
        vector mean = (any_rest ? sum + load(rest + at) : sum) * scale;
        if (at + LANES <= count)
            store(out + at, mean);
        else
            store_first(out + at, mean, count - at);
    }
}

DEFINE_KERNELS(boxcar) = { average };
