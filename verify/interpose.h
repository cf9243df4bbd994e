/* What the stand-ins for the C library's functions tell the guard and the failing allocator.
 *
 * These run before any constructor and inside the allocator, so they allocate nothing, and are
 * compiled without sanitizers. */
#ifndef VERIFY_INTERPOSE_H
#define VERIFY_INTERPOSE_H

#include "verify/failing.h"
#include "verify/guard.h"

void weir_guard_note(weir_guard_kind kind, const char *function);

/* Around a system call that is allowed. */
void weir_guard_pause(void);
void weir_guard_resume(void);

bool weir_failing_refuses(const void *caller);
void weir_failing_remember(void *memory);
void weir_failing_forget(void *memory);

#endif
