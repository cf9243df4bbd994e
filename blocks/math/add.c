/* Adds two signals, sample by sample. */
#include <weir/block.h>

#include "blocks/kernels/arithmetic.h"
#include "blocks/kernels/spread.h"

enum {
    PIECE = 4096 /* bytes of a single channel's copies that are made at a time */
};

typedef struct {
    const arithmetic_kernels *kernels;
    const spread_kernels *spreader;
    size_t channels, bins, value_size;
    int single;        /* the input whose one channel is added to all of the other's, or -1 */
    size_t piece_rows; /* those that fit in scratch */
} sum;

static const weir_param params[] = {
    WEIR_POINT(with, .flags = WEIR_REQUIRED, .doc = "the other signal"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    sum *s = self;
    weir_format *a = &setup->in[0], *b = &setup->in[1], *out = &setup->out;
    if (a->channels != b->channels && a->channels != 1 && b->channels != 1)
        return weir_refuse(setup, "with: expected 1 or %u channels, got %u", a->channels,
                           b->channels);
    if (a->bins != b->bins)
        return weir_refuse(setup, "with: expected %u bins in each item, got %u", a->bins, b->bins);

    if (a->type != b->type)
        a->type = b->type = out->type = WEIR_CF32;
    out->channels = a->channels > b->channels ? a->channels : b->channels;

    s->kernels = KERNELS(arithmetic, setup->isa);
    s->spreader = KERNELS(spread, setup->isa);
    s->channels = out->channels;
    s->bins = out->bins;
    s->value_size = weir_type_size(out->type);
    s->single = a->channels == b->channels ? -1 : b->channels == 1;
    if (s->single >= 0) {
        const size_t row = s->channels * s->value_size;
        s->piece_rows = (PIECE + row - 1) / row;
        setup->scratch = s->piece_rows * row + WEIR_OVERREAD;
    }
    return true;
}

static size_t process(void *self, weir_batch *batch)
{
    const sum *s = self;
    const size_t rows = batch->count * s->bins, row = s->channels * s->value_size / sizeof(float);
    float *out = batch->out;
    if (s->single < 0) {
        s->kernels->add(out, batch->in[0], batch->in[1], rows * row);
        return batch->count;
    }

    const char *single = batch->in[s->single];
    const float *many = batch->in[!s->single];
    for (size_t done = 0; done < rows; done += s->piece_rows) {
        size_t piece = rows - done < s->piece_rows ? rows - done : s->piece_rows;
        s->spreader->spread(batch->scratch, single + done * s->value_size, s->value_size, piece,
                            s->channels);
        s->kernels->add(out + done * row, many + done * row, batch->scratch, piece * row);
    }
    return batch->count;
}

const weir_block_type weir_add_block = {
    .abi = WEIR_ABI,
    .name = "add",
    .doc = "Add two signals of one rate. A single channel is added to each of the other's.",
    .size = sizeof(sum),
    .params = params,
    .flags = WEIR_PURE | WEIR_IN_PLACE,
    .prepare = prepare,
    .process = process,
};
