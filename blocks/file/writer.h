/* Bytes to a file, a pipe or a device. */
#ifndef BLOCKS_FILE_WRITER_H
#define BLOCKS_FILE_WRITER_H

#include <weir/block.h>

#define WEIR_FILE_SINK (WEIR_SINK | WEIR_BLOCKING | WEIR_WRITES_FILES | WEIR_ANY_TYPE)

#define WEIR_WRITER_PARAMS(state) \
    WEIR_TEXT(state, path, .flags = WEIR_REQUIRED, .doc = "file to write; - for standard output")

#define WEIR_TYPE_PARAM(state)                     \
    WEIR_TYPE(state, type, .flags = WEIR_OPTIONAL, \
              .doc = "type of the values in the file; the input's if absent")

typedef struct {
    const char *name; /* for messages */
    int descriptor;   /* valid from start() to drain() */
} weir_writer;

/* [control] Asks the engine for `path`. */
bool weir_writer_open(weir_writer *writer, weir_setup *setup, const char *path);

/* [control] Has the input converted to `type`, unless that is WEIR_NO_TYPE. */
bool weir_writer_convert(weir_setup *setup, weir_type type);

/* [I/O thread] Writes every byte, or fails the block. */
bool weir_writer_write(const weir_writer *writer, weir_batch *batch, const void *bytes,
                       size_t size);
bool weir_writer_write_at(const weir_writer *writer, weir_batch *batch, const void *bytes,
                          size_t size, uint64_t offset);

/* [I/O thread] Fails the block, giving errno as the cause, and returns false. */
bool weir_writer_fail(const weir_writer *writer, weir_batch *batch);

#endif
