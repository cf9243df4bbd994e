/* Weir's ring with one lossless reader, in the harness that measures the peer's. */
#include "ringbuf/ring.h"
#include "bench/peers/ring_harness.h"

static ring queue;
static ring_reader reader;

static void set_up(void *memory, unsigned capacity)
{
    weir_ring_init(&queue, memory, sizeof(uintptr_t), capacity);
    weir_ring_join(&queue, &reader);
}

static bool try_put(uintptr_t item)
{
    if (!ring_room(&queue, 1))
        return false;
    *(uintptr_t *)ring_reserve(&queue, 1) = item;
    ring_commit(&queue, 1);
    return true;
}

static bool try_get(uintptr_t *item)
{
    if (!ring_backlog(&queue, &reader, 1))
        return false;
    const uint64_t position = ring_position(&reader);
    *item = *(const uintptr_t *)ring_slot(&queue, position);
    ring_seek(&reader, position + 1);
    return true;
}

int main(int argc, char **argv)
{
    return measure_ring(argc, argv);
}
