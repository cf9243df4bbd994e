/* Asks whichever Lua answers to parse something new in 5.4, with calls that every version has. */
#include "blocks/script/foreign.h"

#include <dlfcn.h>
#include <lauxlib.h>

bool weir_lua_usable(weir_error *error)
{
    lua_State *L = luaL_newstate();
    const int status = L ? luaL_loadstring(L, "local _ <const> = 0") : LUA_ERRMEM;
    if (L)
        lua_close(L);
    if (status == LUA_OK)
        return true;
    if (status == LUA_ERRMEM)
        return weir_error_set(error, WEIR_NO_MEMORY, "out of memory");

    Dl_info owner;
    return weir_error_set(error, WEIR_CONFLICT,
                          "Weir needs " LUA_VERSION ", but another Lua in %s has taken its place: "
                          "hide that one's symbols, or build the graph without Lua",
                          dladdr((void *)luaL_newstate, &owner) ? owner.dli_fname : "the program");
}
