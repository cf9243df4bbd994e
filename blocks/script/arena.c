/* A buddy allocator. Lua says how large a piece was when it gives it back, so none has a header. */
#include "blocks/script/arena.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

/* A piece of order n has 2^n bytes, and its offset is a multiple of that. */
enum {
    LEAST_ORDER = 5,
    ORDERS = 32,
};

typedef struct piece {
    struct piece *next, **link; /* `link` is whatever points here */
} piece;

struct weir_arena {
    char *base;
    size_t size;
    piece *unused[ORDERS];
    uint8_t
        unused_order[]; /* for each smallest piece: the order of an unused one that starts there */
};

static unsigned order_of(size_t size)
{
    return size <= 1 << LEAST_ORDER ? LEAST_ORDER : 64 - (unsigned)__builtin_clzll(size - 1);
}

static void enlist(weir_arena *arena, size_t offset, unsigned order)
{
    piece *p = (piece *)(arena->base + offset);
    *p = (piece){ arena->unused[order], &arena->unused[order] };
    if (p->next)
        p->next->link = &p->next;
    arena->unused[order] = p;
    arena->unused_order[offset >> LEAST_ORDER] = (uint8_t)order;
}

static void delist(weir_arena *arena, size_t offset)
{
    const piece *p = (piece *)(arena->base + offset);
    *p->link = p->next;
    if (p->next)
        p->next->link = p->link;
    arena->unused_order[offset >> LEAST_ORDER] = 0;
}

static void *trim(weir_arena *arena, char *memory, unsigned order, unsigned wanted)
{
    while (order-- > wanted)
        enlist(arena, (size_t)(memory - arena->base) + ((size_t)1 << order), order);
    return memory;
}

static void *take(weir_arena *arena, unsigned wanted)
{
    for (unsigned order = wanted; order < ORDERS; order++) {
        char *memory = (char *)arena->unused[order];
        if (memory) {
            delist(arena, (size_t)(memory - arena->base));
            return trim(arena, memory, order, wanted);
        }
    }
    return NULL;
}

static void give_back(weir_arena *arena, size_t offset, unsigned order)
{
    for (;; order++) {
        const size_t buddy = offset ^ ((size_t)1 << order);
        if (buddy >= arena->size || arena->unused_order[buddy >> LEAST_ORDER] != order)
            break;
        delist(arena, buddy);
        offset &= buddy;
    }
    enlist(arena, offset, order);
}

void *weir_arena_resize(void *user, void *memory, size_t old_size, size_t size)
{
    weir_arena *arena = user;
    if (memory && size && order_of(size) <= order_of(old_size))
        return trim(arena, memory, order_of(old_size), order_of(size));
    void *moved = size ? take(arena, order_of(size)) : NULL;
    if (memory && moved)
        memcpy(moved, memory, old_size);
    if (memory && (moved || !size))
        give_back(arena, (size_t)((char *)memory - arena->base), order_of(old_size));
    return moved;
}

static size_t mapped_size(size_t size)
{
    return size + sizeof(weir_arena) + (size >> LEAST_ORDER);
}

weir_arena *weir_arena_open(size_t size)
{
    char *base = mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (base == MAP_FAILED)
        return NULL;
    weir_arena *arena = (weir_arena *)(base + size);
    arena->base = base;
    arena->size = size;
    /* One piece for each bit of the size, the largest first. */
    for (size_t end = size; end; end &= end - 1)
        enlist(arena, end & (end - 1), (unsigned)__builtin_ctzll(end));
    return arena;
}

void weir_arena_close(weir_arena *arena)
{
    if (arena)
        munmap(arena->base, mapped_size(arena->size));
}
