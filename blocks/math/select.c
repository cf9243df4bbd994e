/* Picks channels, in any order. Values keep their type, so the others are never converted. */
#include <string.h>
#include <weir/block.h>

#include "blocks/channels/lists.h"
#include "blocks/channels/strip.h"

/* Channels that are neighbours in both the input and the output. */
typedef struct {
    size_t from, size; /* bytes of an input row */
} run;

typedef struct {
    weir_list channels;
    run *runs;
    size_t run_count, in_row, out_row, bins;
} selection;

static const weir_param params[] = {
    WEIR_LIST(selection, channels, .flags = WEIR_REQUIRED | WEIR_WHOLE, .min = 1,
              .max = WEIR_MAX_CHANNELS, .doc = "channels to keep, in order; one may repeat"),
    { 0 },
};

static bool select_names(const selection *s, weir_setup *setup)
{
    const weir_format *in = &setup->in[0];
    const char **starts = weir_allocate(setup, in->channels, sizeof *starts);
    if (!starts)
        return false;
    starts[0] = in->names;
    for (size_t i = 1; i < in->channels; i++)
        starts[i] = strchr(starts[i - 1], 0) + 1;
    size_t size = 0;
    for (size_t i = 0; i < s->channels.count; i++)
        size += strlen(starts[(size_t)s->channels.values[i] - 1]) + 1;
    char *names = weir_allocate(setup, 1, size);
    setup->out.names = names;
    for (size_t i = 0; names && i < s->channels.count; i++)
        names = stpcpy(names, starts[(size_t)s->channels.values[i] - 1]) + 1;
    return names;
}

static bool prepare(void *self, weir_setup *setup)
{
    selection *s = self;
    const weir_format *in = &setup->in[0];
    const size_t size = weir_type_size(in->type);
    if (s->channels.count == 0 || s->channels.count > WEIR_MAX_CHANNELS)
        return weir_refuse(setup, "channels: expected 1 to %d of them, got %zu", WEIR_MAX_CHANNELS,
                           s->channels.count);
    s->runs = weir_allocate(setup, s->channels.count, sizeof *s->runs);
    if (!s->runs)
        return false;

    for (size_t i = 0; i < s->channels.count; i++) {
        const double channel = s->channels.values[i];
        if (!weir_channel_exists(setup, channel))
            return false;
        if (i == 0 || channel != s->channels.values[i - 1] + 1)
            s->runs[s->run_count++].from = ((size_t)channel - 1) * size;
        s->runs[s->run_count - 1].size += size;
    }
    setup->out.channels = (uint32_t)s->channels.count;
    s->in_row = in->channels * size;
    s->out_row = s->channels.count * size;
    s->bins = in->bins;
    return !in->names || select_names(s, setup);
}

static size_t process(void *self, weir_batch *batch)
{
    const selection *s = self;
    const size_t rows = batch->count * s->bins;
    char *out = batch->out;
    for (const run *r = s->runs; r < s->runs + s->run_count; out += r++->size)
        weir_copy_strip(out, s->out_row, (const char *)batch->in[0] + r->from, s->in_row, r->size,
                        rows);
    return batch->count;
}

const weir_block_type weir_select_block = {
    .abi = WEIR_ABI,
    .name = "select",
    .doc = "Keep some channels, in any order, with their type unchanged.",
    .size = sizeof(selection),
    .params = params,
    .flags = WEIR_PURE | WEIR_ANY_TYPE,
    .prepare = prepare,
    .process = process,
};
