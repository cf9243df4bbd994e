/* Running more code in a live engine, and showing what it printed and returned. */
#include <stdlib.h>
#include <string.h>

#include "lua/handlers.h"
#include "lua/language.h"
#include "lua/writer.h"

enum {
    SHOWN_DEPTH = 3,    /* of tables in tables */
    SHOWN_ENTRIES = 200 /* of one table; both keep a table that holds itself from running away */
};

static void show(lua_State *L, FILE *file, int index, int depth);

static void show_table(lua_State *L, FILE *file, int table, int depth)
{
    lua_Integer shown = 0;
    luaL_checkstack(L, 8, NULL);
    fputc('{', file);
    for (lua_pushnil(L); lua_next(L, table); lua_settop(L, table + 1)) {
        fputs(shown++ ? ", " : " ", file);
        if (shown > SHOWN_ENTRIES || depth == SHOWN_DEPTH) {
            fputs("...", file);
            break;
        }
        if (lua_type(L, -2) == LUA_TSTRING) {
            weir_write_key(file, lua_tostring(L, -2));
            fputs(" = ", file);
        } else if (!lua_isinteger(L, -2) || lua_tointeger(L, -2) != shown) {
            fputc('[', file);
            show(L, file, table + 1, depth + 1);
            fputs("] = ", file);
        }
        show(L, file, table + 2, depth + 1);
    }
    fputs(shown ? " }" : "}", file);
}

static void show(lua_State *L, FILE *file, int index, int depth)
{
    int top = lua_gettop(L);
    lua_pushvalue(L, index);
    if (lua_istable(L, -1) && luaL_getmetafield(L, -1, "__tostring") == LUA_TNIL) {
        show_table(L, file, top + 1, depth);
    } else {
        size_t length;
        const char *text = luaL_tolstring(L, index, &length);
        weir_lua_charge(L, length + 8);
        if (depth && lua_type(L, index) == LUA_TSTRING)
            weir_write_text(file, text);
        else
            fputs(text, file);
    }
    lua_settop(L, top);
}

/* As Lua's own prompt does, it tries the code as an expression first. */
static void run_text(lua_State *L, const char *code)
{
    const char *expression = lua_pushfstring(L, "return %s", code);
    if (luaL_loadbufferx(L, expression, strlen(expression), "=lua", "t") != LUA_OK &&
        luaL_loadbufferx(L, code, strlen(code), "=lua", "t") != LUA_OK)
        lua_error(L);
    lua_replace(L, 2);
    lua_settop(L, 2);
    lua_call(L, 0, LUA_MULTRET);
}

static int run_request(lua_State *L)
{
    const weir_code_request *request = lua_touserdata(L, 1);
    if (request->code)
        run_text(L, request->code);
    else
        weir_lua_run_file(L, request->path);
    FILE *output = weir_run_of(L)->output;
    luaL_checkstack(L, 8, NULL);
    for (int i = 2, last = lua_gettop(L); i <= last; i++) {
        show(L, output, i, 0);
        fputc(i < last ? '\t' : '\n', output);
    }
    return 0;
}

typedef struct {
    weir_runtime *runtime;
    const weir_code_request *request;
    weir_code_result *result;
} job;

/* The result goes in front of the output, so that they are one allocation. */
static bool run_job(FILE *output, const void *data, weir_error *error)
{
    const job *j = data;
    weir_edit *edit = j->request->edit;
    weir_run run = { WEIR_RUN_CODE, edit, .borrowed = edit != NULL, .output = output };
    fwrite(j->result, sizeof(*j->result), 1, output);
    if (!weir_run_to_commit(j->runtime, &run, run_request, (void *)j->request, &j->result->edit,
                            error))
        return false;
    /* Timed edits are numbered after the edit that carries them, which here may be empty. */
    j->result->timed = run.follows && !run.recorded;
    j->result->edit += j->result->timed;
    return true;
}

weir_code_result *weir_run_code(weir_engine *engine, const weir_code_request *request,
                                weir_error *error)
{
    if (!request->code && !request->path) {
        weir_error_set(error, WEIR_INVALID, "there is neither code nor a file to run");
        return NULL;
    }
    weir_runtime *runtime = weir_runtime_enter(engine, error);
    if (!runtime)
        return NULL;
    weir_code_result head = { 0 };
    weir_code_result *result =
        (void *)weir_write_string(run_job, &(job){ runtime, request, &head }, error);
    weir_runtime_leave(runtime);
    if (result) {
        *result = head;
        result->output = (const char *)(result + 1);
    }
    return result;
}
