/* The real part of each value. */
#include "blocks/math/per_value.h"

static const weir_param params[] = { { 0 } };

static bool prepare(void *self, weir_setup *setup)
{
    return weir_per_value_prepare(self, setup, KERNELS(arithmetic, setup->isa)->real, WEIR_CF32);
}

const weir_block_type weir_real_block = {
    .abi = WEIR_ABI,
    .name = "real",
    .doc = "Take the real part.",
    .size = sizeof(weir_per_value),
    .params = params,
    .flags = WEIR_PURE | WEIR_IN_PLACE,
    .prepare = prepare,
    .process = weir_per_value_process,
};
