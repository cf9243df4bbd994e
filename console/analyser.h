/* The spectrum of a probe's items, made by the psd block in an engine of its own, so that the
 * engine being looked at does none of the work. */
#ifndef WEIR_CONSOLE_ANALYSER_H
#define WEIR_CONSOLE_ANALYSER_H

#include "console/probe.h"

typedef struct {
    weir_engine *engine;
    weir_port *in, *out;
    float *levels; /* dB of density, for each bin of the format of `out` */
} weir_analyser;

/* The probe's length is a multiple of `size`. Close the analyser even if this fails. */
bool weir_analyser_open(weir_analyser *analyser, const weir_probe *probe, size_t size,
                        weir_error *error);

/* Averages all the frames of a full probe into `levels`. */
bool weir_analyser_run(weir_analyser *analyser, const weir_probe *probe, weir_error *error);

void weir_analyser_close(weir_analyser *analyser);

#endif
