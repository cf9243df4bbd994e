/* Reads a SigMF recording, with its gaps as gaps and its annotations as marks. */
#include "blocks/sigmf/archive.h"
#include "blocks/sigmf/recording.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MARKS_PER_CALL = 4,
    LARGEST_METADATA = 1 << 28, /* bytes */
};

typedef struct {
    const char *path, *recording;
    bool loop, gaps;
    double rate;

    weir_recording metadata;
    weir_reader reader; /* `begin` moves on past each capture's header */
    uint64_t begin, items;
    weir_rate exact_rate;
    uint64_t item; /* the next in the file */
    size_t cue;    /* the next */
} sigmf_in;

static const weir_param params[] = {
    WEIR_TEXT(sigmf_in, path, .flags = WEIR_REQUIRED,
              .doc = "a recording, with or without .sigmf-meta, or a .sigmf archive"),
    WEIR_TEXT(sigmf_in, recording, .flags = WEIR_OPTIONAL,
              .doc = "which to read, in an archive that holds several"),
    WEIR_BOOLEAN(sigmf_in, loop, .doc = "start again at the end of the recording"),
    WEIR_BOOLEAN(sigmf_in, gaps, .initial = true,
                 .doc = "keep the recording's gaps; if false, its captures are joined"),
    WEIR_NUMBER(sigmf_in, rate, .flags = WEIR_OPTIONAL, .min = 1e-6, .max = 1e12, .unit = "Hz",
                .doc = "items per second, in place of what the recording says"),
    { 0 },
};

static bool open_regular(weir_reader *reader, weir_setup *setup, const char *path)
{
    return path && weir_reader_open(reader, setup, path, false) &&
           (reader->seekable || weir_refuse(setup, "%s is not a regular file", path));
}

static bool read_metadata(sigmf_in *sigmf, const weir_reader *file, weir_extent extent,
                          weir_setup *setup)
{
    if (extent.size > LARGEST_METADATA)
        return weir_refuse(setup, "%s has more than 256 MiB of metadata", file->name);
    char *text = malloc(extent.size + 1);
    if (!text)
        return weir_refuse(setup, "out of memory");
    bool good = weir_reader_peek(file, text, extent.size, extent.offset)
                    ? weir_recording_parse(&sigmf->metadata, file->name, text, extent.size,
                                           sigmf->gaps, setup)
                    : weir_refuse(setup, "%s is cut short inside its metadata", file->name);
    free(text);
    return good;
}

static bool open_archive(sigmf_in *sigmf, const char *path, weir_extent *data, weir_setup *setup)
{
    weir_reader *file = &sigmf->reader;
    weir_extent meta;
    char stem[NAME_MAX + 1], same[NAME_MAX + 1];
    if (!open_regular(file, setup, path) ||
        !weir_archive_find(file, sigmf->recording, WEIR_SIGMF_META, &meta, stem, setup) ||
        !read_metadata(sigmf, file, meta, setup))
        return false;
    const char *dataset = sigmf->metadata.dataset;
    return weir_archive_find(file, dataset ? dataset : stem, dataset ? "" : WEIR_SIGMF_DATA, data,
                             same, setup);
}

static bool open_pair(sigmf_in *sigmf, const char *path, weir_extent *data, weir_setup *setup)
{
    weir_reader meta = { 0 };
    if (sigmf->recording)
        return weir_refuse(setup, "recording is for archives, and %s is not one", path);
    if (!open_regular(&meta, setup, path) ||
        !read_metadata(sigmf, &meta, (weir_extent){ 0, (uint64_t)meta.status.st_size }, setup))
        return false;
    const char *dataset = sigmf->metadata.dataset;
    char *beside = dataset ? weir_allocate(setup, 1, strlen(path) + strlen(dataset) + 1) : NULL;
    if (beside)
        stpcpy(mempcpy(beside, path, (size_t)(basename(path) - path)), dataset);
    if (!open_regular(&sigmf->reader, setup,
                      dataset ? beside : weir_sigmf_path(setup, path, WEIR_SIGMF_DATA)))
        return false;
    *data = (weir_extent){ 0, (uint64_t)sigmf->reader.status.st_size };
    return true;
}

static bool open_recording(sigmf_in *sigmf, weir_extent *data, weir_setup *setup)
{
    const char *meta = weir_sigmf_path(setup, sigmf->path, WEIR_SIGMF_META);
    const char *archive = meta ? weir_sigmf_path(setup, sigmf->path, WEIR_SIGMF_ARCHIVE) : NULL;
    if (!archive)
        return false;
    if (strcmp(archive, sigmf->path) == 0 || (access(meta, F_OK) && !access(archive, F_OK)))
        return open_archive(sigmf, archive, data, setup);
    if (access(meta, F_OK) && !access(sigmf->path, F_OK))
        return weir_refuse(setup, "%s is not a SigMF archive, and there is no %s", sigmf->path,
                           meta);
    return open_pair(sigmf, meta, data, setup);
}

/* Counts the items that are there, drops the cues past them, and returns the items in gaps. */
static uint64_t measure(sigmf_in *sigmf, size_t item_size)
{
    weir_recording *metadata = &sigmf->metadata;
    uint64_t end = MIN(sigmf->reader.end, (uint64_t)sigmf->reader.status.st_size);
    uint64_t bytes = end - MIN(end, sigmf->begin), lost = 0;
    size_t kept = 0;
    for (; kept < metadata->count && metadata->cues[kept].item < bytes / item_size; kept++) {
        const weir_cue *cue = &metadata->cues[kept];
        if (cue->kind == WEIR_CUE_HEADER)
            bytes -= MIN(cue->count, bytes - cue->item * item_size);
        if (cue->kind == WEIR_CUE_GAP)
            lost += cue->count;
    }
    metadata->count = kept;
    sigmf->items = bytes / item_size;
    return lost;
}

