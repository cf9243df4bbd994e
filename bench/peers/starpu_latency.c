/* Push-to-sink delay of a chain of top-priority StarPU tasks.
 * usage: starpu_latency SECONDS BULK_STREAMS BULK_CHUNK WORKERS normal|fifo
 * The last argument is the policy of the pushing thread. */
#include "bench.h"

#include <starpu.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <volk/volk.h>

enum {
    BURST = 64,
    STAGES = 5,
    PERIOD_NS = 1000000,
    WARMUP_BURSTS = 100,
    TAPS = 256
};

struct burst {
    float samples[BURST];
    int64_t due, pushed, arrived;
};

struct bulk_stream {
    float *in, *out;
};

static _Alignas(64) float taps[TAPS];
static int bulk_chunk;
static atomic_long bulk_samples;

static void scale(void *buffers[], void *arg)
{
    (void)buffers;
    struct burst *burst = arg;
    volk_32f_s32f_multiply_32f(burst->samples, burst->samples, 0.999f, BURST);
}

static void arrive(void *buffers[], void *arg)
{
    (void)buffers;
    ((struct burst *)arg)->arrived = now_ns();
}

/* One VOLK dot product per output, as in GNU Radio's fir_filter. */
static void filter(void *buffers[], void *arg)
{
    (void)buffers;
    struct bulk_stream *stream = arg;
    for (int i = 0; i < bulk_chunk; i++)
        volk_32f_x2_dot_prod_32f(stream->out + i, stream->in + i, taps, TAPS);
    bulk_samples += bulk_chunk;
}

static struct starpu_codelet scale_codelet = { .cpu_funcs = { scale } };
static struct starpu_codelet arrive_codelet = { .cpu_funcs = { arrive } };
static struct starpu_codelet filter_codelet = { .cpu_funcs = { filter } };

static struct starpu_task *make_task(struct starpu_codelet *codelet, void *arg, int priority)
{
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = arg;
    task->priority = priority;
    return task;
}

static void submit(struct starpu_task *task)
{
    require(starpu_task_submit(task) == 0, "starpu_task_submit failed");
}

static void continue_bulk(void *stream)
{
    struct starpu_task *task = make_task(&filter_codelet, stream, STARPU_MIN_PRIO);
    task->callback_func = continue_bulk;
    task->callback_arg = stream;
    submit(task);
}

/* Submits all of a burst's chain but its head, so that a push costs one submission. */
static struct starpu_task *prepare_chain(struct burst *burst)
{
    struct starpu_task *next = make_task(&arrive_codelet, burst, STARPU_MAX_PRIO);
    for (int i = 0; i < STAGES; i++) {
        struct starpu_task *task = make_task(&scale_codelet, burst, STARPU_MAX_PRIO);
        starpu_task_declare_deps_array(next, 1, &task);
        submit(next);
        next = task;
    }
    return next;
}

int main(int argc, char **argv)
{
    require(argc == 6, "usage: starpu_latency SECONDS BULK_STREAMS BULK_CHUNK WORKERS normal|fifo");
    const size_t measured = 1 + atof(argv[1]) * 1e9 / PERIOD_NS, total = WARMUP_BURSTS + measured;
    struct burst *bursts = calloc(total, sizeof *bursts);
    int64_t *delays = calloc(2 * measured, sizeof *delays);
    require(bursts && delays, "out of memory");
    bulk_chunk = atoi(argv[3]);
    for (int i = 0; i < TAPS; i++)
        taps[i] = 1.0f / TAPS;

    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.sched_policy_name = "prio";
    conf.ncpus = atoi(argv[4]);
    require(starpu_init(&conf) == 0, "starpu_init failed");
    prctl(PR_SET_TIMERSLACK, 1);
    if (strcmp(argv[5], "fifo") == 0)
        use_fifo();

    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    for (int i = 0; i < atoi(argv[2]); i++) {
        struct bulk_stream *stream = malloc(sizeof *stream);
        float *samples = calloc(2 * bulk_chunk + TAPS, sizeof *samples);
        require(stream && samples, "out of memory");
        *stream = (struct bulk_stream){ .out = samples, .in = samples + bulk_chunk };
        continue_bulk(stream);
    }
    for (size_t i = 0; i < total; i++) {
        struct burst *burst = &bursts[i];
        burst->due = wall_start + (i + 1) * PERIOD_NS;
        struct starpu_task *head = prepare_chain(burst);
        sleep_until(burst->due);
        burst->pushed = now_ns();
        for (int j = 0; j < BURST; j++)
            burst->samples[j] = 1;
        submit(head);
        /* Stay off the CPU while the chain runs: this thread shares a core with a worker. */
        sleep_until(burst->due + PERIOD_NS / 2);
    }
    sleep_until(now_ns() + 100 * PERIOD_NS);

    for (size_t i = 0; i < measured; i++) {
        const struct burst *burst = &bursts[WARMUP_BURSTS + i];
        require(burst->arrived != 0, "a burst never arrived");
        delays[i] = burst->arrived - burst->pushed;
        delays[measured + i] = burst->arrived - burst->due;
    }
    printf("{\"bulk_msps\":%.1f,", bulk_samples * 1e3 / (now_ns() - wall_start));
    print_percentiles("", delays, measured);
    print_percentiles("due_", delays + measured, measured);
    print_usage(wall_start, cpu_start);
    _Exit(0);
}
