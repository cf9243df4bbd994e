/* Takes each channel of a frame through Weir's own FFT, or the library's. */
#include "blocks/spectrum/transform.h"

#include <string.h>
#include <sys/param.h>

enum {
    LINE = 16
}; /* floats in a cache line */

static size_t parts_of(const weir_transform *t)
{
    return t->plan.is_complex ? 2 : 1;
}

/* Channels are gathered a cache line's worth at a time, so that each line is fetched once. */
static size_t group_of(const weir_transform *t)
{
    return t->channels < LINE / parts_of(t) ? t->channels : LINE / parts_of(t);
}

/* Floats from one gathered channel to the next: the extra line puts them in different cache sets.
 */
static size_t pitch_of(const weir_transform *t)
{
    return t->plan.size * parts_of(t) + LINE;
}

/* Floats from one channel's spectrum to the next. */
static size_t spectrum_pitch(const weir_transform *t)
{
    return 2 * (t->kernels ? t->plan.size : t->fft.room) + LINE;
}

/* Scratch holds the library's input, then the gathered channels, then their spectra. */
static size_t gathered_at(const weir_transform *t)
{
    return 2 * t->fft.room;
}

static size_t spectra_at(const weir_transform *t)
{
    return gathered_at(t) + (t->channels > 1 ? roundup(group_of(t) * pitch_of(t), LINE) : 0);
}

static bool choose_method(weir_transform *t, weir_setup *setup)
{
    size_t size = t->plan.size;
    if (size < WEIR_SMALLEST_FOURIER || (size & (size - 1)))
        return weir_fft_prepare(&t->fft, size, setup);
    t->kernels = KERNELS(fourier, setup->isa);
    t->plan.twiddles = weir_allocate(setup, 4 * size, sizeof(float));
    if (t->plan.twiddles)
        t->kernels->prepare(&t->plan);
    return t->plan.twiddles;
}

bool weir_transform_prepare(weir_transform *t, size_t size, bool power, weir_setup *setup)
{
    const weir_format *in = &setup->in[0];
    if (in->bins > 1)
        return weir_refuse(setup,
                           "the input is already a spectrum; expected one value per channel");
    bool is_complex = weir_is_complex(in->type);
    t->channels = in->channels;
    t->bins = is_complex ? size : size / 2 + 1;
    t->places = weir_allocate(setup, t->bins, sizeof *t->places);
    t->plan = (weir_frame_plan){ size, is_complex, weir_allocate(setup, size, sizeof(float)) };
    if (!t->places || !t->plan.window || !choose_method(t, setup))
        return false;

    size_t negative = is_complex ? size / 2 : 0; /* bins below 0 Hz */
    for (size_t bin = 0; bin < t->bins; bin++) {
        size_t frequency = (bin + size - negative) % size;
        t->places[bin] = (uint32_t)(t->kernels ? t->kernels->place_of(frequency, size) : frequency);
    }

    setup->out.type = power ? WEIR_F32 : WEIR_CF32;
    setup->out.power = power;
    setup->out.bins = (uint32_t)t->bins;
    setup->out.bin_width = weir_hertz(in->rate) / (double)size;
    setup->out.first_bin = 0 - (double)negative * setup->out.bin_width;
    setup->scratch =
        (spectra_at(t) + (power ? 1 : group_of(t)) * spectrum_pitch(t)) * sizeof(float);
    return true;
}

static void by_library(const weir_transform *t, float *spectrum, const float *restrict frame,
                       float *restrict work)
{
    const float *window = t->plan.window;
    if (t->plan.is_complex)
        for (size_t i = 0; i < t->plan.size; i++)
            work[2 * i] = frame[2 * i] * window[i], work[2 * i + 1] = frame[2 * i + 1] * window[i];
    else
        for (size_t i = 0; i < t->plan.size; i++)
            work[2 * i] = frame[i] * window[i], work[2 * i + 1] = 0;
    weir_fft_run(&t->fft, (float complex *)spectrum, (float complex *)work);
}

