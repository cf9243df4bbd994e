/* A sink that keeps nothing. The engine counts what it is given. */
#include <weir/block.h>

static const weir_param params[] = { { 0 } };

static size_t process(void *self, weir_batch *batch)
{
    (void)self;
    (void)batch;
    return 0;
}

const weir_block_type weir_discard_block = {
    .abi = WEIR_ABI,
    .name = "discard",
    .doc = "Count items of any type, and keep none.",
    .params = params,
    .flags = WEIR_SINK | WEIR_PURE | WEIR_ANY_TYPE | WEIR_TAKES_EVENTS,
    .process = process,
};
