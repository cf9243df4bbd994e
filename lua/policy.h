/* Carries the engine's counts to a policy written in Lua, and its moves back.
 *
 * The engine calls its policy while it is locked, where Lua must not run. So the counts wait here
 * for the handlers' thread, and the moves for the engine's next call. No edit is made. */
#ifndef WEIR_LUA_POLICY_H
#define WEIR_LUA_POLICY_H

#include "lua/runtime.h"

typedef struct weir_relay weir_relay;

/* Signals the eventfd `wake` whenever it has counts. NULL without memory. */
weir_relay *weir_relay_open(weir_runtime *runtime, int wake);

/* Makes the interpreter's latest policy the engine's. When none is left, the default returns. */
void weir_relay_update(weir_relay *relay);

/* Calls the policy, if counts are waiting. */
void weir_relay_deliver(weir_relay *relay);

void weir_relay_close(weir_relay *relay);

#endif
