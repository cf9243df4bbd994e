/* The files of a recording that is being written, which open whenever the recorder is killed. */
#ifndef BLOCKS_SIGMF_STORE_H
#define BLOCKS_SIGMF_STORE_H

#include "blocks/file/writer.h"

#include <jansson.h>
#include <limits.h>
#include <time.h>

typedef enum {
    WEIR_CAPTURES,
    WEIR_ANNOTATIONS,
    WEIR_LISTS,
} weir_list_kind;

typedef struct {
    char *text; /* of the entries so far */
    size_t size, capacity;
    size_t offset, room; /* in the metadata on disk, where spaces follow the entries */
} weir_store_list;

typedef struct {
    weir_writer data, meta; /* in an archive, both are its one file */
    bool archive;
    char *global;
    weir_store_list lists[WEIR_LISTS];
    uint64_t data_size;
    size_t meta_size;

    /* Of an archive. */
    const char *stem;
    char member[NAME_MAX + 1];
    time_t modified;
    uint64_t meta_offset, data_offset;
    size_t data_header; /* its length */
    bool overflowed;    /* the metadata has outgrown its place before the samples */
} weir_store;

/* [control] Takes over the reference to `global`. */
bool weir_store_open(weir_store *store, weir_setup *setup, const char *path, json_t *global);
void weir_store_free(weir_store *store);

/* [I/O thread] These fail the block, and return false, on any trouble. begin() and end() are for
 * each file of a series. add() takes over the reference to `entry`, which may be NULL for lack of
 * memory. */
bool weir_store_begin(weir_store *store, weir_batch *batch, const weir_series *series,
                      time_t modified);
bool weir_store_add(weir_store *store, weir_batch *batch, weir_list_kind kind, json_t *entry);
bool weir_store_write(weir_store *store, weir_batch *batch, const void *bytes, size_t size);
bool weir_store_end(weir_store *store, weir_batch *batch);

#endif