static bool prepare(void *self, weir_setup *setup)
{
    sigmf_in *sigmf = self;
    const weir_recording *metadata = &sigmf->metadata;
    weir_extent data = { 0 };
    if (!open_recording(sigmf, &data, setup))
        return false;
    double rate = isnan(sigmf->rate) ? metadata->rate : sigmf->rate;
    if (!(rate >= 1e-6 && rate <= 1e12))
        return weir_refuse(setup, "%s has no core:sample_rate from 1e-6 to 1e12 Hz: give rate",
                           sigmf->path);
    sigmf->exact_rate = weir_rate_near(rate, UINT64_C(1) << 40);
    setup->out.type = metadata->datatype.type;
    setup->out.channels = (uint32_t)metadata->channels;
    setup->out.rate = sigmf->exact_rate;

    sigmf->reader.begin = sigmf->begin = data.offset;
    sigmf->reader.end = data.offset + data.size - MIN(data.size, metadata->trailing_bytes);
    if (!weir_reader_frame(&sigmf->reader, setup, weir_item_size(&setup->out)))
        return false;
    uint64_t lost = measure(sigmf, sigmf->reader.item_size);
    setup->length = sigmf->loop ? 0 : sigmf->items + lost;
    return true;
}

static void start(void *self, weir_batch *batch)
{
    const sigmf_in *sigmf = self;
    if (sigmf->metadata.described > sigmf->items)
        weir_warn(batch, "%s is cut short: it holds %" PRIu64 " items, and describes %" PRIu64,
                  sigmf->reader.name, sigmf->items, sigmf->metadata.described);
    else if (sigmf->metadata.bad_time)
        weir_warn(batch,
                  "%s has a core:datetime that is not like 2021-06-18T23:17:51.16Z; it is "
                  "ignored",
                  sigmf->path);
}

/* Applies the cues at the next item, as far as one call can. Returns the items until the next. */
static uint64_t follow_cues(sigmf_in *sigmf, weir_batch *batch)
{
    weir_reader *reader = &sigmf->reader;
    for (unsigned marks = 0; sigmf->cue < sigmf->metadata.count; sigmf->cue++) {
        const weir_cue *cue = &sigmf->metadata.cues[sigmf->cue];
        if (cue->item > sigmf->item || marks == MARKS_PER_CALL || batch->lost)
            return cue->item - sigmf->item;
        if (cue->kind == WEIR_CUE_HEADER) {
            uint64_t skipped = MIN(cue->count, reader->end - reader->position);
            reader->begin += skipped;
            reader->position += skipped;
        } else if (cue->kind == WEIR_CUE_GAP) {
            batch->lost = cue->count;
        } else if (cue->kind == WEIR_CUE_TIME) {
            weir_add_mark(batch, batch->first, WEIR_EPOCH_MARK,
                          cue->value - weir_time_of(sigmf->exact_rate, batch->first));
        } else {
            weir_add_mark(batch, batch->first, cue->label, cue->value);
        }
        marks += cue->kind >= WEIR_CUE_TIME;
    }
    return UINT64_MAX;
}

static size_t process(void *self, weir_batch *batch)
{
    sigmf_in *sigmf = self;
    weir_reader *reader = &sigmf->reader;
    if (batch->outputs == 0)
        return 0;
    uint64_t until = follow_cues(sigmf, batch);
    size_t items = weir_reader_fill(reader, batch, batch->out, MIN(batch->outputs, until));
    weir_datatype_decode(&sigmf->metadata.datatype, batch->out, items * reader->item_size);
    sigmf->item += items;
    if (batch->ended && sigmf->loop && sigmf->item > 0) {
        batch->ended = false;
        reader->position = reader->begin = sigmf->begin;
        sigmf->item = sigmf->cue = 0;
    }
    return items;
}

static void adopt(void *self, void *previous)
{
    sigmf_in *sigmf = self;
    const sigmf_in *old = previous;
    if (sigmf->begin != old->begin)
        return;
    sigmf->reader.begin = old->reader.begin;
    if (!weir_reader_adopt(&sigmf->reader, &old->reader)) {
        sigmf->reader.begin = sigmf->begin;
        return;
    }
    /* The lists differ if `gaps` does, and the old one may have stopped among an item's cues. */
    sigmf->item = old->item;
    const weir_cue *cues = sigmf->metadata.cues, *done = old->metadata.cues;
    while (sigmf->cue < sigmf->metadata.count && cues[sigmf->cue].item < sigmf->item)
        sigmf->cue++;
    for (size_t i = 0; i < old->cue && sigmf->cue < sigmf->metadata.count; i++)
        sigmf->cue +=
            done[i].item == cues[sigmf->cue].item && done[i].kind == cues[sigmf->cue].kind;
}

const weir_block_type weir_sigmf_in_block = {
    .abi = WEIR_ABI,
    .name = "sigmf_in",
    .doc = "Read a SigMF recording or archive, with its gaps, and its annotations as marks.",
    .size = sizeof(sigmf_in),
    .params = params,
    .flags = WEIR_SOURCE | WEIR_BLOCKING,
    .prepare = prepare,
    .start = start,
    .process = process,
    .adopt = adopt,
};
