/* FIR filtering by overlap-save.
 *
 * Frames are anchored at multiples of `hop` samples. A filter too long for one transform is cut
 * into sections, whose spectra are added before the one inverse transform. */
#ifndef BLOCKS_FILTER_OVERLAP_H
#define BLOCKS_FILTER_OVERLAP_H

#include <weir/block.h>

#include "blocks/kernels/circular.h"

typedef struct {
    const circular_kernels *kernels;
    circular_plan plan;
    const float *responses; /* a spectrum for each section */
    size_t length, sections, section_length;
    size_t hop, width, decimate;
    /* A real signal puts two successive frames in the two parts of one transform. Two channels
     * would do as well, but a loud one's rounding error would swamp a quiet one. */
    bool real;
} weir_overlap;

/* [control] Picks the cheapest frames that fit the latency budget, for items like `setup->out`
 * and the decimation in `setup`. False if the direct method is as good. */
bool weir_overlap_choose(weir_overlap *filter, const weir_setup *setup, size_t length);

/* [control] Transforms the taps, and declares the history, chunk and scratch. */
bool weir_overlap_prepare(weir_overlap *filter, weir_setup *setup, const double *taps);

/* [rt] Writes the batch's outputs. */
void weir_overlap_run(const weir_overlap *filter, const weir_batch *batch);

#endif
