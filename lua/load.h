/* Running the scripts, for a load and for a reload. */
#ifndef WEIR_LUA_LOAD_H
#define WEIR_LUA_LOAD_H

#include "lua/runtime.h"

/* Runs the files with their arguments. Both arrays end at NULL. */
void weir_lua_run_scripts(lua_State *L, const char *const *paths, const char *const *arguments);

/* Makes `runtime->files` those of `interpreter`; with `also_previous`, it only adds to them. */
void weir_note_files(weir_runtime *runtime, weir_interpreter *interpreter, bool also_previous);

#endif
