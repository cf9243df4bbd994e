/* A plugin: the Teager energy x[n-1]^2 - x[n] x[n-2], which makes spikes stand out from noise.
 * For a tone of amplitude A and w radians a sample it is the constant (A sin w)^2. */
#include <weir/export.h>

typedef struct {
    int64_t lag;
    size_t width; /* values in an item */
} teager;

static const weir_param params[] = {
    WEIR_INTEGER(teager, lag, .initial = 1, .min = 1, .max = 1000, .unit = "items",
                 .doc = "distance between the three items"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    teager *t = self;
    if (weir_is_complex(setup->in[0].type))
        return weir_refuse(setup, "expected real input, got %s", weir_type_name(setup->in[0].type));
    t->width = weir_item_scalars(&setup->in[0]);
    setup->history = 2 * (size_t)t->lag; /* the engine keeps these items just before each batch */
    setup->delay = weir_time_of(setup->in[0].rate, (uint64_t)t->lag);
    return true;
}

static size_t process(void *self, weir_batch *batch)
{
    const teager *t = self;
    const size_t step = (size_t)t->lag * t->width;
    const float *newest = batch->in[0], *middle = newest - step, *oldest = middle - step;
    float *out = batch->out;
    for (size_t i = 0; i < batch->count * t->width; i++)
        out[i] = middle[i] * middle[i] - newest[i] * oldest[i];
    return batch->count;
}

static const weir_block_type teager_block = {
    .abi = WEIR_ABI,
    .name = "teager",
    .doc = "Teager energy of each channel.",
    .size = sizeof(teager),
    .params = params,
    .flags = WEIR_PURE,
    .prepare = prepare,
    .process = process,
};

WEIR_PLUGIN(&teager_block);
