/* Makes an event where a signal crosses a level. */
#include "blocks/channels/lists.h"

enum {
    RISING,
    FALLING
};
static const char *const edges[] = { "rising", "falling", NULL };

/* Levels and values are multiplied by the block's `sign`, which makes every edge a rise. */
typedef struct {
    float level, release;
    float latest;
    bool armed, fired;
    uint64_t last_event;
} detector;

typedef struct {
    weir_list level, release;
    double holdoff;
    int edge;

    detector *detectors;
    uint32_t channels;
    weir_rate rate;
    uint64_t holdoff_items;
    float sign;
    bool started;
} threshold;

static const weir_param params[] = {
    WEIR_LIST(threshold, level, .flags = WEIR_REQUIRED | WEIR_PER_CHANNEL,
              .doc = "an item that passes it is an event"),
    WEIR_LIST(threshold, release, .flags = WEIR_OPTIONAL | WEIR_PER_CHANNEL,
              .doc = "the signal must come back to this before the next event; level if absent"),
    WEIR_NUMBER(threshold, holdoff, .max = 1e6, .unit = "s",
                .doc = "a crossing sooner than this after the channel's last event gives none"),
    WEIR_CHOICE(threshold, edge, .choices = edges, .doc = "the direction of a crossing"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    threshold *t = self;
    const weir_format *in = &setup->in[0];
    if (weir_is_complex(in->type))
        return weir_refuse(setup, "the input is complex; expected real: take its magnitude first");
    if (in->bins > 1)
        return weir_refuse(setup, "the input is a spectrum; expected one value per channel");

    t->channels = in->channels;
    t->rate = in->rate;
    t->holdoff_items = weir_sample_at(in->rate, t->holdoff);
    t->sign = t->edge == RISING ? 1 : -1;
    t->detectors = weir_allocate(setup, t->channels, sizeof *t->detectors);
    if (!t->detectors)
        return false;
    for (size_t channel = 0; channel < t->channels; channel++) {
        double level = weir_of_channel(&t->level, channel);
        double release = t->release.count ? weir_of_channel(&t->release, channel) : level;
        if (t->sign * release > t->sign * level)
            return weir_refuse(
                setup, "release: expected at %s the level, %g, for a %s edge, got %g",
                t->edge == RISING ? "most" : "least", level, edges[t->edge], release);
        t->detectors[channel].level = t->sign * (float)level;
        t->detectors[channel].release = t->sign * (float)release;
    }
    setup->out.type = WEIR_EVENT;
    setup->settle = 1; /* so that the first item after a cut can be a rise */
    return true;
}

/* Whether a rise at `sample` is an event. */
static bool fires(const threshold *t, detector *d, uint64_t sample)
{
    if (d->fired && sample - d->last_event < t->holdoff_items)
        return false;
    d->fired = true;
    d->last_event = sample;
    return true;
}

static size_t process(void *self, weir_batch *batch)
{
    threshold *t = self;
    const float *item = batch->in[0];
    const size_t channels = t->channels;
    const float sign = t->sign;
    detector *detectors = t->detectors;
    weir_event *events = batch->out;
    size_t count = 0;
    if (batch->count == 0)
        return 0;

    /* A signal that begins above the level has not risen. */
    for (size_t channel = 0; !t->started && channel < channels; channel++)
        detectors[channel].armed = !(sign * item[channel] > detectors[channel].level);
    t->started = true;

    for (uint64_t n = batch->first; n < batch->first + batch->count; n++, item += channels) {
        for (size_t channel = 0; channel < channels; channel++) {
            detector *d = &detectors[channel];
            float value = sign * item[channel];
            if (__builtin_expect(d->armed ? !(value > d->level) : !(value <= d->release), true))
                continue;
            d->armed = !d->armed;
            if (!d->armed && fires(t, d, n))
                events[count++] = (weir_event){ .sample = n,
                                                .time = weir_time_of(t->rate, n),
                                                .channel = (uint32_t)channel + 1,
                                                .value = item[channel] };
        }
    }

    item -= channels;
    for (size_t channel = 0; channel < channels; channel++)
        detectors[channel].latest = sign * item[channel];
    return count;
}

/* A hold-off runs on through an edit, and a level that moves past the signal is no crossing. */
static void adopt(void *self, void *previous)
{
    threshold *t = self;
    const threshold *old = previous;
    if (!old->started)
        return;
    t->started = true;
    for (size_t channel = 0; channel < t->channels; channel++) {
        detector *d = &t->detectors[channel];
        const detector *was = &old->detectors[channel];
        bool armed = was->armed || t->edge != old->edge;
        d->latest = was->latest * old->sign * t->sign;
        d->armed = d->latest <= d->release || (armed && !(d->latest > d->level));
        d->fired = was->fired;
        d->last_event = was->last_event;
    }
}

const weir_block_type weir_threshold_block = {
    .abi = WEIR_ABI,
    .name = "threshold",
    .doc = "Make an event at each item that crosses a level.",
    .size = sizeof(threshold),
    .params = params,
    .prepare = prepare,
    .process = process,
    .adopt = adopt,
};
