/* 8-byte items per second, one a call, through a ring between two pinned threads.
 * usage: ring SECONDS CAPACITY BACKOFF
 * A side that finds the ring full or empty pauses BACKOFF times before it looks again. */
#ifndef PEERS_RING_HARNESS_H
#define PEERS_RING_HARNESS_H

#include "bench.h"

#include <pthread.h>
#include <stdbool.h>

/* The ring under test. */
static void set_up(void *memory, unsigned capacity);
static bool try_put(uintptr_t item);
static bool try_get(uintptr_t *item);

static _Alignas(64) int backoff, consumer_cpu;

static void pause_briefly(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("" ::: "memory");
#endif
}

static void back_off(void)
{
    for (int i = 0; i < backoff; i++)
        pause_briefly();
}

static void put(uintptr_t item)
{
    while (!try_put(item))
        back_off();
}

/* Items count up from 1; a zero ends the run. */
static void *consume(void *unused)
{
    (void)unused;
    pin_to(consumer_cpu);
    for (uintptr_t expected = 1;; expected++) {
        uintptr_t item;
        while (!try_get(&item))
            back_off();
        if (!item)
            return NULL;
        require(item == expected, "item out of order");
    }
}

static int measure_ring(int argc, char **argv)
{
    require(argc == 4, "usage: ring SECONDS CAPACITY BACKOFF");
    const unsigned capacity = atoi(argv[2]);
    require(capacity >= 8 && !(capacity & (capacity - 1)), "capacity must be a power of two");
    void *memory = aligned_alloc(64, capacity * sizeof(uintptr_t));
    require(memory != NULL, "out of memory");
    set_up(memory, capacity);
    backoff = atoi(argv[3]);
    consumer_cpu = allowed_cpu(1);

    pthread_t consumer;
    require(pthread_create(&consumer, NULL, consume, NULL) == 0, "pthread_create failed");
    pin_to(allowed_cpu(0));
    const int64_t wall_start = now_ns(), cpu_start = cpu_ns();
    const int64_t deadline = wall_start + atof(argv[1]) * 1e9;
    uintptr_t sent = 0;
    while (now_ns() < deadline)
        for (int i = 0; i < 65536; i++)
            put(++sent);
    put(0);
    pthread_join(consumer, NULL);
    printf("{\"value\":%.1f,", sent * 1e3 / (now_ns() - wall_start));
    print_usage(wall_start, cpu_start);
    return 0;
}

#endif
