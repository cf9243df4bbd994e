/* Automatic gain control: divides each channel by its own running RMS. */
#include "blocks/feedback/follower.h"

typedef struct {
    weir_follower follower;
    weir_list level;
    double tau, max_gain, crest;
    const float *levels;
} agc;

static const weir_param params[] = {
    WEIR_LEVEL_LIST(agc, level, .flags = WEIR_PER_CHANNEL | WEIR_POSITIVE, .initial = 0.25,
                    .doc = "RMS of the output"),
    WEIR_TAU_PARAM(agc, 0.1),
    WEIR_NUMBER(agc, max_gain, .flags = WEIR_POSITIVE, .initial = 1e4, .max = 1e20,
                .doc = "greatest linear gain, which silence gets"),
    WEIR_NUMBER(agc, crest, .initial = 4, .min = 1, .max = 1e6,
                .doc = "no magnitude exceeds this many times the level, even at an onset"),
    { 0 },
};

static void regulate(void *self, float *gains, const float *power, size_t count)
{
    const agc *a = self;
    a->follower.kernels->regulate(gains, power, a->levels, (float)a->crest, (float)a->max_gain,
                                  count);
}

static bool prepare(void *self, weir_setup *setup)
{
    agc *a = self;
    if (!weir_follower_prepare(&a->follower, setup, a->tau, regulate))
        return false;
    a->levels = weir_follower_spread(&a->follower, setup, &a->level, 1);
    return a->levels;
}

const weir_block_type weir_agc_block = {
    .abi = WEIR_ABI,
    .name = "agc",
    .doc = "Bring each channel's RMS to a level.",
    .size = sizeof(agc),
    .params = params,
    .flags = WEIR_IN_PLACE,
    .prepare = prepare,
    .process = weir_follower_process,
    .adopt = weir_recursive_adopt,
};
