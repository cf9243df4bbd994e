/* Gains that follow a signal's power. */
#include "blocks/kernels/level.h"

#include "blocks/kernels/elementary.h"
#include "blocks/kernels/parts.h"

_Static_assert(2 * LANES <= GATE_REACH, "a gate looks back less than two vectors");

static void regulate(float *gains, const float *power, const float *levels, float crest, float most,
                     size_t count)
{
    const float share = 1 / (crest * crest);
    for (size_t at = 0; at < count; at += LANES) {
        vector mean = load(gains + at), least = load(power + at) * share;
        vector gain = load(levels + at) / square_root(choose(least > mean, least, mean));
        store(gains + at, choose(gain < most, gain, splat(most)));
    }
}

/* A lane that is 0 takes the decision from `lag` floats before. */
INLINE void inherit(float *decisions, size_t lag)
{
    vector own = load(decisions);
    store(decisions, choose(own == 0, load(decisions - lag), own));
}

/* Gives each 0 its channel's latest decision. Doubling passes reach back until the rest of the
 * chain runs between vectors, not inside them. */
static void resolve(float *decisions, const bool *open, size_t width, size_t count)
{
    size_t reach = width;
    while (reach < LANES)
        reach *= 2;
    for (float *before = decisions; before > decisions - reach;)
        for (size_t value = width; value--;)
            *--before = open[value] ? 1 : -1;

    for (size_t lag = width; lag < reach; lag *= 2)
        for (size_t vectors = (count + LANES - 1) / LANES; vectors--;)
            inherit(decisions + vectors * LANES, lag);
    for (size_t at = 0; at < count; at += LANES)
        inherit(decisions + at, reach);
}

static void gate(float *gains, const float *opening, const float *closing, bool *open, size_t width,
                 size_t count)
{
    vector_int undecided = { 0 };
    for (size_t at = 0; at < count; at += LANES) {
        vector mean = load(gains + at);
        vector decision = choose(mean > load(opening + at), splat(1),
                                 choose(mean > load(closing + at), splat(0), splat(-1)));
        undecided |= decision == 0;
        store(gains + at, decision);
    }
    if (any_lane(undecided))
        resolve(gains, open, width, count);
    for (size_t value = 0; value < width; value++)
        open[value] = gains[count - width + value] > 0;
}

INLINE vector scaled(const float *in, vector gain)
{
    return choose(gain > 0, load(in) * gain, splat(0));
}

INLINE void apply(float *out, const float *in, const float *gains, const float *power, float limit,
                  size_t values, const size_t parts)
{
    for (size_t at = 0; at < values; at += LANES) {
        const vector gain = choose(load(power + at) <= limit, load(gains + at), splat(0));
        const size_t first = parts * at, second = first + LANES, end = parts * values;
        store_within(out, first, end,
                     scaled(in + first, parts == 1 ? gain : low_pairs(gain, gain)));
        if (parts == 2 && second < end)
            store_within(out, second, end, scaled(in + second, high_pairs(gain, gain)));
    }
}

static void apply_real(float *out, const float *in, const float *gains, const float *power,
                       float limit, size_t values)
{
    apply(out, in, gains, power, limit, values, 1);
}

static void apply_complex(float *out, const float *in, const float *gains, const float *power,
                          float limit, size_t values)
{
    apply(out, in, gains, power, limit, values, 2);
}

DEFINE_KERNELS(level) = { regulate, gate, { apply_real, apply_complex } };
