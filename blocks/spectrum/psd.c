/* Power spectral density by Welch's method: the mean periodogram of each run of frames. */
#include <math.h>
#include <string.h>

#include <weir/block.h>

#include "blocks/kernels/arithmetic.h"
#include "blocks/spectrum/periodogram.h"

/* A float sums this many frames accurately. Longer averages move such sums into doubles. */
enum {
    FLOAT_FRAMES = 256
};

typedef struct {
    int64_t size, average;
    double overlap, beta;
    int window;
    bool db;

    weir_periodogram periodogram;
    logarithm_kernel *logarithm;
    uint64_t hop;
    size_t sum_count, item_values;

    /* The unfinished average. */
    uint64_t output, frames;
    float *sums;
    double *totals; /* NULL unless `average` exceeds FLOAT_FRAMES */
} psd;

static const weir_param params[] = {
    WEIR_INTEGER(psd, size, .initial = 1024, .min = 2, .max = WEIR_MAX_LENGTH,
                 .doc = "items in a frame"),
    WEIR_WINDOW_PARAMS(psd, WEIR_WINDOW_HANN),
    WEIR_NUMBER(psd, overlap, .max = WEIR_MAX_LENGTH,
                .doc = "items that neighbouring frames share; below 1, a fraction of the size"),
    WEIR_INTEGER(psd, average, .initial = 1, .min = 1, .max = 1e9, .doc = "frames in one output"),
    WEIR_BOOLEAN(psd, db, .doc = "give 10 log10 of the density"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    psd *p = self;
    size_t size = (size_t)p->size;
    /* The slack keeps 0.29 of 100 from rounding down to 28. */
    double shared = p->overlap < 1 ? floor(p->overlap * (double)size + 1e-8) : p->overlap;
    if (shared >= (double)size || shared != floor(shared))
        return weir_refuse(
            setup,
            "overlap: expected a fraction below 1 or a whole number below the size, %zu, got %g",
            size, p->overlap);
    weir_window window = { (weir_window_kind)p->window, size, true, p->beta };
    if (!weir_periodogram_prepare(&p->periodogram, &window, setup))
        return false;

    p->logarithm = KERNELS(arithmetic, setup->isa)->logarithm[0];
    p->hop = size - (size_t)shared;
    p->sum_count = size * setup->out.channels;
    p->item_values = weir_item_scalars(&setup->out);
    setup->out.power = !p->db;
    setup->down = (uint64_t)p->average * p->hop;
    setup->history = size - 1;
    setup->lead = setup->down - p->hop + size - 1;

    p->sums = weir_allocate(setup, p->sum_count, sizeof *p->sums);
    if (p->average > FLOAT_FRAMES)
        p->totals = weir_allocate(setup, p->sum_count, sizeof *p->totals);
    return p->sums && (p->totals || p->average <= FLOAT_FRAMES);
}

static void clear(psd *p)
{
    memset(p->sums, 0, p->sum_count * sizeof *p->sums);
    if (p->totals)
        memset(p->totals, 0, p->sum_count * sizeof *p->totals);
    p->frames = 0;
}

static void add_frame(psd *p, uint64_t output, const float *frame, void *scratch)
{
    if (p->frames && p->output != output)
        clear(p);
    p->output = output;
    weir_periodogram_add(&p->periodogram, p->sums, frame, scratch);
    if (++p->frames % FLOAT_FRAMES || !p->totals)
        return;
    for (size_t i = 0; i < p->sum_count; i++)
        p->totals[i] += p->sums[i], p->sums[i] = 0;
}

static void finish(psd *p, float *item, weir_batch *batch)
{
    for (size_t i = 0; p->totals && i < p->sum_count; i++)
        p->sums[i] = (float)(p->totals[i] + p->sums[i]);
    weir_periodogram_mean(&p->periodogram, item, p->sums, p->frames);
    if (p->db)
        p->logarithm(item, item, 10, p->item_values);
    if (p->frames < (uint64_t)p->average)
        weir_add_mark(batch, p->output, "short average", (double)p->frames);
    clear(p);
}

static size_t process(void *self, weir_batch *batch)
{
    psd *p = self;
    const uint64_t size = (uint64_t)p->size, average = (uint64_t)p->average, hop = p->hop;
    const size_t scalars = p->periodogram.channels * (p->periodogram.plan.is_complex ? 2 : 1);
    size_t written = 0;

    /* Each frame whose last item is in the batch. */
    uint64_t frame = batch->first < size ? 0 : (batch->first - size) / hop + 1;
    for (; frame * hop + size <= batch->first + batch->count; frame++) {
        uint64_t start = frame * hop, output = frame / average;
        ptrdiff_t offset = (ptrdiff_t)(start - batch->first) * (ptrdiff_t)scalars;
        if (start >= batch->unbroken)
            add_frame(p, output, (const float *)batch->in[0] + offset, batch->scratch);

        /* Only leading outputs can be skipped, so one must go too if the next has no whole frame.
         * That takes a gap under heavily overlapping frames. */
        bool next_exists = start + average * hop >= batch->unbroken;
        if (frame % average == average - 1 && p->frames && p->output == output && next_exists)
            finish(p, (float *)batch->out + written++ * p->item_values, batch);
    }
    return written;
}

static size_t drain(void *self, weir_batch *batch)
{
    psd *p = self;
    if (p->frames == 0 || p->output != batch->first_output)
        return 0;
    finish(p, batch->out, batch);
    return 1;
}

static void adopt(void *self, void *previous)
{
    psd *p = self;
    const psd *old = previous;
    if (p->size != old->size || p->average != old->average)
        return;
    p->output = old->output;
    p->frames = old->frames;
    memcpy(p->sums, old->sums, p->sum_count * sizeof *p->sums);
    if (p->totals)
        memcpy(p->totals, old->totals, p->sum_count * sizeof *p->totals);
}

static void release(void *self)
{
    weir_periodogram_release(&((psd *)self)->periodogram);
}

const weir_block_type weir_psd_block = {
    .abi = WEIR_ABI,
    .name = "psd",
    .doc = "Estimate power spectral density by Welch's method.",
    .size = sizeof(psd),
    .params = params,
    .prepare = prepare,
    .process = process,
    .adopt = adopt,
    .drain = drain,
    .release = release,
};
