/* The script functions, where a host sees more than the program shows. */
#include "tests/unit.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weir/difference.h>
#include <weir/weir.h>

#include "verify/failing.h"

static int open_engine(void **state)
{
    *state = weir_open(&(weir_options){ .workers = 1 }, NULL);
    return !*state;
}

static int close_engine(void **state)
{
    weir_close(*state);
    return 0;
}

static bool run(weir_engine *engine, weir_edit *edit, const char *code)
{
    weir_code_result *result =
        weir_run_code(engine, &(weir_code_request){ code, NULL, edit }, NULL);
    bool done = result != NULL;
    free(result);
    return done;
}

static void write_script(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void assert_reads_as(const char *text, const char *literal)
{
    weir_value *value = weir_value_parse(text, NULL);
    assert_non_null(value);
    char *written = weir_value_literal(value, NULL);
    assert_string_equal(written, literal);
    free(written);
    free(value);
}

static void literals_are_read_and_nothing_is_run(void **state)
{
    (void)state;
    static const char *const read[][2] = {
        { "-2.5e3", "-2500" },
        { "0x10", "16" },
        { "true", "true" },
        { "nil", "nil" },
        { "hann", "\"hann\"" },
        { "os.exit()", "\"os.exit()\"" },
        { "'12'", "\"12\"" },
        { "'a\\'\\n\\27\\u{e9}\\xff\\u{9b}'", "\"a'\\n\\x1b\xc3\xa9\\xff\\xc2\\x9b\"" },
        { "{1,-.5;}", "{ 1, -0.5 }" },
        { "{{1,2},{3,4}}", "{ { 1, 2 }, { 3, 4 } }" },
    };
    static const char *const refused[] = {
        "{1,",   "{1,abc}",  "{1},{2}", "{{1},{2,3}}", "{(function() while 1 do end end)()}",
        "'open", "'a'..'b'", "'a\\0b'",
    };
    for (size_t i = 0; i < COUNT(read); i++)
        assert_reads_as(read[i][0], read[i][1]);
    for (size_t i = 0; i < COUNT(refused); i++) {
        weir_error error = { 0 };
        assert_null(weir_value_parse(refused[i], &error));
        assert_int_equal(error.code, WEIR_INVALID);
    }
}

static void every_number_reads_back_to_the_bit(void **state)
{
    (void)state;
    uint64_t bits = 1ull << 63;
    for (int i = 0; i < 2000; i++, bits = bits * 6364136223846793005u + 1442695040888963407u) {
        weir_value value = weir_number(0);
        memcpy(&value.number, &bits, sizeof(bits));
        if (isnan(value.number))
            continue;
        char *text = weir_value_literal(&value, NULL);
        weir_value *read = weir_value_parse(text, NULL);
        assert_memory_equal(&read->number, &bits, sizeof(bits));
        free(read);
        free(text);
    }
}

static void keep_line(void *user, const char *line)
{
    snprintf(user, 64, "%s", line);
}

static void a_decimal_comma_changes_nothing(void **state)
{
    /* Few systems have such a locale compiled. */
    setenv("LOCPATH", ".", 1);
    bool found =
        system("localedef -i de_DE -f ISO-8859-1 ./comma") == 0 && setlocale(LC_NUMERIC, "comma");
    assert_int_equal(system("rm -rf comma"), 0);
    if (!found)
        skip();
    char line[64] = "";
    assert_true(weir_on_print(*state, keep_line, line, NULL));
    write_script("comma.lua", "stream('s'):siggen{ amplitude = param('x', 0) }\n"
                              "print(('%.2f'):format(get('s/siggen.amplitude')), 0.5)");
    bool loaded = weir_load_files(*state, (const char *[]){ "comma.lua", NULL },
                                  (const char *[]){ "x=1.25", NULL }, NULL);
    char *script = weir_export(*state, NULL);
    assert_reads_as("{1.5,2}", "{ 1.5, 2 }");
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
    assert_true(loaded);
    assert_string_equal(line, "1.25\t0.5");
    assert_non_null(strstr(script, "amplitude = 1.25"));
    free(script);
    unlink("comma.lua");
}

static void code_goes_into_an_open_edit(void **state)
{
    double priority;
    weir_edit *edit = weir_edit_begin(*state, NULL);
    assert_true(run(*state, edit, "stream('s', { priority = 2 }):siggen{}"));
    assert_true(run(*state, edit, "set('s.priority', get('s.priority') + 1)"));
    assert_false(run(*state, edit, "every(1, print)"));
    assert_false(run(*state, edit, "edit({ at = 1 }, print)"));
    assert_false(weir_get(*state, "s.priority", &priority, NULL));
    assert_int_not_equal(weir_edit_commit(edit, NULL), 0);
    assert_true(weir_get(*state, "s.priority", &priority, NULL) && priority == 3);
}

static void a_script_builds_on_the_hosts_graph_after_a_failed_load(void **state)
{
    double priority;
    assert_true(run(*state, NULL, "stream('host'):siggen{}"));
    write_script("guest.lua",
                 "stream('guest') edit({ at = 1 }, function() remove 'guest' end) x()");
    assert_false(weir_load_file(*state, "guest.lua", NULL));
    assert_false(weir_reload(*state, NULL, NULL));
    write_script("guest.lua", "stream('guest', { from = 'host/siggen' }):discard{}");
    assert_true(weir_load_file(*state, "guest.lua", NULL));
    write_script("guest.lua", "stream('other', { from = 'host/siggen', priority = 1 }):discard{}");
    assert_true(weir_reload(*state, NULL, NULL));
    assert_true(weir_get(*state, "other.priority", &priority, NULL) && priority == 1);
    assert_true(weir_get(*state, "host.priority", &priority, NULL));
    assert_false(weir_get(*state, "guest.priority", &priority, NULL));
    unlink("guest.lua");
}

static void write_rig(int version)
{
    char text[256];
    snprintf(text, sizeof(text),
             "local n = %d local g = stream('s'):siggen{}:gain{ factor = n }\n"
             "on(g:threshold{ level = n, name = 't' .. n }, print)\n"
             "edit({ at = n }, function() set(g .. '.factor', 9) end)",
             version);
    write_script("rig.lua", text);
}

/* Returns whether there was an `nth` allocation. Lua survives some failures, by collecting. */
static bool attempt_without_memory(size_t nth, bool reloading)
{
    weir_engine *engine = weir_open(&(weir_options){ .manual = true }, NULL);
    write_rig(1);
    assert_true(!reloading || weir_load_file(engine, "rig.lua", NULL));
    write_rig(2);
    char *before = weir_export(engine, NULL);
    weir_error error;
    weir_failing_begin(nth, (const void *)weir_reload);
    bool done =
        reloading ? weir_reload(engine, NULL, &error) : weir_load_file(engine, "rig.lua", &error);
    bool reached = weir_failing_end();
    char *after = weir_export(engine, NULL);
    if (done ? !strstr(after, "at = 2") : !reached || strcmp(after, before) != 0)
        fail_msg("allocation %zu: %s\n%s", nth, done ? "done" : error.message, after);
    free(after);
    free(before);
    weir_close(engine);
    return reached;
}

static void a_load_or_reload_without_memory_changes_nothing(void **state)
{
    (void)state;
    for (int reloading = 0; reloading < 2; reloading++)
        for (size_t nth = 1; attempt_without_memory(nth, reloading); nth++)
            continue;
    unlink("rig.lua");
}

/* Streams that tap older ones, of blocks that read and add older ones. */
static weir_graph *random_graph(weir_engine *engine, weir_edit *edit, int seed)
{
    char code[1024];
    snprintf(code, sizeof(code),
             "math.randomseed(%d) local random, points = math.random, {}\n"
             "local function any() return points[random(#points)] end\n"
             "for s = 1, 4 do if s == 1 or random(2) == 1 then\n"
             "  local taps = s > 1 and random(2) == 1\n"
             "  local head = stream('s' .. s, { from = taps and any() or nil,\n"
             "                                  priority = random(2) == 1 and random(3) or nil })\n"
             "  if not taps then points[#points + 1] = head:siggen{ name = 'b' .. random(5) } end\n"
             "  for b = 6, 10 do if random(2) == 1 then\n"
             "    local kind = ({ 'gain', 'add', 'fir' })[random(3)]\n"
             "    local p = ({ gain = { factor = random(2) == 1 and 2 or nil }, add = { with = "
             "any() },\n"
             "      fir = { [random(2) == 1 and 'lowpass' or 'highpass'] = 9 } })[kind]\n"
             "    p.name, p.input = 'b' .. b, any()\n"
             "    points[#points + 1] = head[kind](head, p)\n"
             "  end end\n"
             "end end",
             seed);
    assert_true(run(engine, edit, code));
    return weir_edit_graph(edit, NULL);
}

static bool report(void *user, const weir_operation *operation, const char *subject,
                   weir_error *error)
{
    (void)user;
    return weir_error_set(error, WEIR_INVALID, "%s differs, by verb %d", subject, operation->verb);
}

static void a_difference_turns_any_graph_into_any_other(void **state)
{
    for (int seed = 0; seed < 300; seed++) {
        weir_edit *first = weir_edit_sketch(*state, NULL), *second = weir_edit_sketch(*state, NULL);
        weir_graph *from = random_graph(*state, first, seed);
        weir_graph *to = random_graph(*state, second, seed + 1000), *result = NULL;
        weir_error error;
        if (!weir_edit_difference(first, from, to, &error) ||
            !(result = weir_edit_graph(first, &error)) ||
            !weir_graph_difference(result, to, report, NULL, &error))
            fail_msg("seed %d: %s", seed, error.message);
        weir_graph_free(result);
        weir_graph_free(to);
        weir_graph_free(from);
        weir_edit_abort(second);
        weir_edit_abort(first);
    }
}

#define ENGINE_TEST(test) cmocka_unit_test_setup_teardown(test, open_engine, close_engine)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(literals_are_read_and_nothing_is_run),
        cmocka_unit_test(every_number_reads_back_to_the_bit),
        ENGINE_TEST(a_decimal_comma_changes_nothing),
        ENGINE_TEST(code_goes_into_an_open_edit),
        ENGINE_TEST(a_script_builds_on_the_hosts_graph_after_a_failed_load),
        cmocka_unit_test(a_load_or_reload_without_memory_changes_nothing),
        ENGINE_TEST(a_difference_turns_any_graph_into_any_other),
    };
    char directory[] = "/tmp/weir-test-XXXXXX";
    if (!mkdtemp(directory) || chdir(directory) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(directory);
    return failures;
}
