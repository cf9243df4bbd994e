/* A Lua state that may run on a worker: its memory is an arena, its library makes no system call,
 * and code that goes on too long is stopped. */
#ifndef BLOCKS_SCRIPT_SANDBOX_H
#define BLOCKS_SCRIPT_SANDBOX_H

#include <lauxlib.h>
#include <locale.h>
#include <weir/batch.h>

#include "blocks/script/arena.h"

typedef struct {
    weir_arena *arena; /* holds this structure too */
    lua_State *state;
    locale_t locale;
    size_t mebibytes;
    weir_rate rate;

    /* Kept current by the caller. */
    weir_batch *batch; /* gets what is printed; NULL outside process() */
    uint64_t sample;
    uint64_t allowed, spent; /* instructions; the code fails when it has spent what is allowed */
} weir_sandbox;

/* [control] NULL on failure. */
weir_sandbox *weir_sandbox_open(size_t mebibytes, weir_rate rate, weir_error *error);

/* [control] Runs no Lua. `sandbox` may be NULL. */
void weir_sandbox_close(weir_sandbox *sandbox);

/* [rt] Calls `body` with `data` as a light userdata, and catches what it raises. */
bool weir_sandbox_run(weir_sandbox *sandbox, lua_CFunction body, void *data, weir_error *error);

#endif
