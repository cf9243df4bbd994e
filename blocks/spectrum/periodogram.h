/* Power spectra of frames of interleaved channels, added to running sums. */
#ifndef BLOCKS_SPECTRUM_PERIODOGRAM_H
#define BLOCKS_SPECTRUM_PERIODOGRAM_H

#include "blocks/filter/window.h"
#include "blocks/kernels/power_spectrum.h"
#include "blocks/spectrum/fft.h"

typedef struct {
    weir_frame_plan plan;
    const power_spectrum_kernels *kernels; /* NULL for a size that needs `fft` */
    weir_fft fft;
    size_t channels, bins;
    uint32_t *places; /* of each bin, among a channel's sums */
} weir_periodogram;

/* [control] Frames are as long as the window. Describes the output's bins and declares scratch. */
bool weir_periodogram_prepare(weir_periodogram *, const weir_window *, weir_setup *);

/* [rt] `sums` has a frame's length of floats for each channel, in an order of its own. */
void weir_periodogram_add(const weir_periodogram *, float *sums, const float *frame, void *scratch);

/* [rt] Writes the mean of `frames` frames as one item, in power per hertz. */
void weir_periodogram_mean(const weir_periodogram *, float *item, const float *sums, size_t frames);

/* [control] */
void weir_periodogram_release(weir_periodogram *);

#endif
