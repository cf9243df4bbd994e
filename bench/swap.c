/* What replacing a block costs its own stream and a bystander; the twin of peers/gr_swap.cc.
 * usage: swap SECONDS WORKERS */
#include "bench/driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>

enum {
    SWAPS = 50,
    BURST = 1000,
    NS_PER_SAMPLE = 100,
    TAPS = 32,
    MODULUS = 1 << 24, /* every count below this is exact in a float */
    MOST_ARRIVALS = 1 << 22,
};

typedef struct {
    weir_port *in, *out;
    pthread_t pusher;
    int64_t sent, received, breaks;
    int expected;
    int64_t *arrivals;
    size_t arrival_count;
} lane;

static atomic_bool stopping;

/* Catches up after a stall and never drops, so every loss is the engine's. */
static void *push_counts(void *argument)
{
    lane *self = argument;
    float samples[BURST];
    for (const int64_t epoch = now_ns(); !stopping; self->sent += BURST) {
        sleep_until(epoch + self->sent * NS_PER_SAMPLE);
        for (int i = 0; i < BURST; i++)
            samples[i] = (float)((self->sent + i) % MODULUS);
        weir_push(self->in, samples, BURST);
    }
    weir_push_end(self->in);
    return NULL;
}

static void check_counts(void *user, const void *items, size_t count, uint64_t first_sample)
{
    (void)first_sample;
    lane *self = user;
    if (self->arrival_count < MOST_ARRIVALS)
        self->arrivals[self->arrival_count++] = now_ns();
    const float *samples = items;
    for (size_t i = 0; i < count; i++) {
        self->breaks += (int)samples[i] != self->expected;
        self->expected = ((int)samples[i] + 1) % MODULUS;
    }
    self->received += (int64_t)count;
}

/* The longest wait between two deliveries that overlaps the interval. */
static int64_t longest_gap(const lane *self, int64_t from, int64_t to)
{
    int64_t longest = 0;
    for (size_t i = 1; i < self->arrival_count; i++) {
        int64_t gap = self->arrivals[i] - self->arrivals[i - 1];
        if (self->arrivals[i] >= from && self->arrivals[i - 1] <= to && gap > longest)
            longest = gap;
    }
    return longest;
}

static void add_lane(lane *self, weir_engine *engine, const char *name)
{
    run_lua(engine,
            "local taps = { 1 } for i = 2, %d do taps[i] = 0 end "
            "stream('%s'):app_in{ rate = 1e9 / %d }:fir{ taps = taps }:app_out{}",
            TAPS, name, NS_PER_SAMPLE);
    char address[64];
    snprintf(address, sizeof address, "%s/app_in", name);
    self->in = open_port(engine, address);
    snprintf(address, sizeof address, "%s/app_out", name);
    self->out = open_port(engine, address);
    self->arrivals = calloc(MOST_ARRIVALS, sizeof *self->arrivals);
    require(self->arrivals && weir_listen(self->out, check_counts, self), "cannot listen");
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: swap SECONDS WORKERS");
    const int64_t interval = atof(argv[1]) * 1e9 / SWAPS;
    weir_engine *engine = open_engine(argv[2], 0);
    lane lanes[2] = { 0 };
    add_lane(&lanes[0], engine, "swapped");
    add_lane(&lanes[1], engine, "untouched");
    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    MUST(weir_start(engine, &error));
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < 2; i++)
        require(!pthread_create(&lanes[i].pusher, NULL, push_counts, &lanes[i]), "no thread");

    const double identity[TAPS] = { 1 };
    const weir_setting settings[] = { { "taps", weir_numbers(identity, TAPS) }, { 0 } };
    int64_t began[SWAPS], took[SWAPS], stall[SWAPS], quiet[SWAPS];
    for (int i = 0; i < SWAPS; i++) {
        sleep_until(now_ns() + interval);
        began[i] = now_ns();
        land(engine, &(weir_operation){ WEIR_REPLACE, "swapped/fir", "fir", settings });
        took[i] = now_ns() - began[i];
    }
    sleep_until(now_ns() + interval);
    stopping = true;
    for (int i = 0; i < 2; i++)
        pthread_join(lanes[i].pusher, NULL);
    require(weir_wait(engine, 30), "the graph did not drain");
    weir_close(engine);

    for (int i = 0; i < SWAPS; i++) {
        const int64_t halfway = began[i] - interval / 2;
        stall[i] = longest_gap(&lanes[1], began[i], began[i] + took[i]);
        quiet[i] = longest_gap(&lanes[1], halfway, halfway + took[i]);
    }
    printf("{");
    print_percentiles("stall_", stall, SWAPS);
    print_percentiles("quiet_", quiet, SWAPS);
    print_percentiles("call_", took, SWAPS);
    for (int i = 0; i < 2; i++) {
        const char *name = i ? "untouched" : "swapped";
        printf("\"%s_lost\":%lld,\"%s_breaks\":%lld,", name,
               (long long)(lanes[i].sent - lanes[i].received), name, (long long)lanes[i].breaks);
        weir_port_close(lanes[i].in);
        weir_port_close(lanes[i].out);
        free(lanes[i].arrivals);
    }
    print_usage(wall_start, cpu_start);
}
