/* The rational resampler. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "blocks/filter/convolver.h"
#include "blocks/filter/design.h"
#include "blocks/filter/layout.h"
#include "blocks/time/ratio.h"

enum {
    CROSSINGS = 32
}; /* of zero by the default filter: its length, at the lower rate */

typedef struct {
    double rate, cutoff, beta;
    int64_t length;
    int window;

    uint64_t up, down;
    polyphase_kernel *kernel;
    polyphase_plan plan;
    weir_convolver decimator; /* when there is only one phase */
} resample;

static const weir_param params[] = {
    WEIR_NUMBER(resample, rate, .flags = WEIR_REQUIRED | WEIR_POSITIVE, .unit = "Hz",
                .doc = "of the output"),
    WEIR_INTEGER(resample, length, .flags = WEIR_OPTIONAL, .min = 1, .max = WEIR_MAX_LENGTH,
                 .doc = "taps per phase; if absent, 32 x max(1, down / up), rounded up"),
    WEIR_NUMBER(resample, cutoff, .flags = WEIR_OPTIONAL | WEIR_POSITIVE, .unit = "Hz",
                .doc = "of the low-pass; if absent, half the lower rate"),
    WEIR_WINDOW_PARAMS(resample, WEIR_WINDOW_KAISER),
    { 0 },
};

static bool lay_out(resample *r, weir_setup *setup, const double *taps, size_t length)
{
    if (r->up == 1)
        return weir_convolver_prepare(&r->decimator, setup, taps, length, r->down,
                                      WEIR_METHOD_DIRECT);
    setup->delay = (double)(length * r->up - 1) / 2 / (double)r->up / weir_hertz(setup->in[0].rate);
    r->kernel = weir_lay_out_polyphase(&r->plan, setup, taps, length);
    return r->kernel != NULL;
}

static bool prepare(void *self, weir_setup *setup)
{
    resample *r = self;
    if (!weir_change_rate(setup, r->rate))
        return false;
    r->up = setup->up;
    r->down = setup->down;
    if (r->up == r->down && isnan(r->cutoff))
        return lay_out(r, setup, &(double){ 1 }, 1);

    size_t larger = MAX(r->up, r->down);
    size_t length = r->length ? (size_t)r->length : howmany(CROSSINGS * larger, r->up);
    size_t total = length * r->up;
    if (total > WEIR_MAX_LENGTH)
        return weir_refuse(setup,
                           "this rate needs %zu phases of length %zu, and the limit is %d taps in "
                           "all: choose a simpler ratio or a shorter length",
                           (size_t)r->up, length, WEIR_MAX_LENGTH);

    double rate = weir_hertz(setup->in[0].rate);
    weir_passband band = { 0, 0.5 / (double)larger };
    if (!isnan(r->cutoff)) {
        if (!weir_below_nyquist(setup, "cutoff", r->cutoff, MAX(rate, r->rate)))
            return false;
        band.high = r->cutoff / rate / (double)r->up;
    }
    double *taps = weir_firwin(setup, band, &(weir_window){ r->window, total, .beta = r->beta });
    for (size_t i = 0; taps && i < total; i++)
        taps[i] *= (double)r->up;
    bool ready = taps && lay_out(r, setup, taps, length);
    free(taps);
    return ready;
}

static size_t process(void *self, weir_batch *batch)
{
    const resample *r = self;
    if (r->up == 1) {
        weir_convolver_run(&r->decimator, batch);
    } else if (batch->outputs) {
        uint64_t periods = batch->first_output / r->up, phase = batch->first_output % r->up;
        size_t newest = periods * r->down + phase * r->down / r->up - batch->first;
        const float *in = (const float *)batch->in[0] + (newest + 1) * r->plan.width;
        r->kernel(&r->plan, batch->out, in - r->plan.window, batch->first_output % r->plan.period,
                  batch->outputs);
    }
    return batch->outputs;
}

const weir_block_type weir_resample_block = {
    .abi = WEIR_ABI,
    .name = "resample",
    .doc = "Change the rate by up / down, in lowest terms. The output is the first "
           "ceil(items x up / down) items of scipy.signal.upfirdn(up x firwin(up x length, cutoff, "
           "window, fs = up x the input's rate), input, up, down). At the same rate and with no "
           "cutoff it is the input.",
    .size = sizeof(resample),
    .params = params,
    .flags = WEIR_PURE,
    .prepare = prepare,
    .process = process,
};
