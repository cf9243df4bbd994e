/* For a reload: which block of the scripts' new result is which of the previous one. */
#ifndef WEIR_LUA_MATCH_H
#define WEIR_LUA_MATCH_H

#include "lua/interpreter.h"

/* Pushes a table from the name of each stream and block to its info, and returns its index. */
int weir_lua_index_graph(lua_State *L, const weir_graph *graph);
const void *weir_lua_lookup(lua_State *L, int table, const char *name);

/* Of a block's type and parameters, without its input. */
uint64_t weir_block_hash(const weir_block_info *block);

/* Of a list of operations, or with `only_first` of one. */
uint64_t weir_operations_hash(const weir_lua_operation *first, bool only_first);

/* Gives each unnamed block of `sketch` the name of its match in `previous`, or one that is free in
 * `live`. Renames the interpreter's handlers, trials and timed edits to suit, and returns the
 * renamed graph, which the interpreter owns. WEIR_TABLE_ORIGINS then has that graph's names, as
 * pointers, for keys. */
const weir_graph *weir_lua_match(lua_State *L, const weir_graph *sketch, const weir_graph *previous,
                                 const weir_graph *live);

#endif
