/* Averages each value over intervals of time. */
#include "blocks/time/summary.h"

typedef struct {
    weir_summary summary;
    double seconds;
} integrate;

static const weir_param params[] = {
    WEIR_INTERVAL_PARAM(integrate),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    integrate *i = self;
    return weir_summary_prepare(&i->summary, setup, WEIR_MEASURE_MEAN, i->seconds);
}

const weir_block_type weir_integrate_block = {
    .abi = WEIR_ABI,
    .name = "integrate",
    .doc = "Give one average of each value, such as each bin of a spectrum, for each `seconds`.",
    .size = sizeof(integrate),
    .params = params,
    .prepare = prepare,
    .process = weir_summary_process,
    .adopt = weir_summary_adopt,
    .drain = weir_summary_drain,
};
