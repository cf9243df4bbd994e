/* A known load: passes items on, and computes for a given time for each.
 *
 * The time is turned into a number of steps, so a worker that is interrupted still owes them. */
#include <math.h>
#include <string.h>
#include <time.h>

#include <weir/block.h>

enum {
    TRIALS = 8,
    TRIAL_STEPS = 1 << 13, /* about 10 us: long beside a clock's tick, and seldom interrupted */
};

typedef struct {
    double cost;
    double steps; /* for an item */
    size_t item_size;
} burn;

static const weir_param params[] = {
    WEIR_NUMBER(burn, cost, .flags = WEIR_REQUIRED, .max = 1, .unit = "s",
                .doc = "processor time for each item"),
    { 0 },
};

/* Each step waits for the last one's product, so its time depends on the core's clock and hardly
 * on caches, code alignment or a sibling thread. */
__attribute__((noinline)) static void compute(uint64_t steps)
{
    uint64_t value = 3;
    for (; steps; steps--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static double steps_per_second(void)
{
    double shortest = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        compute(TRIAL_STEPS);
        clock_gettime(CLOCK_MONOTONIC, &end);
        shortest = fmin(shortest, (double)(end.tv_sec - start.tv_sec) +
                                      1e-9 * (double)(end.tv_nsec - start.tv_nsec));
    }
    return TRIAL_STEPS / shortest;
}

static bool prepare(void *self, weir_setup *setup)
{
    burn *b = self;
    b->steps = b->cost * steps_per_second();
    b->item_size = weir_item_size(&setup->in[0]);
    return isfinite(b->steps) || weir_refuse(setup, "cost: the clock is too coarse to measure it");
}

static size_t process(void *self, weir_batch *batch)
{
    const burn *b = self;
    compute((uint64_t)(b->steps * (double)batch->count + 0.5));
    if (batch->out != batch->in[0])
        memcpy(batch->out, batch->in[0], batch->count * b->item_size);
    return batch->count;
}

const weir_block_type weir_burn_block = {
    .abi = WEIR_ABI,
    .name = "burn",
    .doc = "Pass items on unchanged, and compute for `cost` seconds for each: a known load.",
    .size = sizeof(burn),
    .params = params,
    .flags = WEIR_PURE | WEIR_IN_PLACE | WEIR_ANY_TYPE,
    .prepare = prepare,
    .process = process,
};
