/* Measures each channel over intervals of time. */
#include "blocks/time/summary.h"

/* In the order of weir_measure. */
static const char *const measures[] = { "rms", "mean", "min", "max", "peak", "std", NULL };

typedef struct {
    weir_summary summary;
    int measure;
    double seconds;
} stats;

static const weir_param params[] = {
    WEIR_CHOICE(stats, measure, .choices = measures,
                .doc = "peak is the greatest magnitude; std is numpy.std"),
    WEIR_INTERVAL_PARAM(stats),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    stats *s = self;
    const weir_measure measure = (weir_measure)s->measure;
    const bool orders = measure == WEIR_MEASURE_MIN || measure == WEIR_MEASURE_MAX;
    if (orders && weir_is_complex(setup->in[0].type))
        return weir_refuse(setup,
                           "measure: complex values have no %s; use peak, or take their magnitude "
                           "first",
                           measures[measure]);
    if (!weir_summary_prepare(&s->summary, setup, measure, s->seconds))
        return false;
    /* A new measure cannot adopt the old one's tally, so it reads the interval for itself. */
    setup->settle = setup->lead;
    return true;
}

const weir_block_type weir_stats_block = {
    .abi = WEIR_ABI,
    .name = "stats",
    .doc = "Give one measure of each channel for each `seconds`.",
    .size = sizeof(stats),
    .params = params,
    .prepare = prepare,
    .process = weir_summary_process,
    .adopt = weir_summary_adopt,
    .drain = weir_summary_drain,
};
