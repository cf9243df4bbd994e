/* Window functions. */
#include "blocks/filter/window.h"

#include <float.h>
#include <math.h>

enum {
    MOST_COSINES = 5
};

const char *const weir_window_names[] = {
    "boxcar",  "hann",    "hamming",  "blackman", "blackmanharris",
    "nuttall", "flattop", "bartlett", "kaiser",   NULL,
};

static const double cosine_weights[][MOST_COSINES] = {
    [WEIR_WINDOW_BOXCAR] = { 1 },
    [WEIR_WINDOW_HANN] = { 0.5, 0.5 },
    [WEIR_WINDOW_HAMMING] = { 0.54, 0.46 },
    [WEIR_WINDOW_BLACKMAN] = { 0.42, 0.5, 0.08 },
    [WEIR_WINDOW_BLACKMANHARRIS] = { 0.35875, 0.48829, 0.14128, 0.01168 },
    [WEIR_WINDOW_NUTTALL] = { 0.3635819, 0.4891775, 0.1365995, 0.0106411 },
    [WEIR_WINDOW_FLATTOP] = { 0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368 },
};

/* The modified Bessel function of order zero. Its series has only positive terms. */
static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > sum * DBL_EPSILON; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

double weir_window_at(const weir_window *window, size_t index)
{
    if (window->length == 1)
        return 1;

    double span = (double)(window->periodic ? window->length : window->length - 1);
    double position = 2 * (double)index / span - 1; /* from -1 to 1 */
    if (window->kind == WEIR_WINDOW_BARTLETT)
        return 1 - fabs(position);
    if (window->kind == WEIR_WINDOW_KAISER)
        return bessel_i0(window->beta * sqrt(1 - position * position)) / bessel_i0(window->beta);

    const double *weights = cosine_weights[window->kind];
    double sum = weights[0];
    for (int k = 1; k < MOST_COSINES && weights[k] != 0; k++)
        sum += weights[k] * cos(M_PI * k * position);
    return sum;
}
