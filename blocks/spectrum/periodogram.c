/* Takes each channel of a frame to its power spectrum, and sums of those to SciPy's density. */
#include "blocks/spectrum/periodogram.h"

#include <math.h>
#include <string.h>

enum {
    LINE = 16
}; /* floats in a cache line */

static size_t parts_of(const weir_periodogram *p)
{
    return p->plan.is_complex ? 2 : 1;
}

/* Channels are gathered a cache line's worth at a time, so that each line is fetched once. */
static size_t group_of(const weir_periodogram *p)
{
    return p->channels < LINE / parts_of(p) ? p->channels : LINE / parts_of(p);
}

/* Floats from one gathered channel to the next: the extra line puts them in different cache sets.
 */
static size_t pitch_of(const weir_periodogram *p)
{
    return p->plan.size * parts_of(p) + LINE;
}

/* Floats of scratch that a transform needs; the gathered channels follow them. */
static size_t work_of(const weir_periodogram *p)
{
    return p->kernels ? 2 * p->plan.size : 4 * p->fft.room;
}

/* The density's scale goes into the window, so that sums made with two windows can be averaged. */
static void fill_window(float *values, const weir_window *window, double rate)
{
    double energy = 0;
    for (size_t i = 0; i < window->length; i++) {
        values[i] = (float)weir_window_at(window, i);
        energy += (double)values[i] * values[i];
    }
    double scale = 1 / sqrt(rate * energy);
    for (size_t i = 0; i < window->length; i++)
        values[i] = (float)(values[i] * scale);
}

static bool prepare_transform(weir_periodogram *p, weir_setup *setup)
{
    size_t size = p->plan.size;
    if (size < WEIR_SMALLEST_POWER_SPECTRUM || (size & (size - 1)))
        return weir_fft_prepare(&p->fft, size, setup);
    p->kernels = KERNELS(power_spectrum, setup->isa);
    p->plan.twiddles = weir_allocate(setup, 4 * size, sizeof(float));
    if (p->plan.twiddles)
        p->kernels->prepare(&p->plan);
    return p->plan.twiddles;
}

bool weir_periodogram_prepare(weir_periodogram *p, const weir_window *window, weir_setup *setup)
{
    const weir_format *in = &setup->in[0];
    if (in->bins > 1)
        return weir_refuse(setup,
                           "the input is already a spectrum; expected one value per channel");
    size_t size = window->length;
    bool is_complex = weir_is_complex(in->type);
    p->channels = in->channels;
    p->bins = is_complex ? size : size / 2 + 1;
    p->places = weir_allocate(setup, p->bins, sizeof *p->places);
    p->plan = (weir_frame_plan){ size, is_complex, weir_allocate(setup, size, sizeof(float)) };
    if (!p->places || !p->plan.window || !prepare_transform(p, setup))
        return false;
    fill_window(p->plan.window, window, weir_hertz(in->rate));

    size_t negative = is_complex ? size / 2 : 0; /* bins below 0 Hz */
    for (size_t bin = 0; bin < p->bins; bin++) {
        size_t frequency = (bin + size - negative) % size;
        p->places[bin] = (uint32_t)(p->kernels ? p->kernels->place_of(frequency, size) : frequency);
    }

    setup->out.type = WEIR_F32;
    setup->out.power = true;
    setup->out.bins = (uint32_t)p->bins;
    setup->out.bin_width = weir_hertz(in->rate) / (double)size;
    setup->out.first_bin = 0 - (double)negative * setup->out.bin_width;
    size_t gathered = p->channels > 1 ? group_of(p) * pitch_of(p) : 0;
    setup->scratch = (work_of(p) + gathered) * sizeof(float);
    return true;
}

static void add_by_library(const weir_periodogram *p, float *restrict sums,
                           const float *restrict frame, float *restrict work)
{
    const float *window = p->plan.window;
    float *spectrum = work + 2 * p->fft.room;
    if (p->plan.is_complex)
        for (size_t i = 0; i < p->plan.size; i++)
            work[2 * i] = frame[2 * i] * window[i], work[2 * i + 1] = frame[2 * i + 1] * window[i];
    else
        for (size_t i = 0; i < p->plan.size; i++)
            work[2 * i] = frame[i] * window[i], work[2 * i + 1] = 0;
    weir_fft_run(&p->fft, (float complex *)spectrum, (float complex *)work);
    for (size_t i = 0; i < p->bins; i++)
        sums[i] += spectrum[2 * i] * spectrum[2 * i] + spectrum[2 * i + 1] * spectrum[2 * i + 1];
}

static void add_channel(const weir_periodogram *p, float *sums, const float *frame, void *work)
{
    if (p->kernels)
        p->kernels->add(&p->plan, sums, frame, work);
    else
        add_by_library(p, sums, frame, work);
}

/* Inlined for each number of `parts` in a value, which makes the copy one move. */
static inline void gather(const weir_periodogram *p, const size_t parts, float *restrict to,
                          const float *restrict from, size_t channels)
{
    const size_t size = p->plan.size, pitch = pitch_of(p), stride = p->channels * parts;
    for (size_t first = 0; first < size; first += LINE) {
        size_t end = first + LINE < size ? first + LINE : size;
        for (size_t channel = 0; channel < channels; channel++)
#pragma GCC unroll 16
            for (size_t i = first; i < end; i++)
                memcpy(to + channel * pitch + i * parts, from + i * stride + channel * parts,
                       parts * sizeof(float));
    }
}

void weir_periodogram_add(const weir_periodogram *p, float *sums, const float *frame, void *scratch)
{
    if (p->channels == 1) {
        add_channel(p, sums, frame, scratch);
        return;
    }
    float *gathered = (float *)scratch + work_of(p);
    for (size_t first = 0; first < p->channels; first += group_of(p)) {
        size_t channels = p->channels - first < group_of(p) ? p->channels - first : group_of(p);
        if (p->plan.is_complex)
            gather(p, 2, gathered, frame + 2 * first, channels);
        else
            gather(p, 1, gathered, frame + first, channels);
        for (size_t channel = 0; channel < channels; channel++, sums += p->plan.size)
            add_channel(p, sums, gathered + channel * pitch_of(p), scratch);
    }
}

void weir_periodogram_mean(const weir_periodogram *p, float *item, const float *sums, size_t frames)
{
    const size_t channels = p->channels, bins = p->bins;
    const uint32_t *places = p->places;
    const float scale = (p->plan.is_complex ? 1.0F : 2.0F) / (float)frames;
    for (size_t channel = 0; channel < channels; channel++, item++, sums += p->plan.size) {
#pragma GCC unroll 4
        for (size_t bin = 0; bin < bins; bin++)
            item[bin * channels] = scale * sums[places[bin]];
        /* A one-sided spectrum holds each bin's mirror image, but these two have none. */
        if (!p->plan.is_complex)
            item[0] /= 2;
        if (!p->plan.is_complex && p->plan.size % 2 == 0)
            item[(bins - 1) * channels] /= 2;
    }
}

void weir_periodogram_release(weir_periodogram *p)
{
    weir_fft_release(&p->fft);
}
