/* Lua scripts. */
#ifndef WEIR_SCRIPT_H
#define WEIR_SCRIPT_H

#include <weir/engine.h>

/* [control] Runs a script as one edit, with its timed edits, and waits until it has landed. */
WEIR_API bool weir_load_file(weir_engine *engine, const char *path, weir_error *error);

#endif
