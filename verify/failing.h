/* An allocator that fails on request, and knows what has not been freed.
 *
 *     for (size_t nth = 1, reached = 1; reached; nth++) {
 *         weir_failing_begin(nth, NULL);
 *         ...
 *         reached = weir_failing_end();
 *     }
 */
#ifndef VERIFY_FAILING_H
#define VERIFY_FAILING_H

#include <stdbool.h>
#include <stddef.h>

/* Makes the calling thread's `nth` allocation from now fail, once; 0 fails none. If `code` is the
 * address of a function, only calls from its program or shared object count: some libraries, such
 * as FFTW, abort when they get no memory. */
void weir_failing_begin(size_t nth, const void *code);

/* Counts an allocation of the caller's own kind, and says whether it is the one to fail. */
bool weir_failing_due(void);

/* Whether the `nth` was reached. */
bool weir_failing_end(void);

/* The allocations made between any begin and its end, by any code on that thread, that no thread
 * has freed yet. Libraries keep caches, so a leak is a number that grows when work is repeated. */
size_t weir_failing_live(void);

#endif
