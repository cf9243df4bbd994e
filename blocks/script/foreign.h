/* Notices a host whose own Lua stands in for Weir's. */
#ifndef BLOCKS_SCRIPT_FOREIGN_H
#define BLOCKS_SCRIPT_FOREIGN_H

#include <weir/base.h>

/* [control] The linker binds each of Lua's names to the first library that has it. With LuaJIT or
 * an older Lua in front, a state would be made by one version and used by another. Call this before
 * making a state; on false, the error names the file that is in the way. */
bool weir_lua_usable(weir_error *error);

#endif
