/* Values of parameters and variables. */
#ifndef WEIR_VALUE_H
#define WEIR_VALUE_H

#include <weir/base.h>

typedef enum {
    WEIR_VALUE_NONE, /* absent; setting a parameter to it restores the default */
    WEIR_VALUE_BOOLEAN,
    WEIR_VALUE_NUMBER,
    WEIR_VALUE_COUNT, /* a counter: exact in `count`, rounded in `number` */
    WEIR_VALUE_TEXT,
    WEIR_VALUE_LIST,
} weir_value_kind;

typedef struct {
    const double *values;
    size_t count;
    size_t columns; /* of a table stored row by row; 0 for a plain list */
} weir_list;

/* A value borrows its text or list. Weir copies what it keeps. */
typedef struct {
    weir_value_kind kind;
    double number; /* 0 or 1 for a boolean */
    uint64_t count;
    const char *text;
    weir_list list;
} weir_value;

/* An array of settings ends at a NULL name. A NULL array is empty. */
typedef struct {
    const char *name;
    weir_value value;
} weir_setting;

static inline weir_value weir_number(double number)
{
    weir_value value = { WEIR_VALUE_NUMBER, number, 0, NULL, { NULL, 0, 0 } };
    return value;
}

static inline weir_value weir_boolean(bool truth)
{
    weir_value value = { WEIR_VALUE_BOOLEAN, truth ? 1.0 : 0.0, 0, NULL, { NULL, 0, 0 } };
    return value;
}

static inline weir_value weir_text(const char *text)
{
    weir_value value = { WEIR_VALUE_TEXT, 0, 0, text, { NULL, 0, 0 } };
    return value;
}

static inline weir_value weir_numbers(const double *values, size_t count)
{
    weir_value value = { WEIR_VALUE_LIST, 0, 0, NULL, { values, count, 0 } };
    return value;
}

/* [any] The value of the setting called `name`, or NULL. */
WEIR_API const weir_value *weir_setting_find(const weir_setting *settings, const char *name);

/* Finds the valid name nearest to a misspelt one. Set `wrong`, offer every candidate, then read
 * `best`, which stays NULL if none came close. */
typedef struct {
    const char *wrong, *best;
    size_t distance;
} weir_nearest;

/* [any] `candidate` is borrowed. */
WEIR_API void weir_nearest_offer(weir_nearest *nearest, const char *candidate);

#endif
