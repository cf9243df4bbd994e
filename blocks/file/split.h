/* Starts a sink's next file at every multiple of so many seconds of signal time. */
#ifndef BLOCKS_FILE_SPLIT_H
#define BLOCKS_FILE_SPLIT_H

#include <weir/block.h>

#define WEIR_SPLIT_PARAM(state)                                                             \
    WEIR_NUMBER(state, split, .flags = WEIR_OPTIONAL, .min = 1e-3, .max = 1e9, .unit = "s", \
                .doc = "start a new file this often; they are named NAME-000000.EXT and so on")

/* Each returns false if it has failed the block. Only `write` is mandatory. */
typedef struct {
    bool (*begin)(void *self, weir_batch *batch);
    bool (*write)(void *self, weir_batch *batch);
    bool (*end)(void *self, weir_batch *batch);
} weir_file_steps;

typedef struct {
    const weir_file_steps *steps;
    double seconds; /* NAN for one file */
    weir_format format;
    weir_series series;
    double period; /* the multiple that began the current file; NAN before the first item */
} weir_split;

/* [control] Comes when the input's type is settled, and before any file is asked for. */
void weir_split_prepare(weir_split *split, weir_setup *setup, double seconds,
                        const weir_file_steps *steps);

/* [I/O thread] A sink's process(). The sink itself begins the first file and ends the last. */
size_t weir_split_process(weir_split *split, void *self, weir_batch *batch);

#endif
