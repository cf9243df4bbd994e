/* Designs of recursive filters, as second-order sections. Frequencies are fractions of the rate,
 * between 0 and 1/2. */
#ifndef BLOCKS_FEEDBACK_SECTIONS_H
#define BLOCKS_FEEDBACK_SECTIONS_H

#include "blocks/kernels/cascade.h"

/* [any] The response of scipy.signal.butter. Each writes at most `order` sections, the most damped
 * first, and returns how many. */
size_t weir_butterworth_edge(weir_section *sections, size_t order, double cutoff, bool highpass);
size_t weir_butterworth_band(weir_section *sections, size_t order, double low, double high,
                             bool stop);

/* [any] scipy.signal.iirnotch. The bandwidth, `center` / `q`, must be below 1/2. */
weir_section weir_notch(double center, double q);

#endif
