/* Starts a sink's next file at every multiple of so many seconds of signal time. */
#include "blocks/file/split.h"

#include <float.h>
#include <math.h>

void weir_split_prepare(weir_split *split, weir_setup *setup, double seconds,
                        const weir_file_steps *steps)
{
    *split = (weir_split){ steps, seconds, setup->in[0], .period = NAN };
    if (!isnan(seconds))
        setup->series = &split->series;
}

/* Rounding error is forgiven: 0.3 s begins the fourth period of 0.1 s. */
static double period_of(const weir_split *split, const weir_batch *batch, size_t item)
{
    double time = split->format.type == WEIR_EVENT
                      ? ((const weir_event *)batch->in[0])[item].time
                      : weir_time_of(split->format.rate, batch->first + item);
    return floor(time / split->seconds * (1 + 4 * DBL_EPSILON));
}

/* How many of the batch's items lie in the current period or before it. */
static size_t items_within(const weir_split *split, const weir_batch *batch)
{
    size_t low = 0, high = batch->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (period_of(split, batch, middle) <= split->period)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool next_file(weir_split *split, void *self, weir_batch *batch)
{
    const weir_file_steps *steps = split->steps;
    return (!steps->end || steps->end(self, batch)) && weir_next_files(&split->series, batch) &&
           (!steps->begin || steps->begin(self, batch));
}

size_t weir_split_process(weir_split *split, void *self, weir_batch *batch)
{
    if (isnan(split->seconds)) {
        split->steps->write(self, batch);
        return 0;
    }
    /* The engine knows a batch by its address, so the parts are shown in it, not in a copy. */
    const weir_batch whole = *batch;
    while (batch->count) {
        double period = period_of(split, batch, 0);
        if (period > split->period && !next_file(split, self, batch))
            break;
        split->period = fmax(period, split->period);
        size_t left = batch->count, part = batch->count = items_within(split, batch);
        if (!split->steps->write(self, batch))
            break;
        batch->in[0] = (const char *)batch->in[0] + part * weir_item_size(&split->format);
        batch->first += part;
        batch->count = left - part;
    }
    *batch = whole;
    return 0;
}
