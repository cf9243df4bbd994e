/* A guard that notices what real-time code must not do. One guard at a time in a process.
 *
 * It only takes notes: the offending call goes ahead. A watched thread may sleep and wake with
 * syscall(SYS_futex), and read the clock through the vDSO. */
#ifndef VERIFY_GUARD_H
#define VERIFY_GUARD_H

#include <stdbool.h>

typedef enum {
    WEIR_GUARD_ALLOCATION, /* malloc() and its relations, and free() */
    WEIR_GUARD_LOCK,
    WEIR_GUARD_SYSTEM_CALL,
    WEIR_GUARD_KINDS,
} weir_guard_kind;

typedef struct {
    /* The first of each kind, such as "malloc" or "system call 39"; "" if there was none. */
    char offences[WEIR_GUARD_KINDS][32];
    unsigned threads; /* how many were watched: a guard that watched none proves nothing */
} weir_guard_report;

/* System calls can be seen on x86-64 from Linux 5.11 on, and not under ThreadSanitizer, which
 * makes its own. The other kinds always can. */
bool weir_guard_sees(weir_guard_kind kind);

/* With `workers`, each thread named "weir/worker" is watched from its next allocation, lock, sleep
 * or wake on, so begin when the workers have started. Takes over SIGSYS for good. */
void weir_guard_begin(bool workers);

/* Watches the calling thread until it leaves or the guard ends. Without a guard, does nothing. */
void weir_guard_enter(void);
void weir_guard_leave(void);

weir_guard_report weir_guard_end(void);

#endif
