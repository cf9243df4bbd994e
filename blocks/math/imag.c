/* The imaginary part of each value. */
#include "blocks/math/per_value.h"

static const weir_param params[] = { { 0 } };

static bool prepare(void *self, weir_setup *setup)
{
    return weir_per_value_prepare(self, setup, KERNELS(arithmetic, setup->isa)->imaginary,
                                  WEIR_CF32);
}

const weir_block_type weir_imag_block = {
    .abi = WEIR_ABI,
    .name = "imag",
    .doc = "Take the imaginary part.",
    .size = sizeof(weir_per_value),
    .params = params,
    .flags = WEIR_PURE | WEIR_IN_PLACE,
    .prepare = prepare,
    .process = weir_per_value_process,
};
