/* weir_serve() and the C client, as a host uses them. */
#include <dirent.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weir/client.h>
#include <weir/console.h>
#include <weir/edit.h>

#include "tests/unit.h"

static char directory[] = "/tmp/weir-test-XXXXXX";
static const char graph[] = "lua stream('s'):siggen{ rate = 100, pace = true }:gain{}:discard{}";

static weir_engine *serving_engine(void)
{
    weir_engine *engine = weir_open(&(weir_options){ .workers = 1 }, NULL);
    assert_non_null(engine);
    assert_null(weir_socket_path(engine));
    assert_true(weir_serve(engine, NULL, NULL));
    return engine;
}

static weir_client *client_with_graph(weir_engine *engine)
{
    weir_client *client = weir_client_open(weir_socket_path(engine), NULL);
    assert_non_null(client);
    assert_non_null(weir_client_call(client, graph, NULL));
    return client;
}

static void a_call_gives_its_result_or_the_engines_error(void **state)
{
    (void)state;
    weir_engine *engine = serving_engine();
    weir_client *client = client_with_graph(engine);
    weir_error error;
    assert_non_null(weir_client_call(client, "set s/siggen.amplitude 0.1", &error));
    assert_string_equal(weir_client_call(client, "get s/siggen.amplitude", &error),
                        "{\"s/siggen.amplitude\": 0.1}");
    assert_null(weir_client_call(client, "show s/gian", &error));
    assert_int_equal(error.code, WEIR_NOT_FOUND);
    assert_non_null(strstr(error.message, "s/gain"));

    char *huge = test_calloc(WEIR_MAX_REQUEST + 1, 1);
    assert_null(weir_client_call(client, memset(huge, ' ', WEIR_MAX_REQUEST), &error));
    assert_int_equal(error.code, WEIR_LIMIT);
    test_free(huge);

    /* With SIGPIPE at its default, writing to the closed socket carelessly would end the test. */
    weir_close(engine);
    assert_null(weir_client_call(client, "ls", &error));
    assert_int_equal(error.code, WEIR_SYSTEM);
    weir_client_close(client);
}

static void a_timed_commit_gives_an_update_and_holds_up_nothing(void **state)
{
    (void)state;
    weir_engine *engine = serving_engine();
    weir_client *client = client_with_graph(engine);
    assert_true(weir_start(engine, NULL));
    assert_non_null(weir_client_call(client, "begin", NULL));
    assert_non_null(weir_client_call(client, "set s/gain.factor 2", NULL));
    uint64_t commit = weir_client_send(client, "commit at=1000", true, NULL);
    weir_reply reply;
    weir_error error;
    assert_true(weir_client_receive(client, INFINITY, &reply, NULL));
    assert_true(reply.request == commit && !reply.last);
    assert_false(weir_client_receive(client, 0, &reply, &error));
    assert_int_equal(error.code, WEIR_TIMEOUT);

    /* The host cancels it, which no notice announces. */
    assert_true(weir_edit_cancel(engine, 2, NULL));
    assert_true(weir_client_receive(client, INFINITY, &reply, NULL));
    assert_true(reply.request == commit && reply.last && !reply.json && reply.error.code);
    weir_client_close(client);
    weir_close(engine);
}

static void engines_in_one_process_have_a_socket_each(void **state)
{
    (void)state;
    weir_error error;
    weir_engine *first = serving_engine(), *second = serving_engine();
    assert_false(weir_serve(first, NULL, &error));
    assert_int_equal(error.code, WEIR_CONFLICT);
    assert_null(weir_client_open(NULL, &error));
    assert_int_equal(error.code, WEIR_CONFLICT);

    weir_close(first);
    char **paths = weir_sockets_find(NULL);
    assert_string_equal(paths[0], weir_socket_path(second));
    assert_null(paths[1]);
    weir_sockets_free(paths);
    weir_close(second);
    assert_null(weir_client_open(NULL, &error));
    assert_int_equal(error.code, WEIR_NOT_FOUND);
}

static void a_hosts_decimal_comma_changes_nothing(void **state)
{
    (void)state;
    /* Few systems have such a locale compiled. */
    setenv("LOCPATH", directory, true);
    bool found = system("localedef -i de_DE -f ISO-8859-1 $LOCPATH/comma") == 0 &&
                 setlocale(LC_NUMERIC, "comma");
    assert_int_equal(system("rm -rf $LOCPATH/comma"), 0);
    if (!found)
        skip();
    weir_engine *engine = serving_engine();
    weir_client *client = client_with_graph(engine);
    weir_error error;
    assert_non_null(weir_client_call(client, "set s/siggen.frequency 1.1", NULL));
    assert_string_equal(weir_client_call(client, "get s/siggen.frequency", NULL),
                        "{\"s/siggen.frequency\": 1.1}");
    assert_null(weir_client_call(client, "watch s.* every=0.001", &error));
    assert_non_null(strstr(error.message, "from 0.01"));
    weir_client_close(client);
    weir_close(engine);
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
}

static size_t open_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    size_t count = 0;
    while (listing && readdir(listing))
        count++;
    assert_true(listing && closedir(listing) == 0);
    return count;
}

static void closing_under_a_client_leaves_the_host_as_it_was(void **state)
{
    (void)state;
    size_t before = open_descriptors();
    for (int cycle = 0; cycle < 20; cycle++) {
        weir_engine *engine = serving_engine();
        weir_client *client = client_with_graph(engine);
        assert_true(weir_start(engine, NULL));
        assert_non_null(weir_client_call(client, "begin", NULL));
        weir_client_send(client, cycle % 2 ? "spectrum s/gain" : "lua remove('s')", true, NULL);
        weir_close(engine);
        weir_client_close(client);
    }
    assert_int_equal(open_descriptors(), before);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_false(sigismember(&blocked, SIGINT));
}

int main(void)
{
    if (!mkdtemp(directory) || setenv("WEIR_SOCKET_DIR", directory, true) != 0)
        return 1;
    signal(SIGPIPE, SIG_DFL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_gives_its_result_or_the_engines_error),
        cmocka_unit_test(a_timed_commit_gives_an_update_and_holds_up_nothing),
        cmocka_unit_test(engines_in_one_process_have_a_socket_each),
        cmocka_unit_test(a_hosts_decimal_comma_changes_nothing),
        cmocka_unit_test(closing_under_a_client_leaves_the_host_as_it_was),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(directory) != 0 || failures;
}
