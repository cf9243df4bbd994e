/* What every other header needs: linkage, errors and limits.
 *
 * Functions are tagged with the threads that may call them:
 *   [control]  any thread that may block; never a worker, so never from process() or a listener
 *   [rt]       takes no lock, allocates nothing and never waits
 *   [any]      both */
#ifndef WEIR_BASE_H
#define WEIR_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define WEIR_API extern "C" __attribute__((visibility("default")))
#else
#define WEIR_API extern __attribute__((visibility("default")))
#endif
#define WEIR_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum {
    WEIR_MAX_STREAMS = 10000,
    WEIR_MAX_BLOCKS = 100000,
    WEIR_MAX_CHANNELS = 65536,
    WEIR_MAX_LENGTH = 1 << 22, /* taps, FFT points, numbers in a list */
    WEIR_MAX_NAME = 63,        /* bytes in the name of a stream or a block */
    WEIR_MAX_INPUTS = 4,
    WEIR_MAX_WORKERS = 1024,
    WEIR_MAX_POOLS = 16,
};

typedef enum {
    WEIR_OK,
    WEIR_INVALID,   /* a name, a value or a graph that makes no sense */
    WEIR_NOT_FOUND, /* no such stream, block, variable or edit */
    WEIR_LIMIT,     /* past a documented limit */
    WEIR_NO_MEMORY,
    WEIR_SYSTEM,   /* the operating system refused: a file, a thread */
    WEIR_CONFLICT, /* not now: the time has passed, or a waiting edit is in the way */
    WEIR_TIMEOUT,
} weir_code;

/* A function that takes one fills it in when it fails. The pointer may be NULL. */
typedef struct {
    weir_code code;
    char message[508];
} weir_error;

/* [any] Fills in `error`, with control characters made harmless, and returns false. The arguments
 * may point into `error`. */
WEIR_API bool weir_error_set(weir_error *error, weir_code code, const char *format, ...)
    WEIR_PRINTF(3);

/* [any] The library's version, such as "0.1.0". */
WEIR_API const char *weir_version(void);

#endif
