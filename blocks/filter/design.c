/* FIR design by the window method. */
#include "blocks/filter/design.h"

#include <math.h>
#include <stdlib.h>

/* The ideal low-pass at `time` samples from its centre. */
static double ideal(double cutoff, double time)
{
    return time == 0 ? 2 * cutoff : sin(2 * M_PI * cutoff * time) / (M_PI * time);
}

double *weir_firwin(weir_setup *setup, weir_passband band, const weir_window *window)
{
    size_t length = window->length;
    if ((band.stop || band.high == 0.5) && length % 2 == 0) {
        weir_refuse(setup, "length must be odd for a filter that passes half the rate, not %zu",
                    length);
        return NULL;
    }
    double *taps = malloc(length * sizeof *taps);
    if (!taps) {
        weir_refuse(setup, "no memory for %zu taps", length);
        return NULL;
    }

    double unity = band.stop || band.low == 0 ? 0
                   : band.high == 0.5         ? 0.5
                                              : (band.low + band.high) / 2;
    double gain = 0;
    for (size_t i = 0; 2 * i < length; i++) {
        double time = (double)i - (double)(length - 1) / 2;
        double tap = ideal(band.high, time) - ideal(band.low, time);
        tap = (band.stop ? (time == 0) - tap : tap) * weir_window_at(window, i);
        taps[i] = taps[length - 1 - i] = tap;
        gain += (time == 0 ? 1 : 2) * tap * cos(2 * M_PI * unity * time);
    }
    if (!isnormal(gain)) {
        weir_refuse(setup, "a length of %zu leaves nothing of this window", length);
        free(taps);
        return NULL;
    }
    for (size_t i = 0; i < length; i++)
        taps[i] /= gain;
    return taps;
}

bool weir_below_nyquist(weir_setup *setup, const char *name, double hertz, double rate)
{
    return hertz < rate / 2 ||
           weir_refuse(setup, "%s must be below the Nyquist frequency, %.10g Hz, not %.10g", name,
                       rate / 2, hertz);
}
