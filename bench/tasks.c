/* The cost of a batch: 8 streams in batches of one item, each of which computes for a given time.
 * The twin of peers/starpu_tasks.c.
 * usage: tasks SECONDS WORKERS TASK_US */
#include "bench/driver.h"

static long burn_steps;

static size_t process(void *self, weir_batch *batch)
{
    (void)self;
    require(batch->count == 1, "a batch held several items");
    burn(burn_steps);
    return 0;
}

static const weir_block_type task_block = {
    .abi = WEIR_ABI,
    .name = "task",
    .doc = "Compute for a fixed time.",
    .params = (const weir_param[]){ { 0 } },
    .flags = WEIR_SINK,
    .process = process,
};

int main(int argc, char **argv)
{
    require(argc == 4, "usage: tasks SECONDS WORKERS TASK_US");
    const double task_us = atof(argv[3]);
    burn_steps = burn_steps_for(task_us);
    weir_engine *engine = open_engine(argv[2], 1);
    MUST(weir_define(engine, &task_block, &error));
    run_lua(engine, "for i = 1, %d do stream('s' .. i):siggen{ wave = 'zero' }:task{} end", 8);

    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    MUST(weir_start(engine, &error));
    sleep_until(wall_start + (int64_t)(atof(argv[1]) * 1e9));
    finish(engine);
    const double seconds = (now_ns() - wall_start) / 1e9;
    const double useful = total(engine, "*/task.read") * task_us / 1e6;
    printf("{\"value\":%.0f,\"efficiency\":%.3f,", total(engine, "engine.batches") / seconds,
           useful / seconds / total(engine, "engine.workers"));
    print_usage(wall_start, cpu_start);
    weir_close(engine);
}
