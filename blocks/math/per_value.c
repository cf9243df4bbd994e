/* Applies a real function to each value. */
#include "blocks/math/per_value.h"

bool weir_per_value_prepare(weir_per_value *self, weir_setup *setup, value_kernel *kernel,
                            weir_type takes)
{
    setup->in[0].type = takes;
    setup->out.type = WEIR_F32;
    *self = (weir_per_value){ kernel, weir_item_scalars(&setup->out) };
    return true;
}

size_t weir_per_value_process(void *self, weir_batch *batch)
{
    const weir_per_value *p = self;
    p->kernel(batch->out, batch->in[0], batch->count * p->values);
    return batch->count;
}
