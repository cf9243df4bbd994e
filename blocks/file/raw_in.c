/* Reads interleaved values from a file with no header. */
#include "blocks/file/reader.h"

typedef struct {
    const char *path;
    bool loop;
    weir_type type;
    int64_t channels;
    double rate;

    weir_reader reader;
} raw_in;

static const weir_param params[] = {
    WEIR_READER_PARAMS(raw_in),
    WEIR_TYPE(raw_in, type, .initial = WEIR_F32, .doc = "type of the values in the file"),
    WEIR_INTEGER(raw_in, channels, .initial = 1, .min = 1, .max = WEIR_MAX_CHANNELS,
                 .doc = "values in each item"),
    WEIR_NUMBER(raw_in, rate, .flags = WEIR_REQUIRED, .min = 1e-6, .max = 1e12, .unit = "Hz",
                .doc = "items per second"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    raw_in *raw = self;
    setup->out = (weir_format){
        .type = raw->type,
        .channels = (uint32_t)raw->channels,
        .bins = 1,
        .rate = weir_rate_near(raw->rate, UINT64_C(1) << 40),
    };
    return weir_reader_open(&raw->reader, setup, raw->path, raw->loop) &&
           weir_reader_frame(&raw->reader, setup, weir_item_size(&setup->out));
}

static size_t process(void *self, weir_batch *batch)
{
    raw_in *raw = self;
    return weir_reader_read(&raw->reader, batch);
}

static void adopt(void *self, void *previous)
{
    raw_in *raw = self, *old = previous;
    weir_reader_adopt(&raw->reader, &old->reader);
}

const weir_block_type weir_raw_in_block = {
    .abi = WEIR_ABI,
    .name = "raw_in",
    .doc = "Read interleaved values from a file with no header.",
    .size = sizeof(raw_in),
    .params = params,
    .flags = WEIR_SOURCE | WEIR_BLOCKING,
    .prepare = prepare,
    .process = process,
    .adopt = adopt,
};
