/* The angle of each value. */
#include "blocks/math/per_value.h"

static const weir_param params[] = { { 0 } };

static bool prepare(void *self, weir_setup *setup)
{
    setup->out.power = false;
    return weir_per_value_prepare(self, setup, KERNELS(arithmetic, setup->isa)->phase, WEIR_CF32);
}

const weir_block_type weir_phase_block = {
    .abi = WEIR_ABI,
    .name = "phase",
    .doc = "Take the angle, in radians from -pi to pi; zero gives 0.",
    .size = sizeof(weir_per_value),
    .params = params,
    .flags = WEIR_PURE | WEIR_IN_PLACE,
    .prepare = prepare,
    .process = weir_per_value_process,
};
