/* A host that runs each kind of Lua that Weir has, in the environment's locale, and prints what
 * came of it. With OWN_LUA it is linked with a Lua of its own, and uses that too. */
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir/client.h>
#include <weir/weir.h>

static weir_error error;

static bool report(const char *what, bool succeeded)
{
    printf("%s: %s\n", what, succeeded ? "ok" : error.message);
    return succeeded;
}

/* The lua block, in a graph made without a script. */
static bool add_block(weir_engine *engine)
{
    const weir_setting length[] = { { "seconds", weir_number(0.5) }, { 0 } };
    const weir_setting code[] = {
        { "code", weir_text("tostring(0.25) == '0.25' and x or error()") }, { 0 }
    };
    const weir_operation operations[] = { { WEIR_STREAM, "block" },
                                          { WEIR_ADD, "block", "siggen", length },
                                          { WEIR_ADD, "block/siggen", "lua", code },
                                          { WEIR_ADD, "block/lua", "discard" } };
    weir_edit *edit = weir_edit_begin(engine, &error);
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
        if (!weir_edit_record(edit, &operations[i], &error))
            abort();
    return weir_edit_commit(edit, &error);
}

static void print_notice(void *user, const weir_notice *notice)
{
    (void)user;
    if (notice->kind == WEIR_NOTICE_ERROR || notice->kind == WEIR_NOTICE_WARNING)
        printf("notice: %s\n", notice->message);
}

static void use_console(weir_engine *engine)
{
    weir_client *client = weir_serve(engine, NULL, &error)
                              ? weir_client_open(weir_socket_path(engine), &error)
                              : NULL;
    const char *reply = client && weir_client_call(client, "set s/gain.factor 0.75", &error)
                            ? weir_client_call(client, "get s/gain.factor", &error)
                            : NULL;
    if (report("console", reply))
        puts(reply);
    weir_client_close(client);
}

int main(void)
{
    setlocale(LC_ALL, "");
    printf("before: %.1f\n", 0.5);
    weir_engine *engine = weir_open(NULL, &error);
    if (!report("open", engine && weir_subscribe(engine, print_notice, NULL, &error)))
        return 1;

    weir_value *value = weir_value_parse("0.5", &error);
    report("literal", value && value->number == 0.5);
    free(value);
    report("block", add_block(engine));
    const char *const paths[] = { "script.lua", NULL }, *const arguments[] = { "rate=2.5", NULL };
    if (report("script", weir_load_files(engine, paths, arguments, &error))) {
        use_console(engine);
        char *script = weir_export(engine, &error);
        if (report("export", script))
            puts(script);
        free(script);
    }
    report("run", weir_start(engine, &error) && weir_wait(engine, INFINITY));
    weir_close(engine);
    printf("after: %.1f\n", 0.5);

#ifdef OWN_LUA
    void *luaL_newstate(void), lua_close(void *);
    int luaL_loadstring(void *, const char *);
    void *own = luaL_newstate();
    report("own", luaL_loadstring(own, "return 1") == 0);
    lua_close(own);
#endif
}
