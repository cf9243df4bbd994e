/* The guard and the failing allocator by themselves, as tests of the engine use them. */
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/unit.h"
#include "verify/failing.h"
#include "verify/guard.h"

/* Keeps the compiler from leaving an allocation out. */
static void *volatile kept;

static void wake(void)
{
    int word = 0;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void allocate_and_free(void)
{
    kept = malloc(1);
    free(kept);
}

static void a_wake_and_what_follows_leaving_are_allowed(void **state)
{
    (void)state;
    weir_guard_begin(false);
    weir_guard_enter();
    wake();
    weir_guard_leave();
    allocate_and_free();
    getppid();
    const weir_guard_report report = weir_guard_end();
    assert_int_equal(report.threads, 1);
    for (int kind = 0; kind < WEIR_GUARD_KINDS; kind++)
        assert_string_equal(report.offences[kind], "");
}

static void a_system_call_is_named_and_still_made(void **state)
{
    (void)state;
    if (!weir_guard_sees(WEIR_GUARD_SYSTEM_CALL))
        skip();
    const pid_t parent = getppid();
    weir_guard_begin(false);
    weir_guard_enter();
    wake();
    const pid_t guarded = getppid();
    const weir_guard_report report = weir_guard_end();
    char expected[32];
    snprintf(expected, sizeof expected, "system call %d", SYS_getppid);
    assert_string_equal(report.offences[WEIR_GUARD_SYSTEM_CALL], expected);
    assert_int_equal(guarded, parent);
}

static pthread_barrier_t named;

static void *misbehave(void *name)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&named);
    pthread_barrier_wait(&named);
    allocate_and_free();
    return NULL;
}

static weir_guard_report watch_thread_named(const char *name)
{
    pthread_t thread;
    pthread_barrier_init(&named, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, misbehave, (void *)name), 0);
    pthread_barrier_wait(&named);
    weir_guard_begin(true);
    pthread_barrier_wait(&named);
    pthread_join(thread, NULL);
    pthread_barrier_destroy(&named);
    return weir_guard_end();
}

static void workers_are_known_by_name(void **state)
{
    (void)state;
    assert_int_equal(watch_thread_named("weir/io").threads, 0);
    const weir_guard_report report = watch_thread_named("weir/worker");
    assert_int_equal(report.threads, 1);
    assert_string_equal(report.offences[WEIR_GUARD_ALLOCATION], "malloc");
}

static void only_the_nth_allocation_fails_and_the_rest_are_counted(void **state)
{
    (void)state;
    const size_t before = weir_failing_live();
    for (size_t nth = 1; nth <= 5; nth++) {
        weir_failing_begin(nth, NULL);
        void *volatile memory[] = { NULL, NULL, NULL, NULL };
        memory[0] = calloc(1, 1);
        memory[1] = aligned_alloc(64, 64);
        memory[2] = realloc(memory[2], 1);
        memory[3] = malloc(1);
        const bool reached = weir_failing_end();
        assert_int_equal(reached, nth <= COUNT(memory));
        assert_int_equal(weir_failing_live() - before, COUNT(memory) - reached);
        for (size_t i = 0; i < COUNT(memory); i++) {
            assert_int_equal(memory[i] == NULL, i + 1 == nth);
            free(memory[i]);
        }
        assert_int_equal(weir_failing_live(), before);
    }
}

static void other_libraries_can_be_spared(void **state)
{
    (void)state;
    weir_failing_begin(1, (const void *)wake);
    FILE *file = fopen("/dev/null", "r");
    kept = malloc(1);
    assert_true(weir_failing_end());
    assert_null(kept);
    assert_non_null(file);
    fclose(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wake_and_what_follows_leaving_are_allowed),
        cmocka_unit_test(a_system_call_is_named_and_still_made),
        cmocka_unit_test(workers_are_known_by_name),
        cmocka_unit_test(only_the_nth_allocation_fails_and_the_rest_are_counted),
        cmocka_unit_test(other_libraries_can_be_spared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
