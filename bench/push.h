/* The cost of a push, and of its round trip to a listener. push.c and push.cc each supply the calls
 * that are timed, and nothing else differs between them.
 * usage: push SECONDS WORKERS, where each of the twelve measurements takes a tenth of SECONDS */
#ifndef WEIR_BENCH_PUSH_H
#define WEIR_BENCH_PUSH_H

#include "bench/peers/bench.h"

#include <string.h>
#include <weir/engine.h>

enum {
    LONGEST_PUSH = 65536,
    MOST_TIMINGS = 200000,
    RUN = 64, /* short pushes that are timed together: one costs less than reading the clock */
};

static const char push_graph[] =
    "stream('workers'):app_in{ rate = 131072 }:app_out{} "
    "stream('host', { pool = 'host' }):app_in{ rate = 131072 }:app_out{}";

/* One of those streams. Its listener calls hear(). */
typedef struct {
    const char *name;
    void *port;
    uint64_t pushed;
    __attribute__((aligned(64))) uint64_t heard;
} lane;

static size_t push(void *port, const float *items, size_t count);

static inline void hear(lane *l, uint64_t first_sample, size_t count)
{
    __atomic_store_n(&l->heard, first_sample + count, __ATOMIC_RELEASE);
}

static inline weir_options push_options(int argc, char **argv)
{
    require(argc == 3, "usage: push SECONDS WORKERS");
    const weir_options options = { strcmp(argv[2], "all") == 0 ? WEIR_EVERY_CORE : atoi(argv[2]) };
    return options;
}

static inline void await_listener(const lane *l)
{
    for (unsigned spins = 1; __atomic_load_n(&l->heard, __ATOMIC_ACQUIRE) != l->pushed; spins++)
        if (spins % 65536 == 0)
            sched_yield();
}

/* The median nanoseconds until a push returns or, with `trip`, until the listener has had it. */
static inline double time_pushes(lane *l, size_t count, bool trip, double seconds)
{
    static float items[LONGEST_PUSH];
    static int64_t timings[MOST_TIMINGS];
    const size_t pushes = trip || count == LONGEST_PUSH ? 1 : RUN;
    const int64_t deadline = now_ns() + (int64_t)(seconds * 1e9);
    memset(items, 1, sizeof items); /* untouched pages would all be one page of zeros */
    size_t taken = 0;
    do {
        const int64_t began = now_ns();
        for (size_t i = 0; i < pushes; i++)
            require(push(l->port, items, count) == count, "a push was refused");
        l->pushed += pushes * count;
        if (trip)
            await_listener(l);
        timings[taken++] = now_ns() - began;
        await_listener(l);
    } while (taken < MOST_TIMINGS && now_ns() < deadline);
    qsort(timings, taken, sizeof *timings, compare_ns);
    const int64_t median = timings[taken / 2];
    return (double)median / (double)pushes;
}

static inline void measure_pushes(lane lanes[2], double seconds)
{
    const size_t counts[] = { 1, 64, LONGEST_PUSH };
    const char *separator = "{";
    for (int i = 0; i < 2; i++)
        for (int trip = 0; trip < 2; trip++)
            for (int j = 0; j < 3; j++, separator = ",")
                printf("%s\"%s_%s_%zu_ns\":%.1f", separator, lanes[i].name, trip ? "trip" : "push",
                       counts[j], time_pushes(&lanes[i], counts[j], trip, seconds / 10));
    puts("}");
}

#endif
