/* Passes the signal around each trigger, and leaves a gap between. */
#include <string.h>
#include <sys/param.h>
#include <weir/block.h>

typedef struct {
    double before, after;

    weir_rate rate;
    size_t item_size;
    uint64_t before_items, after_items;
    uint64_t opened, closes; /* the latest stretch that it passes, in samples */
} capture;

static const weir_param params[] = {
    WEIR_POINT(trigger, .flags = WEIR_OPTIONAL,
               .doc = "events, as from threshold; without it only fire triggers"),
    WEIR_NUMBER(capture, before, .max = 86400, .unit = "s",
                .doc = "signal kept before each trigger; the output is this much late"),
    WEIR_NUMBER(capture, after, .initial = 1, .flags = WEIR_POSITIVE, .max = 1e6, .unit = "s",
                .doc = "signal kept from each trigger on"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    capture *c = self;
    c->rate = setup->in[0].rate;
    c->item_size = weir_item_size(&setup->in[0]);
    c->before_items = setup->foresight = weir_sample_at(c->rate, c->before);
    c->after_items = weir_sample_at(c->rate, c->after);
    return true;
}

static void trigger(void *self, const weir_event *event, weir_batch *batch)
{
    capture *c = self;
    uint64_t sample = weir_sample_at(c->rate, event->time);
    if (batch->first > c->closes)
        c->opened = batch->first;
    c->closes = MAX(c->closes, sample + c->after_items);
    weir_add_mark(batch, sample, event->channel ? "trigger" : "fire", event->channel);

    uint64_t kept = sample - MIN(sample, c->opened);
    if (kept < c->before_items)
        weir_warn(
            batch,
            "the capture at %.10g s has %.10g s before it, not %.10g: it reaches back no further",
            event->time, weir_time_of(c->rate, kept), c->before);
}

static size_t process(void *self, weir_batch *batch)
{
    const capture *c = self;
    size_t count = MIN(batch->count, c->closes - MIN(c->closes, batch->first));
    memcpy(batch->out, batch->in[0], count * c->item_size);
    batch->omitted = batch->count - count;
    return count;
}

/* A capture that has begun runs to its end. */
static void adopt(void *self, void *previous)
{
    capture *c = self;
    const capture *old = previous;
    c->opened = old->opened;
    c->closes = old->closes;
}

const weir_block_type weir_capture_block = {
    .abi = WEIR_ABI,
    .name = "capture",
    .doc = "Pass the signal around each trigger. The rest is a gap, but no loss; overlaps merge.",
    .size = sizeof(capture),
    .params = params,
    .flags = WEIR_ANY_TYPE,
    .prepare = prepare,
    .process = process,
    .adopt = adopt,
    .trigger = trigger,
};
