/* A recording's metadata, checked, as a list of what happens at which item. */
#ifndef BLOCKS_SIGMF_RECORDING_H
#define BLOCKS_SIGMF_RECORDING_H

#include "blocks/sigmf/vocabulary.h"

/* In the order in which they apply at one item. */
typedef enum {
    WEIR_CUE_HEADER, /* `count` bytes that are not samples */
    WEIR_CUE_GAP,    /* of `count` items */
    WEIR_CUE_TIME,   /* `value` is the Unix time of the item */
    WEIR_CUE_MARK,
} weir_cue_kind;

typedef struct {
    uint64_t item; /* in the file, from 0 */
    weir_cue_kind kind;
    size_t order; /* in the metadata */
    uint64_t count;
    double value;
    char label[sizeof((weir_mark *)0)->label];
} weir_cue;

typedef struct {
    weir_datatype datatype;
    uint64_t channels;
    double rate;         /* NAN if absent */
    const char *dataset; /* the name of a data file that does not conform, or NULL */
    uint64_t trailing_bytes;
    uint64_t described; /* the items that captures and annotations speak of */
    bool bad_time;      /* a core:datetime was ignored */
    weir_cue *cues;
    size_t count;
} weir_recording;

/* [control] Reads `size` bytes of JSON. Without `gaps`, core:global_index is ignored. */
bool weir_recording_parse(weir_recording *recording, const char *name, const char *text,
                          size_t size, bool gaps, weir_setup *setup);

#endif
