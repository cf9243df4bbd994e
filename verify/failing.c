/* The failing allocator's decisions and its list of live allocations. */
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>

#include "verify/interpose.h"

enum {
    MOST_LIVE = 1 << 16 /* any more are not remembered */
};

typedef struct {
    uintptr_t start, size;
} extent;

static _Thread_local struct {
    bool begun;
    size_t nth, made;
    extent callers;
} thread;

/* The flag is a spin lock: the guard would take a mutex for the caller's. */
static struct {
    atomic_flag busy;
    atomic_size_t count;
    uintptr_t inverted[MOST_LIVE]; /* so that LeakSanitizer does not take them for references */
} live;

/* Widens an extent that starts at some address to the segment that holds it. */
static int find_segment(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    extent *found = data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        const extent segment = { object->dlpi_addr + header->p_vaddr, header->p_memsz };
        if (header->p_type == PT_LOAD && found->start - segment.start < segment.size) {
            *found = segment;
            return 1;
        }
    }
    return 0;
}

void weir_failing_begin(size_t nth, const void *code)
{
    thread.callers = (extent){ (uintptr_t)code, UINTPTR_MAX };
    if (code)
        dl_iterate_phdr(find_segment, &thread.callers);
    thread.nth = nth;
    thread.made = 0;
    thread.begun = true;
}

bool weir_failing_due(void)
{
    return thread.begun && ++thread.made == thread.nth;
}

bool weir_failing_end(void)
{
    thread.begun = false;
    return thread.nth && thread.made >= thread.nth;
}

size_t weir_failing_live(void)
{
    return live.count;
}

bool weir_failing_refuses(const void *caller)
{
    return (uintptr_t)caller - thread.callers.start < thread.callers.size && weir_failing_due();
}

static void lock_list(void)
{
    while (atomic_flag_test_and_set(&live.busy))
        continue;
}

void weir_failing_remember(void *memory)
{
    if (!thread.begun || !memory)
        return;
    lock_list();
    if (live.count < MOST_LIVE)
        live.inverted[live.count++] = ~(uintptr_t)memory;
    atomic_flag_clear(&live.busy);
}

void weir_failing_forget(void *memory)
{
    if (!live.count)
        return;
    lock_list();
    for (size_t i = live.count; i--;)
        if (live.inverted[i] == ~(uintptr_t)memory) {
            live.inverted[i] = live.inverted[--live.count];
            break;
        }
    atomic_flag_clear(&live.busy);
}
