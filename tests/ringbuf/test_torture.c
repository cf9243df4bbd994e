/* One writer against lossless and lossy readers, in a ring so small that it is always full. */
#include "ringbuf/ring.h"
#include "tests/unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum {
    CAPACITY = 256,
    LONGEST = 100,
    TOTAL = 1000000,
};

/* Wider than any store, so that a torn item shows. */
typedef struct {
    uint64_t words[5];
} item;

static item item_at(uint64_t position)
{
    return (item){ { position, ~position, position * 3, position * 5, position * 7 } };
}

static size_t wrong_items(const item *items, uint64_t position, size_t count)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t word = 0; word < 5; word++)
            wrong += items[i].words[word] != item_at(position + i).words[word];
    return wrong;
}

static size_t some(unsigned *seed, uint64_t most)
{
    size_t count = 1 + (size_t)rand_r(seed) % LONGEST;
    return count < most ? count : most;
}

typedef struct {
    ring_reader reader;
    ring *ring;
    pthread_t thread;
    unsigned seed;
    uint64_t read, dropped, wrong;
} party;

static void *read_all(void *argument)
{
    party *p = argument;
    while (p->read < TOTAL) {
        size_t count = some(&p->seed, ring_backlog(p->ring, &p->reader, LONGEST));
        count = ring_unbroken(p->ring, p->read, count);
        p->wrong += wrong_items(ring_slot(p->ring, p->read), p->read, count);
        ring_seek(&p->reader, p->read += count);
        if (!count)
            sched_yield();
    }
    return NULL;
}

/* Trails the writer by nearly the whole ring, where its items are about to be overwritten. */
static void *read_some(void *argument)
{
    party *p = argument;
    item items[LONGEST];
    for (uint64_t position = 0; position < TOTAL;) {
        uint64_t written = ring_written(p->ring);
        if (written - position < CAPACITY - LONGEST && written < TOTAL) {
            sched_yield();
            continue;
        }
        size_t count = some(&p->seed, written - position);
        if (weir_ring_copy(p->ring, position, items, count)) {
            p->wrong += wrong_items(items, position, count);
            p->read += count;
        } else {
            p->dropped += count;
        }
        position += count;
    }
    return NULL;
}

static void write_all(ring *r)
{
    unsigned seed = 1;
    item items[LONGEST];
    for (uint64_t position = 0; position < TOTAL;) {
        size_t room = ring_room(r, LONGEST);
        size_t count = some(&seed, room < TOTAL - position ? room : TOTAL - position);
        bool in_place = rand_r(&seed) % 2;
        count = in_place ? ring_unbroken(r, position, count) : count;
        item *to = in_place ? ring_reserve(r, count) : items;
        for (size_t i = 0; i < count; i++)
            to[i] = item_at(position++);
        if (in_place)
            ring_commit(r, count);
        else
            weir_ring_write(r, items, count);
        if (!count)
            sched_yield();
    }
}

static void readers_see_only_what_was_written(void **state)
{
    (void)state;
    static item memory[CAPACITY];
    static ring r;
    static party parties[4];
    weir_ring_init(&r, memory, sizeof(item), CAPACITY);
    for (unsigned i = 0; i < COUNT(parties); i++) {
        parties[i] = (party){ .ring = &r, .seed = 10 + i };
        if (i < 2)
            weir_ring_join(&r, &parties[i].reader);
    }
    for (unsigned i = 0; i < COUNT(parties); i++)
        pthread_create(&parties[i].thread, NULL, i < 2 ? read_all : read_some, &parties[i]);
    write_all(&r);
    for (unsigned i = 0; i < COUNT(parties); i++) {
        pthread_join(parties[i].thread, NULL);
        assert_int_equal(parties[i].wrong, 0);
        assert_int_equal(parties[i].read + parties[i].dropped, TOTAL);
        assert_true(parties[i].read > 0);
    }
}

static void fill(ring *r, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        item next = item_at(ring_head(r));
        weir_ring_write(r, &next, 1);
    }
}

static void only_a_joined_reader_holds_the_writer_back(void **state)
{
    (void)state;
    item memory[8], copy[8];
    ring r;
    ring_reader reader = { 0 };
    weir_ring_init(&r, memory, sizeof(item), 8);
    weir_ring_join(&r, &reader);
    fill(&r, 8);
    assert_int_equal(ring_room(&r, 1), 0);
    ring_seek(&reader, 3);
    assert_int_equal(ring_room(&r, 8), 3);
    weir_ring_leave(&r, &reader);
    assert_int_equal(ring_room(&r, 8), 8);

    assert_true(weir_ring_copy(&r, 0, copy, 8));
    ring_reserve(&r, 1);
    assert_false(weir_ring_copy(&r, 0, copy, 1));
    assert_true(weir_ring_copy(&r, 1, copy, 7));
}

static void a_moved_ring_keeps_its_items_and_its_losses(void **state)
{
    (void)state;
    item small[8], large[32], copy[32];
    ring r;
    weir_ring_init(&r, small, sizeof(item), 8);
    fill(&r, 29);
    assert_ptr_equal(weir_ring_move(&r, large, 32), small);
    fill(&r, 20);
    assert_false(weir_ring_copy(&r, 20, copy, 1));
    assert_true(weir_ring_copy(&r, 21, copy, 28));
    assert_int_equal(wrong_items(copy, 21, 28), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_see_only_what_was_written),
        cmocka_unit_test(only_a_joined_reader_holds_the_writer_back),
        cmocka_unit_test(a_moved_ring_keeps_its_items_and_its_losses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
