/* Clocks, thread placement and JSON fields shared by Weir's drivers and the peers'. */
#ifndef PEERS_BENCH_H
#define PEERS_BENCH_H

#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

static inline int64_t now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
static inline int64_t cpu_ns(void)
{
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static inline void sleep_until(int64_t ns)
{
    struct timespec t = { ns / 1000000000, ns % 1000000000 };
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL) == EINTR) {
    }
}

static inline void require(int ok, const char *message)
{
    if (!ok) {
        fprintf(stderr, "%s\n", message);
        _Exit(1);
    }
}

/* The nth CPU that the calling thread may use, or the last one if there are fewer. */
static inline int allowed_cpu(int nth)
{
    cpu_set_t set;
    int found = 0;
    sched_getaffinity(0, sizeof set, &set);
    for (int cpu = 0; cpu < CPU_SETSIZE && nth >= 0; cpu++) {
        if (CPU_ISSET(cpu, &set)) {
            found = cpu;
            nth--;
        }
    }
    return found;
}

/* pin_to and use_fifo affect the calling thread and the threads it creates afterwards. */
static inline void pin_to(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    require(sched_setaffinity(0, sizeof set, &set) == 0, "cannot set CPU affinity");
}

static inline void use_fifo(void)
{
    struct sched_param param = { 50 };
    require(sched_setscheduler(0, SCHED_FIFO, &param) == 0, "SCHED_FIFO is not permitted");
}

/* Fixed work rather than a timed spin, so that time spent preempted is not counted as useful. */
static inline void burn(long steps)
{
    uint64_t x = 1;
    for (long i = 0; i < steps; i++) {
        x *= 0x9e3779b97f4a7c15;
        __asm__ volatile("" : "+r"(x));
    }
}

static inline long burn_steps_for(double microseconds)
{
    const long steps = 1000000;
    int64_t fastest = INT64_MAX;
    for (int i = 0; i < 20; i++) {
        int64_t start = now_ns();
        burn(steps);
        int64_t took = now_ns() - start;
        fastest = took < fastest ? took : fastest;
    }
    return microseconds * 1e3 * steps / fastest;
}

static inline int compare_ns(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

/* Sorts the delays and prints their percentiles as JSON fields. */
static inline void print_percentiles(const char *prefix, int64_t *ns, size_t count)
{
    static const char *const names[] = { "p50", "p99", "p999", "max" };
    static const double ranks[] = { 0.5, 0.99, 0.999, 1 };
    qsort(ns, count, sizeof *ns, compare_ns);
    for (int i = 0; i < 4; i++)
        printf("\"%s%s_us\":%.1f,", prefix, names[i], ns[(size_t)(ranks[i] * (count - 1))] / 1e3);
}

/* Not getrusage(), whose peak includes that of the parent process. */
static inline double peak_rss_mib(void)
{
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    require(status != NULL, "cannot read /proc/self/status");
    while (fgets(line, sizeof line, status) && sscanf(line, "VmHWM: %ld", &kib) != 1) {
    }
    fclose(status);
    return kib / 1024.0;
}

/* Prints the cost since the given clock readings and closes the JSON object. */
static inline void print_usage(int64_t wall_start, int64_t cpu_start)
{
    printf("\"wall_s\":%.3f,\"cpu_s\":%.3f,\"rss_mib\":%.1f}\n", (now_ns() - wall_start) / 1e9,
           (cpu_ns() - cpu_start) / 1e9, peak_rss_mib());
    fflush(stdout);
}

#endif
