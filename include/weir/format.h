/* What flows between blocks: the type of an item, its rate, and marks. */
#ifndef WEIR_FORMAT_H
#define WEIR_FORMAT_H

#include <weir/base.h>

typedef enum {
    WEIR_NO_TYPE,
    WEIR_U8,
    WEIR_I8,
    WEIR_I16,
    WEIR_I32,
    WEIR_F32,
    WEIR_F64,
    WEIR_EVENT,
    WEIR_COMPLEX = 8, /* added to a real type: each value is a pair, real part first */
    WEIR_CU8 = WEIR_COMPLEX + WEIR_U8,
    WEIR_CI8,
    WEIR_CI16,
    WEIR_CI32,
    WEIR_CF32,
    WEIR_CF64,
} weir_type;

/* Items per second, as an exact fraction in lowest terms. */
typedef struct {
    uint64_t numerator, denominator;
} weir_rate;

/* An item is `bins` rows of `channels` values: the channel varies fastest. */
typedef struct {
    weir_type type;
    uint32_t channels; /* of events: the channels that they can name */
    uint32_t bins;     /* 1 except in spectra */
    bool power;        /* the values are powers, not amplitudes */
    weir_rate rate;    /* events have none: {0, 1} */
    double first_bin;  /* Hz, in spectra */
    double bin_width;  /* Hz; 0 unless this is a spectrum */
    /* NULL, or the channels' names, each ended by a NUL and perhaps empty. Valid only in prepare().
     * They pass through a block that keeps the number of channels, unless it sets this. */
    const char *names;
} weir_format;

/* An item of type WEIR_EVENT. Events are ordered by sample, then channel. */
typedef struct {
    uint64_t sample;
    double time;
    uint32_t channel; /* from 1 */
    float value;
} weir_event;

/* A note pinned to an instant. It reaches every block downstream once, no later than its item. */
typedef struct {
    double time;
    uint64_t sample; /* the receiver's first item at or after `time` */
    double value;
    char label[32];
} weir_mark;

static inline bool weir_is_complex(weir_type type)
{
    return type >= WEIR_COMPLEX;
}

/* The type of one part of a value. */
static inline weir_type weir_real_type(weir_type type)
{
    return (weir_type)(type % WEIR_COMPLEX);
}

/* Bytes in one value; a complex value counts both parts. */
static inline size_t weir_type_size(weir_type type)
{
    static const unsigned char sizes[] = { 0, 1, 1, 2, 4, 4, 8, sizeof(weir_event) };
    return (size_t)sizes[weir_real_type(type)] * (weir_is_complex(type) ? 2 : 1);
}

/* Real numbers in one item. */
static inline size_t weir_item_scalars(const weir_format *format)
{
    return (size_t)format->channels * format->bins * (weir_is_complex(format->type) ? 2 : 1);
}

static inline size_t weir_item_size(const weir_format *format)
{
    size_t values = format->type == WEIR_EVENT ? 1 : (size_t)format->channels * format->bins;
    return values * weir_type_size(format->type);
}

static inline double weir_hertz(weir_rate rate)
{
    return (double)rate.numerator / (double)rate.denominator;
}

/* The signal time of a sample. */
static inline double weir_time_of(weir_rate rate, uint64_t sample)
{
    return (double)((long double)sample * rate.denominator / rate.numerator);
}

/* [any] The first sample at or after `time`. Rounding error in `time` is forgiven. */
WEIR_API uint64_t weir_sample_at(weir_rate rate, double time);

/* [any] The simplest fraction that equals `hertz` to the precision of a double, or failing that
 * the closest with neither term above `largest`. */
WEIR_API weir_rate weir_rate_near(double hertz, uint64_t largest);

/* [any] "cf32" for WEIR_CF32, and back; WEIR_NO_TYPE for an unknown name. */
WEIR_API const char *weir_type_name(weir_type type);
WEIR_API weir_type weir_type_named(const char *name);

#endif
