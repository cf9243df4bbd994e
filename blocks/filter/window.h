/* Window functions, named and defined as in scipy.signal.get_window. */
#ifndef BLOCKS_FILTER_WINDOW_H
#define BLOCKS_FILTER_WINDOW_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    WEIR_WINDOW_BOXCAR,
    WEIR_WINDOW_HANN,
    WEIR_WINDOW_HAMMING,
    WEIR_WINDOW_BLACKMAN,
    WEIR_WINDOW_BLACKMANHARRIS,
    WEIR_WINDOW_NUTTALL,
    WEIR_WINDOW_FLATTOP,
    WEIR_WINDOW_BARTLETT,
    WEIR_WINDOW_KAISER,
} weir_window_kind;

/* The `choices` of a `window` parameter, in the order above. */
extern const char *const weir_window_names[];

/* The two parameters that name a window, for a block with `int window` and `double beta`. */
#define WEIR_WINDOW_PARAMS(state, kind)                                         \
    WEIR_CHOICE(state, window, .initial = (kind), .choices = weir_window_names, \
                .doc = "window function, as SciPy names it"),                   \
        WEIR_NUMBER(state, beta, .initial = 8.6, .max = 100, .doc = "shape of the kaiser window")

typedef struct {
    weir_window_kind kind;
    size_t length;
    bool periodic; /* for spectra; a filter's window is symmetric */
    double beta;   /* of a Kaiser window */
} weir_window;

/* [any] The window's value at `index`, which is below its length. */
double weir_window_at(const weir_window *window, size_t index);

#endif