static void add_power(const weir_transform *t, float *restrict sums, const float *frame,
                      float *scratch)
{
    float *spectrum = scratch + spectra_at(t);
    if (t->kernels) {
        t->kernels->add(&t->plan, sums, frame, spectrum);
        return;
    }
    by_library(t, spectrum, frame, scratch);
    for (size_t i = 0; i < t->bins; i++)
        sums[i] += spectrum[2 * i] * spectrum[2 * i] + spectrum[2 * i + 1] * spectrum[2 * i + 1];
}

/* Inlined for each number of `parts` in a value, which makes the copy one move. */
static inline void gather(const weir_transform *t, const size_t parts, float *restrict to,
                          const float *restrict from, size_t channels)
{
    const size_t size = t->plan.size, pitch = pitch_of(t), stride = t->channels * parts;
    for (size_t first = 0; first < size; first += LINE) {
        size_t end = first + LINE < size ? first + LINE : size;
        for (size_t channel = 0; channel < channels; channel++)
#pragma GCC unroll 16
            for (size_t i = first; i < end; i++)
                memcpy(to + channel * pitch + i * parts, from + i * stride + channel * parts,
                       parts * sizeof(float));
    }
}

/* Gives the frames of `count` channels from `first`, pitch_of() apart. */
static const float *separate(const weir_transform *t, const float *frame, size_t first,
                             size_t count, float *scratch)
{
    if (t->channels == 1)
        return frame;
    float *gathered = scratch + gathered_at(t);
    if (t->plan.is_complex)
        gather(t, 2, gathered, frame + 2 * first, count);
    else
        gather(t, 1, gathered, frame + first, count);
    return gathered;
}

void weir_transform_add_power(const weir_transform *t, float *sums, const float *frame,
                              void *scratch)
{
    for (size_t first = 0; first < t->channels; first += group_of(t)) {
        const size_t count = MIN(t->channels - first, group_of(t));
        const float *frames = separate(t, frame, first, count, scratch);
        for (size_t i = 0; i < count; i++, sums += t->plan.size)
            add_power(t, sums, frames + i * pitch_of(t), scratch);
    }
}

/* Puts the bins of `count` channels in order. Inlined for the commonest counts. */
static inline void interleave(const weir_transform *t, float *restrict item,
                              const float *restrict spectra, const size_t count)
{
    const size_t bins = t->bins, row = 2 * t->channels, pitch = spectrum_pitch(t);
    const uint32_t *places = t->places;
#pragma GCC unroll 4
    for (size_t bin = 0; bin < bins; bin++)
        for (size_t i = 0; i < count; i++)
            memcpy(item + bin * row + 2 * i, spectra + i * pitch + 2 * (size_t)places[bin],
                   2 * sizeof(float));
}

void weir_transform_run(const weir_transform *t, float *item, const float *frame, void *scratch)
{
    float *spectra = (float *)scratch + spectra_at(t);
    for (size_t first = 0; first < t->channels; first += group_of(t)) {
        const size_t count = MIN(t->channels - first, group_of(t));
        const float *frames = separate(t, frame, first, count, scratch);
        for (size_t i = 0; i < count; i++) {
            float *spectrum = spectra + i * spectrum_pitch(t);
            if (t->kernels)
                t->kernels->transform(&t->plan, spectrum, frames + i * pitch_of(t));
            else
                by_library(t, spectrum, frames + i * pitch_of(t), scratch);
        }
        if (count == 1)
            interleave(t, item + 2 * first, spectra, 1);
        else if (count == 2)
            interleave(t, item + 2 * first, spectra, 2);
        else if (count == 8)
            interleave(t, item + 2 * first, spectra, 8);
        else
            interleave(t, item + 2 * first, spectra, count);
    }
}

void weir_transform_release(void *self)
{
    weir_fft_release(&((weir_transform *)self)->fft);
}
