/* StarPU's cost per task, on 8 chains in which each task follows the one before it.
 * usage: starpu_tasks SECONDS TASK_US data|explicit|callback SCHEDULER WORKERS */
#include "bench.h"

#include <starpu.h>
#include <string.h>

enum {
    CHAINS = 8,
    LENGTH = 250
};

static long burn_steps;

static void burn_task(void *buffers[], void *unused)
{
    (void)buffers, (void)unused;
    burn(burn_steps);
}

static struct starpu_codelet plain = { .cpu_funcs = { burn_task } };
static struct starpu_codelet with_data = { .cpu_funcs = { burn_task },
                                           .nbuffers = 1,
                                           .modes = { STARPU_RW } };
static starpu_data_handle_t handles[CHAINS];

static struct starpu_task *make_task(struct starpu_codelet *codelet)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    return task;
}

static void submit(struct starpu_task *task)
{
    require(starpu_task_submit(task) == 0, "starpu_task_submit failed");
}

/* StarPU infers the order from each chain's read-write handle. */
static void submit_by_data(void)
{
    for (int i = 0; i < LENGTH * CHAINS; i++) {
        struct starpu_task *task = make_task(&with_data);
        task->handles[0] = handles[i % CHAINS];
        submit(task);
    }
}

/* Each task names its predecessor. */
static void submit_explicit(void)
{
    struct starpu_task *last[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        last[chain] = make_task(&plain);
    for (int i = CHAINS; i < LENGTH * CHAINS; i++) {
        struct starpu_task *task = make_task(&plain), **previous = &last[i % CHAINS];
        starpu_task_declare_deps_array(task, 1, previous);
        submit(*previous);
        *previous = task;
    }
    for (int chain = 0; chain < CHAINS; chain++)
        submit(last[chain]);
}

static void continue_chain(void *arg)
{
    intptr_t remaining = (intptr_t)arg - 1;
    struct starpu_task *task = make_task(&plain);
    task->callback_func = remaining ? continue_chain : NULL;
    task->callback_arg = (void *)remaining;
    submit(task);
}

/* Each task submits its successor when it ends, so no third thread competes for the cores. */
static void submit_by_callback(void)
{
    for (int chain = 0; chain < CHAINS; chain++)
        continue_chain((void *)LENGTH);
}

int main(int argc, char **argv)
{
    require(argc == 6,
            "usage: starpu_tasks SECONDS TASK_US data|explicit|callback SCHEDULER WORKERS");
    const double task_us = atof(argv[2]);
    void (*submit_round)(void) = strcmp(argv[3], "data") == 0       ? submit_by_data
                                 : strcmp(argv[3], "explicit") == 0 ? submit_explicit
                                                                    : submit_by_callback;
    burn_steps = burn_steps_for(task_us);

    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.sched_policy_name = argv[4];
    conf.ncpus = atoi(argv[5]);
    require(starpu_init(&conf) == 0, "starpu_init failed");
    for (int chain = 0; chain < CHAINS; chain++)
        starpu_void_data_register(&handles[chain]);

    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    long tasks = 0;
    do {
        submit_round();
        starpu_task_wait_for_all();
        tasks += CHAINS * LENGTH;
    } while (now_ns() - wall_start < atof(argv[1]) * 1e9);

    const double rate = tasks * 1e9 / (now_ns() - wall_start);
    printf("{\"value\":%.0f,\"efficiency\":%.3f,", rate, rate * task_us / 1e6 / 2);
    print_usage(wall_start, cpu_start);
    _Exit(0);
}
