/* Stands in for the C library's allocator, locks and syscall(), throughout the program that links
 * this file and in its plugins. Every call is passed on. */
#include "verify/interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

/* The function that dlsym() is finding. It may itself allocate and free, although it is declared
 * not to call back, and it copes when it gets nothing. */
static _Thread_local const char *volatile looking_up;

static void *look_up(void *_Atomic *known, void *sanitizers, const char *name)
{
    void *function = sanitizers ? sanitizers : atomic_load_explicit(known, memory_order_relaxed);
    if (!function) {
        const char *outer = looking_up;
        looking_up = name;
        function = dlsym(RTLD_NEXT, name);
        looking_up = outer;
        atomic_store_explicit(known, function, memory_order_relaxed);
    }
    return function;
}

/* The function that would have been called: a sanitizer's, if one is linked in. */
#define NEXT(name)                                                                           \
    ({                                                                                       \
        extern char sanitizers_##name __asm__("__interceptor_" #name) __attribute__((weak)); \
        static void *_Atomic known;                                                          \
        (__typeof__(name) *)look_up(&known, &sanitizers_##name, #name);                      \
    })

#define EXPORTED __attribute__((visibility("default")))
#define REFUSED() refused(__func__, __builtin_return_address(0))

static bool refused(const char *function, const void *caller)
{
    if (!looking_up) {
        weir_guard_note(WEIR_GUARD_ALLOCATION, function);
        if (!weir_failing_refuses(caller))
            return false;
    }
    errno = ENOMEM;
    return true;
}

#define ALLOCATOR(name, parameters, ...)                           \
    EXPORTED void *name parameters                                 \
    {                                                              \
        void *memory = REFUSED() ? NULL : NEXT(name)(__VA_ARGS__); \
        weir_failing_remember(memory);                             \
        return memory;                                             \
    }

ALLOCATOR(malloc, (size_t size), size)
ALLOCATOR(calloc, (size_t count, size_t size), count, size)
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), alignment, size)
ALLOCATOR(memalign, (size_t alignment, size_t size), alignment, size)

EXPORTED int posix_memalign(void **memory, size_t alignment, size_t size)
{
    const int code = REFUSED() ? ENOMEM : NEXT(posix_memalign)(memory, alignment, size);
    weir_failing_remember(code ? NULL : *memory);
    return code;
}

EXPORTED void *realloc(void *old, size_t size)
{
    if (REFUSED())
        return NULL;
    weir_failing_forget(old);
    void *memory = NEXT(realloc)(old, size);
    weir_failing_remember(memory || !size ? memory : old);
    return memory;
}

/* The library's own would hide who asked, and a sanitizer's does not call malloc(). */
EXPORTED char *strdup(const char *text)
{
    const size_t size = strlen(text) + 1;
    char *copy = REFUSED() ? NULL : NEXT(malloc)(size);
    weir_failing_remember(copy);
    return copy ? memcpy(copy, text, size) : NULL;
}

EXPORTED void free(void *memory)
{
    /* What dlsym() frees while free() is being looked up is an old error message, and is lost. */
    const char *wanted = looking_up;
    if (!memory || (wanted && strcmp(wanted, __func__) == 0))
        return;
    if (!wanted)
        weir_guard_note(WEIR_GUARD_ALLOCATION, __func__);
    weir_failing_forget(memory);
    NEXT(free)(memory);
}

#define LOCK(name, parameters, ...)              \
    EXPORTED int name parameters                 \
    {                                            \
        weir_guard_note(WEIR_GUARD_LOCK, #name); \
        return NEXT(name)(__VA_ARGS__);          \
    }

LOCK(pthread_mutex_lock, (pthread_mutex_t * lock), lock)
LOCK(pthread_mutex_trylock, (pthread_mutex_t * lock), lock)
LOCK(pthread_mutex_timedlock, (pthread_mutex_t * lock, const struct timespec *until), lock, until)
LOCK(pthread_rwlock_rdlock, (pthread_rwlock_t * lock), lock)
LOCK(pthread_rwlock_wrlock, (pthread_rwlock_t * lock), lock)
LOCK(pthread_spin_lock, (pthread_spinlock_t * lock), lock)
LOCK(sem_wait, (sem_t * semaphore), semaphore)
LOCK(mtx_lock, (mtx_t * lock), lock)

/* Like the real one, it passes on six arguments however many it was given. */
EXPORTED long syscall(long number, ...)
{
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < sizeof a / sizeof *a; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);

    if (number == SYS_futex)
        weir_guard_pause();
    const long result = NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (number == SYS_futex)
        weir_guard_resume();
    return result;
}
