/* Push-to-listener delay of an urgent stream; the twin of peers/gr_latency.cc.
 * usage: latency SECONDS WORKERS BULK_STREAMS normal|fifo asleep|spin|host
 * The policy is the pushing thread's alone. */
#include "bench/driver.h"

#include <sys/prctl.h>

enum {
    BURST = 64,
    PERIOD_NS = 1000000,
    WARMUP_BURSTS = 100,
};

typedef struct {
    int64_t *arrived; /* indexed by burst */
    size_t next;
} timeline;

static void arrive(void *user, const void *items, size_t count, uint64_t first_sample)
{
    (void)items;
    timeline *times = user;
    const int64_t now = now_ns();
    while (times->next < (first_sample + count) / BURST)
        times->arrived[times->next++] = now;
}

static void build(weir_engine *engine, int bulk_streams, const char *mode)
{
    run_lua(engine,
            "local signal = stream('urgent', { priority = 9, %s }):app_in{ rate = %d * 1e9 / %d } "
            "for _ = 1, 5 do signal = signal:gain{ factor = 0.999 } end "
            "signal:app_out{} "
            "for i = 1, %d do "
            "  stream('bulk' .. i):siggen{ wave = 'noise', rate = 2.4e6, period = 4096 }"
            "    :fir{ lowpass = 480e3, length = 256 }:discard{} "
            "end",
            strcmp(mode, "host") == 0 ? "pool = 'host'" : "", BURST, PERIOD_NS, bulk_streams);
    if (strcmp(mode, "spin") == 0)
        MUST(weir_set(engine, "engine.spin", weir_number(2e-9 * PERIOD_NS), &error));
}

static void print_delays(const char *prefix, int64_t *from, const int64_t *to, size_t bursts)
{
    for (size_t i = 0; i < bursts; i++)
        from[i] = to[i] - from[i];
    print_percentiles(prefix, from + WARMUP_BURSTS, bursts - WARMUP_BURSTS);
}

int main(int argc, char **argv)
{
    require(argc == 6, "usage: latency SECONDS WORKERS BULK_STREAMS normal|fifo asleep|spin|host");
    const size_t bursts = WARMUP_BURSTS + 1 + (size_t)(atof(argv[1]) * 1e9 / PERIOD_NS);
    int64_t *due = calloc(3 * bursts, sizeof *due);
    require(due != NULL, "out of memory");
    int64_t *pushed = due + bursts;
    timeline times = { .arrived = pushed + bursts };

    weir_engine *engine = open_engine(argv[2], 0);
    build(engine, atoi(argv[3]), argv[5]);
    weir_port *in = open_port(engine, "urgent/app_in"), *out = open_port(engine, "urgent/app_out");
    require(weir_listen(out, arrive, &times), "cannot listen");
    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    MUST(weir_start(engine, &error));
    /* After the start, so that none of the engine's threads inherits these. */
    prctl(PR_SET_TIMERSLACK, 1);
    if (strcmp(argv[4], "fifo") == 0)
        use_fifo();

    for (size_t i = 0; i < bursts; i++) {
        due[i] = i ? due[i - 1] + PERIOD_NS : now_ns();
        sleep_until(due[i]);
        pushed[i] = now_ns();
        float samples[BURST];
        for (int j = 0; j < BURST; j++)
            samples[j] = 1;
        require(weir_push(in, samples, BURST) == BURST, "a burst was dropped");
    }
    sleep_until(now_ns() + PERIOD_NS);
    const double bulk = total(engine, "bulk*/discard.read") * 1e3 / (now_ns() - wall_start);
    finish(engine);
    weir_port_close(in);
    weir_port_close(out);
    require(times.next == bursts, "a burst never arrived");

    printf("{\"bulk_msps\":%.1f,", bulk);
    print_delays("", pushed, times.arrived, bursts);
    print_delays("due_", due, times.arrived, bursts);
    print_usage(wall_start, cpu_start);
    weir_close(engine);
    free(due);
}
