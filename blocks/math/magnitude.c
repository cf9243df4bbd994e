/* The absolute value, or its square. */
#include <weir/block.h>

#include "blocks/kernels/arithmetic.h"

typedef struct {
    bool squared;
    value_kernel *kernel;
    size_t values; /* in an item */
} magnitude;

static const weir_param params[] = {
    WEIR_BOOLEAN(magnitude, squared, .doc = "give the square, which is a power"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    magnitude *m = self;
    const arithmetic_kernels *kernels = KERNELS(arithmetic, setup->isa);
    m->kernel =
        (m->squared ? kernels->squared : kernels->magnitude)[weir_is_complex(setup->in[0].type)];
    setup->out.type = WEIR_F32;
    setup->out.power |= m->squared;
    m->values = weir_item_scalars(&setup->out);
    return true;
}

static size_t process(void *self, weir_batch *batch)
{
    const magnitude *m = self;
    m->kernel(batch->out, batch->in[0], batch->count * m->values);
    return batch->count;
}

const weir_block_type weir_magnitude_block = {
    .abi = WEIR_ABI,
    .name = "magnitude",
    .doc = "Take the absolute value, or its square.",
    .size = sizeof(magnitude),
    .params = params,
    .flags = WEIR_PURE | WEIR_IN_PLACE,
    .prepare = prepare,
    .process = process,
};
