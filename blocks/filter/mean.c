/* The moving average. */
#include <sys/param.h>
#include <weir/block.h>

#include "blocks/kernels/boxcar.h"

enum {
    PIECE_FLOATS = 2048
}; /* so that the passes over a short window stay in the first cache */

typedef struct {
    int64_t length;
    size_t width, piece;
    const boxcar_kernels *kernels;
} mean;

static const weir_param params[] = {
    WEIR_INTEGER(mean, length, .flags = WEIR_REQUIRED, .min = 1, .max = WEIR_MAX_LENGTH,
                 .doc = "items to average"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    mean *m = self;
    size_t length = m->length;
    m->kernels = KERNELS(boxcar, setup->isa);
    m->width = weir_item_scalars(&setup->in[0]);
    m->piece = MAX(howmany(PIECE_FLOATS, m->width), length / 2);
    setup->history = length - 1;
    setup->scratch = boxcar_scratch(m->piece, length, m->width);
    setup->delay = (double)(length - 1) / 2 / weir_hertz(setup->in[0].rate);
    return true;
}

static size_t process(void *self, weir_batch *batch)
{
    const mean *m = self;
    const float *in = (const float *)batch->in[0] - (m->length - 1) * m->width;
    float *out = batch->out;
    for (size_t done = 0; done < batch->count; done += m->piece)
        m->kernels->average(out + done * m->width, in + done * m->width,
                            MIN(m->piece, batch->count - done), m->length, m->width,
                            batch->scratch);
    return batch->count;
}

const weir_block_type weir_mean_block = {
    .abi = WEIR_ABI,
    .name = "mean",
    .doc = "Average the latest `length` items; those before the first count as zeros.",
    .size = sizeof(mean),
    .params = params,
    .flags = WEIR_PURE,
    .prepare = prepare,
    .process = process,
};
