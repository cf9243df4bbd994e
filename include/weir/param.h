/* Parameter tables. Checks, help, variables and the reference all come from them. */
#ifndef WEIR_PARAM_H
#define WEIR_PARAM_H

#include <weir/format.h>
#include <weir/value.h>

/* Each kind names the C type of its field, and what an absent optional parameter leaves there. */
typedef enum {
    WEIR_PARAM_NUMBER,  /* double; NAN */
    WEIR_PARAM_INTEGER, /* int64_t; 0 */
    WEIR_PARAM_BOOLEAN, /* bool; false */
    WEIR_PARAM_TEXT,    /* const char *; NULL */
    WEIR_PARAM_CHOICE,  /* int, an index into `choices`; -1 */
    WEIR_PARAM_TYPE,    /* weir_type; WEIR_NO_TYPE */
    WEIR_PARAM_LIST,    /* weir_list; empty. One number is a list of one */
    WEIR_PARAM_POINT,   /* no field: a further input, in the order of the table */
} weir_param_kind;

enum {
    WEIR_REQUIRED = 1 << 0,
    WEIR_OPTIONAL = 1 << 1,    /* may be absent. With neither flag, `initial` is the default */
    WEIR_POSITIVE = 1 << 2,    /* above zero */
    WEIR_WHOLE = 1 << 3,       /* a list of whole numbers */
    WEIR_PER_CHANNEL = 1 << 4, /* a list of one number, or of one for each input channel */
    WEIR_ONE_OF = 1 << 5,      /* exactly one parameter with this flag is given; setting another
                                  of them takes its place */
    WEIR_FIXED = 1 << 6,       /* cannot be set once the stream or block exists */
};

/* A table ends at a NULL name. Numbers are always finite. */
typedef struct {
    const char *name;
    weir_param_kind kind;
    size_t offset;
    unsigned flags;
    double initial;  /* also a choice's index, a weir_type, or a list's one number */
    double min, max; /* inclusive, for numbers and each number of a list; both 0 for no range */
    const char *const *choices; /* ends at NULL */
    const char *unit, *doc;
} weir_param;

#define WEIR_FIELD(kind_, state, field, ...)                                           \
    {                                                                                  \
        .name = #field, .kind = (kind_), .offset = offsetof(state, field), __VA_ARGS__ \
    }
#define WEIR_NUMBER(...) WEIR_FIELD(WEIR_PARAM_NUMBER, __VA_ARGS__)
#define WEIR_INTEGER(...) WEIR_FIELD(WEIR_PARAM_INTEGER, __VA_ARGS__)
#define WEIR_BOOLEAN(...) WEIR_FIELD(WEIR_PARAM_BOOLEAN, __VA_ARGS__)
#define WEIR_TEXT(...) WEIR_FIELD(WEIR_PARAM_TEXT, __VA_ARGS__)
#define WEIR_CHOICE(...) WEIR_FIELD(WEIR_PARAM_CHOICE, __VA_ARGS__)
#define WEIR_TYPE(...) WEIR_FIELD(WEIR_PARAM_TYPE, __VA_ARGS__)
#define WEIR_LIST(...) WEIR_FIELD(WEIR_PARAM_LIST, __VA_ARGS__)
#define WEIR_POINT(field, ...)                                \
    {                                                         \
        .name = #field, .kind = WEIR_PARAM_POINT, __VA_ARGS__ \
    }

/* [any] What the parameter is when nobody sets it; WEIR_VALUE_NONE if it has no default. */
WEIR_API weir_value weir_param_default(const weir_param *param);

/* [any] Writes what the parameter accepts, such as "a whole number from 1 to 9"; returns `text`. */
WEIR_API const char *weir_param_expects(const weir_param *param, char *text, size_t size);

#endif
