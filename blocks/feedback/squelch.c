/* Silences each channel while its running RMS is low. */
#include <string.h>

#include "blocks/channels/lists.h"
#include "blocks/feedback/follower.h"

typedef struct {
    weir_follower follower;
    weir_list level, release;
    double tau;
    const float *opening, *closing; /* powers */
    bool *open;                     /* for each value of an item */
} squelch;

static const weir_param params[] = {
    WEIR_LEVEL_LIST(squelch, level, .flags = WEIR_REQUIRED | WEIR_PER_CHANNEL,
                    .doc = "a channel opens when its RMS is above this"),
    WEIR_LEVEL_LIST(squelch, release, .flags = WEIR_OPTIONAL | WEIR_PER_CHANNEL,
                    .doc = "it closes at or below this; level if absent"),
    WEIR_TAU_PARAM(squelch, 0.01),
    { 0 },
};

static void gate(void *self, float *gains, const float *power, size_t count)
{
    (void)power;
    squelch *s = self;
    s->follower.kernels->gate(gains, s->opening, s->closing, s->open, s->follower.values, count);
}

static bool prepare(void *self, weir_setup *setup)
{
    squelch *s = self;
    const weir_list *release = s->release.count ? &s->release : &s->level;
    for (size_t channel = 0; channel < setup->in[0].channels; channel++) {
        double opens = weir_of_channel(&s->level, channel);
        double closes = weir_of_channel(release, channel);
        if (closes > opens)
            return weir_refuse(setup, "release: expected at most the level, %g, got %g", opens,
                               closes);
    }
    if (!weir_follower_prepare(&s->follower, setup, s->tau, gate))
        return false;
    s->opening = weir_follower_spread(&s->follower, setup, &s->level, 2);
    s->closing = weir_follower_spread(&s->follower, setup, release, 2);
    s->open = weir_allocate(setup, s->follower.values, sizeof *s->open);
    return s->opening && s->closing && s->open;
}

static void adopt(void *self, void *previous)
{
    squelch *s = self;
    const squelch *old = previous;
    weir_recursive_adopt(self, previous);
    memcpy(s->open, old->open, s->follower.values * sizeof *s->open);
}

const weir_block_type weir_squelch_block = {
    .abi = WEIR_ABI,
    .name = "squelch",
    .doc = "Pass each channel while its RMS is high, and give zeros while it is low.",
    .size = sizeof(squelch),
    .params = params,
    .flags = WEIR_IN_PLACE,
    .prepare = prepare,
    .process = weir_follower_process,
    .adopt = adopt,
};
