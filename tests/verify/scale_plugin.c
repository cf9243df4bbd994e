/* A plugin for tests. Definitions on the compiler's command line choose its factor and its faults.
 */
#include <stdio.h>
#include <stdlib.h>
#include <weir/export.h>

#ifndef FACTOR
#define FACTOR 2
#endif
#ifndef ABI
#define ABI WEIR_ABI
#endif
#ifndef NAME
#define NAME "scale"
#endif
#ifndef IN_PROCESS
#define IN_PROCESS
#endif

typedef struct {
    double bias;
    size_t scalars;
} scale;

void *volatile kept;
void missing_function(void);

static const weir_param optional[] = { WEIR_NUMBER(scale, bias, .doc = "added"), { 0 } };
static const weir_param required[] = {
    WEIR_NUMBER(scale, bias, .flags = WEIR_REQUIRED, .doc = "added"),
    { 0 },
};

static bool prepare(void *self, weir_setup *setup)
{
    ((scale *)self)->scalars = weir_item_scalars(&setup->in[0]);
    return !weir_is_complex(setup->in[0].type) ||
           weir_refuse(setup, "expected real input, got %s", weir_type_name(setup->in[0].type));
}

static size_t process(void *self, weir_batch *batch)
{
    const scale *s = self;
    IN_PROCESS;
    for (size_t i = 0; i < batch->count * s->scalars; i++)
        ((float *)batch->out)[i] = ((const float *)batch->in[0])[i] * FACTOR + (float)s->bias;
    return batch->count;
}

__attribute__((destructor)) static void say_unloaded(void)
{
    fprintf(stderr, "unloaded %d\n", FACTOR);
}

#define TYPE(name_, params_)                                                                      \
    {                                                                                             \
        .abi = ABI, .name = (name_), .doc = "Scale.", .size = sizeof(scale), .params = (params_), \
        .flags = WEIR_PURE, .prepare = prepare, .process = process                                \
    }

const weir_block_type scale_block = TYPE(NAME, optional), biased_block = TYPE("biased", required);

#ifndef NO_EXPORTS
WEIR_PLUGIN(&scale_block, &biased_block);
#endif
