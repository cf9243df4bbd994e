/* The source that feeds the block on trial, and the sink that catches its output. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "verify/trial.h"

/* Any stateless hash would do: this is a 64-bit multiply and fold, twice. */
static uint64_t hash(uint64_t seed, uint64_t index)
{
    uint64_t bits = index + (seed << 48) + 1;
    for (int round = 0; round < 2; round++) {
        bits *= 0x9e3779b97f4a7c15;
        bits ^= bits >> 32;
    }
    return bits;
}

size_t weir_split(const weir_run *run, uint64_t first, size_t room)
{
    if (!run->conditions.splits)
        return room;
    /* Every order of magnitude up to 2048 is as likely as any other. */
    const uint64_t bits = hash(run->conditions.splits, first);
    const size_t length = 1 + (bits >> 32) % ((size_t)1 << bits % 12);
    return length < room ? length : room;
}

typedef struct {
    int64_t seed;
    const weir_run *run;
    size_t scalars;
} feed;

static const weir_param feed_params[] = {
    WEIR_INTEGER(feed, seed, .doc = "chooses the signal"),
    { 0 },
};

static bool prepare_feed(void *self, weir_setup *setup)
{
    feed *f = self;
    f->run = setup->user;
    const weir_subject *subject = f->run->trial->subject;
    setup->out = (weir_format){
        .type = weir_is_complex(subject->input) ? WEIR_CF32 : WEIR_F32,
        .channels = subject->channels,
        .bins = subject->bins,
        .power = subject->bins > 1,
        .bin_width = subject->bins > 1 ? subject->rate : 0,
        .rate = weir_rate_near(subject->rate, (uint64_t)1 << 40),
    };
    f->scalars = weir_item_scalars(&setup->out);
    return true;
}

/* Noise within full scale, with the run's gap in it. */
static size_t process_feed(void *self, weir_batch *batch)
{
    const feed *f = self;
    const weir_conditions *c = &f->run->conditions;
    const uint64_t length = f->run->trial->length;
    uint64_t first = batch->first;
    if (first == c->gap_start && !c->silent_gap) {
        batch->lost = c->gap_end - c->gap_start;
        first = c->gap_end;
    }
    const uint64_t left = (first < c->gap_start ? c->gap_start : length) - first;
    const size_t count = weir_split(f->run, first, left < batch->outputs ? left : batch->outputs);

    float *out = batch->out;
    for (uint64_t sample = first; sample < first + count; sample++)
        for (size_t i = 0; i < f->scalars; i++) {
            const int32_t bits = (int32_t)hash((uint64_t)f->seed, sample * f->scalars + i);
            *out++ = sample >= c->gap_start && sample < c->gap_end ? 0 : (float)bits * 0x1p-31F;
        }
    batch->ended = first + count == length;
    return count;
}

weir_block_type weir_feed_type(weir_run *run)
{
    return (weir_block_type){
        .abi = WEIR_ABI,
        .name = "verify_feed",
        .doc = "Feed the block on trial.",
        .size = sizeof(feed),
        .params = feed_params,
        .flags = WEIR_SOURCE,
        .prepare = prepare_feed,
        .process = process_feed,
        .user = run,
    };
}

static bool prepare_catch(void *self, weir_setup *setup)
{
    weir_run *run = *(weir_run **)self = setup->user;
    const weir_setup *declared = &run->trial->declared;
    if (run->items || run->conditions.dry)
        return true;
    run->format = setup->in[0];
    const double length = (double)run->trial->length;
    const double most = run->format.type == WEIR_EVENT
                            ? length * run->trial->subject->channels
                            : ceil(length * (double)declared->up / (double)declared->down);
    run->capacity = (size_t)most + 1;
    run->items = calloc(run->capacity, weir_item_size(&run->format));
    run->present = calloc(run->capacity, sizeof *run->present);
    return (run->items && run->present) || weir_refuse(setup, "out of memory");
}

static size_t process_catch(void *self, weir_batch *batch)
{
    weir_run *run = *(weir_run **)self;
    const size_t size = weir_item_size(&run->format);
    const uint64_t first = run->format.type == WEIR_EVENT ? run->count : batch->first;
    if (first < run->count || first + batch->count > run->capacity)
        return weir_fail(batch, "the block gave more items than its geometry allows");
    memcpy(run->items + first * size, batch->in[0], batch->count * size);
    memset(run->present + first, true, batch->count);
    if (batch->count)
        run->count = first + batch->count;
    return 0;
}

weir_block_type weir_catch_type(weir_run *run)
{
    static const weir_param none[] = { { 0 } };
    return (weir_block_type){
        .abi = WEIR_ABI,
        .name = "verify_catch",
        .doc = "Keep the output of the block on trial.",
        .size = sizeof(weir_run *),
        .params = none,
        .flags = WEIR_SINK | WEIR_ANY_TYPE | WEIR_TAKES_EVENTS,
        .prepare = prepare_catch,
        .process = process_catch,
        .user = run,
    };
}
