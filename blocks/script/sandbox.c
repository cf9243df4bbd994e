/* The state and the library of a lua block. */
#include "blocks/script/sandbox.h"

#include <lualib.h>

#include "blocks/script/foreign.h"

/* Instructions are counted, not seconds, so that the machine's load makes no difference. */
enum {
    COUNT_INTERVAL = 10000
};

static weir_sandbox *sandbox_of(lua_State *L)
{
    return *(weir_sandbox **)lua_getextraspace(L);
}

static void count_instructions(lua_State *L, lua_Debug *frame)
{
    weir_sandbox *sandbox = sandbox_of(L);
    sandbox->spent += COUNT_INTERVAL;
    if (sandbox->spent <= sandbox->allowed)
        return;
    lua_getinfo(L, "l", frame);
    lua_pushfstring(L, "code:%d: still running after %I million instructions: an endless loop?",
                    frame->currentline, (lua_Integer)(sandbox->allowed / 1000000));
    lua_error(L);
}

static int current_sample(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)sandbox_of(L)->sample);
    return 1;
}

static int current_time(lua_State *L)
{
    const weir_sandbox *sandbox = sandbox_of(L);
    lua_pushnumber(L, weir_time_of(sandbox->rate, sandbox->sample));
    return 1;
}

static int print(lua_State *L)
{
    const int count = lua_gettop(L);
    lua_pushliteral(L, "");
    for (int i = 1; i <= count; i++) {
        lua_pushstring(L, i > 1 ? " " : "");
        luaL_tolstring(L, i, NULL);
        lua_concat(L, 3);
    }
    if (sandbox_of(L)->batch)
        weir_warn(sandbox_of(L)->batch, "%s", lua_tostring(L, -1));
    return 0;
}

/* Lua turns hooks off in a finalizer, so nothing could stop one that loops. */
static int set_metatable(lua_State *L)
{
    lua_settop(L, 2);
    lua_pushliteral(L, "__gc");
    if (lua_istable(L, 2) && lua_rawget(L, 2) != LUA_TNIL)
        return luaL_error(L, "__gc is not available in a lua block");
    lua_settop(L, 2);
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static int open_library(lua_State *L)
{
    static const luaL_Reg libraries[] = { { LUA_GNAME, luaopen_base },
                                          { LUA_MATHLIBNAME, luaopen_math },
                                          { LUA_STRLIBNAME, luaopen_string },
                                          { LUA_TABLIBNAME, luaopen_table } };
    /* These read files, or would catch the error that ends a loop. */
    static const char *const withdrawn[] = { "dofile", "loadfile", "load", "pcall", "xpcall" };

    luaL_checkversion(L);
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        luaL_requiref(L, libraries[i].name, libraries[i].func, true);
    for (size_t i = 0; i < sizeof withdrawn / sizeof *withdrawn; i++) {
        lua_pushnil(L);
        lua_setglobal(L, withdrawn[i]);
    }
    lua_getglobal(L, "setmetatable");
    lua_pushcclosure(L, set_metatable, 1);
    lua_setglobal(L, "setmetatable");
    lua_register(L, "print", print);
    lua_register(L, "sample", current_sample);
    lua_register(L, "time", current_time);
    lua_pushnumber(L, weir_hertz(sandbox_of(L)->rate));
    lua_setglobal(L, "rate");

    /* Lua seeds from the clock, and a run must be repeatable. */
    lua_getglobal(L, LUA_MATHLIBNAME);
    lua_getfield(L, -1, "randomseed");
    lua_pushinteger(L, 0);
    lua_call(L, 1, 0);
    return 0;
}

bool weir_sandbox_run(weir_sandbox *sandbox, lua_CFunction body, void *data, weir_error *error)
{
    lua_State *L = sandbox->state;
    const locale_t outer = uselocale(sandbox->locale);
    lua_pushcfunction(L, body);
    lua_pushlightuserdata(L, data);
    const int status = lua_pcall(L, 1, 0, 0);
    uselocale(outer);

    if (status == LUA_ERRMEM)
        weir_error_set(error, WEIR_LIMIT, "code has used up its %zu MiB: raise 'memory'",
                       sandbox->mebibytes);
    else if (status != LUA_OK && lua_type(L, -1) == LUA_TSTRING)
        weir_error_set(error, WEIR_INVALID, "%s", lua_tostring(L, -1));
    else if (status != LUA_OK)
        weir_error_set(error, WEIR_INVALID, "code raised an error with a %s value",
                       luaL_typename(L, -1));
    lua_settop(L, 0);
    return status == LUA_OK;
}

weir_sandbox *weir_sandbox_open(size_t mebibytes, weir_rate rate, weir_error *error)
{
    if (!weir_lua_usable(error))
        return NULL;
    weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    weir_arena *arena = weir_arena_open(mebibytes << 20);
    if (!arena)
        return NULL;
    weir_sandbox *sandbox = weir_arena_resize(arena, NULL, 0, sizeof *sandbox);
    *sandbox = (weir_sandbox){ .arena = arena,
                               .state = lua_newstate(weir_arena_resize, arena),
                               .locale = newlocale(LC_ALL_MASK, "C", NULL),
                               .mebibytes = mebibytes,
                               .rate = rate };
    if (sandbox->state && sandbox->locale) {
        *(weir_sandbox **)lua_getextraspace(sandbox->state) = sandbox;
        lua_sethook(sandbox->state, count_instructions, LUA_MASKCOUNT, COUNT_INTERVAL);
        if (weir_sandbox_run(sandbox, open_library, NULL, error))
            return sandbox;
    }
    weir_sandbox_close(sandbox);
    return NULL;
}

void weir_sandbox_close(weir_sandbox *sandbox)
{
    if (!sandbox)
        return;
    if (sandbox->locale)
        freelocale(sandbox->locale);
    weir_arena_close(sandbox->arena);
}
