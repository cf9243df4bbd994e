/* Writes items as they lie in memory, with no header. */
#include "blocks/file/writer.h"

typedef struct {
    const char *path;
    weir_type type;

    weir_writer writer;
    size_t item_size;
} raw_out;

static const weir_param params[] = {
    WEIR_WRITER_PARAMS(raw_out),
    WEIR_TYPE(raw_out, type, .flags = WEIR_OPTIONAL,
              .doc = "type of the values in the file; the input's if absent"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    raw_out *raw = self;
    weir_format *in = &setup->in[0];
    if (raw->type != WEIR_NO_TYPE) {
        if (in->type == WEIR_EVENT)
            return weir_refuse(setup, "type must be absent, because the input is events");
        if (weir_is_complex(in->type) && !weir_is_complex(raw->type))
            return weir_refuse(setup, "type must be complex, as the input is: try \"%s\"",
                               weir_type_name(raw->type + WEIR_COMPLEX));
        in->type = raw->type;
    }
    raw->item_size = weir_item_size(in);
    return weir_writer_open(&raw->writer, setup, raw->path);
}

static size_t process(void *self, weir_batch *batch)
{
    const raw_out *raw = self;
    weir_writer_write(&raw->writer, batch, batch->in[0], batch->count * raw->item_size);
    return 0;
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
