/* Concurrency Kit's single-producer, single-consumer ring, in the ring harness. */
#include "ring_harness.h"

#include <ck_ring.h>

static _Alignas(64) ck_ring_t ring;
static _Alignas(64) ck_ring_buffer_t *slots;

static void set_up(void *memory, unsigned capacity)
{
    slots = memory;
    ck_ring_init(&ring, capacity);
}

static bool try_put(uintptr_t item)
{
    return ck_ring_enqueue_spsc(&ring, slots, (void *)item);
}

static bool try_get(uintptr_t *item)
{
    return ck_ring_dequeue_spsc(&ring, slots, item);
}

int main(int argc, char **argv)
{
    return measure_ring(argc, argv);
}
