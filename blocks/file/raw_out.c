/* Writes items as they lie in memory, with no header. */
#include "blocks/file/split.h"
#include "blocks/file/writer.h"

typedef struct {
    const char *path;
    weir_type type;
    double split;

    weir_split splitter;
    weir_writer writer;
    size_t item_size;
} raw_out;

static const weir_param params[] = {
    WEIR_WRITER_PARAMS(raw_out),
    WEIR_TYPE_PARAM(raw_out),
    WEIR_SPLIT_PARAM(raw_out),
    { 0 },
};

static bool write_items(void *self, weir_batch *batch)
{
    const raw_out *raw = self;
    return weir_writer_write(&raw->writer, batch, batch->in[0], batch->count * raw->item_size);
}

static bool prepare(void *self, weir_setup *setup)
{
    static const weir_file_steps steps = { .write = write_items };
    raw_out *raw = self;
    if (!weir_writer_convert(setup, raw->type))
        return false;
    raw->item_size = weir_item_size(&setup->in[0]);
    weir_split_prepare(&raw->splitter, setup, raw->split, &steps);
    return weir_writer_open(&raw->writer, setup, raw->path);
}

static size_t process(void *self, weir_batch *batch)
{
    return weir_split_process(&((raw_out *)self)->splitter, self, batch);
}

const weir_block_type weir_raw_out_block = {
    .abi = WEIR_ABI,
    .name = "raw_out",
    .doc = "Write interleaved values to a file with no header. A gap is written as silence.",
    .size = sizeof(raw_out),
    .params = params,
    .flags = WEIR_FILE_SINK | WEIR_FILLS_GAPS | WEIR_TAKES_EVENTS,
    .prepare = prepare,
    .process = process,
};
