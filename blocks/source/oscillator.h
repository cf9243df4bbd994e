/* A periodic wave whose value is a function of the sample number, however large that grows. */
#ifndef BLOCKS_SOURCE_OSCILLATOR_H
#define BLOCKS_SOURCE_OSCILLATOR_H

#include <weir/block.h>

#include "blocks/kernels/wave.h"

enum {
    /* The phase is computed afresh at each multiple of this many samples; a table does the rest. */
    OSCILLATOR_SPAN = 512
};

/* An angle in units of 2^-128 turn, so that it wraps by itself. */
typedef unsigned __int128 weir_turns;

/* The phase at sample n is origin + n x step. */
typedef struct {
    weir_turns origin, step;
} weir_phase;

typedef struct {
    weir_phase phase;
    weir_turns step; /* as asked for: `phase` has another when it has just been adopted */
    const wave_kernels *kernels;
    edged_kernel *edged; /* NULL for a sinusoid */
    uint32_t *offsets;
    float *in_phase, *quadrature; /* a span that starts at phase 0, and a quarter turn later */
    size_t parts;
} weir_oscillator;

/* `parts` is 2 for a complex exponential, and 1 for a sine or an `edged` wave. The frequency is at
 * most half the rate of `setup->out`. */
bool weir_oscillator_prepare(weir_oscillator *self, weir_setup *setup, double frequency,
                             edged_kernel *edged, size_t parts);

/* Writes `count` values from sample `first` on, all within one span. */
void weir_oscillator_run(weir_oscillator *self, float *out, double amplitude, uint64_t first,
                         size_t count);

#endif
