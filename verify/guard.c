/* The guard. Allocations and locks are reported by interpose.c. System calls are caught by Linux's
 * syscall user dispatch, which raises SIGSYS in place of each while a thread's selector is set. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "verify/interpose.h"

static struct {
    atomic_uint current; /* the number of the guard that has begun, or 0 */
    unsigned latest;
    bool workers;
    atomic_uint threads;
    const char *_Atomic functions[WEIR_GUARD_KINDS];
    atomic_int system_call; /* its number plus one */
} guard;

static _Thread_local struct {
    /* The latest guards that asked this thread's name, that counted it and that watch it. */
    unsigned named, counted, watched;
    volatile char selector; /* read by the kernel: 1 stops system calls */
} thread;

static bool is_watched(void)
{
    return thread.watched && thread.watched == guard.current;
}

#if defined __x86_64__ && defined PR_SET_SYSCALL_USER_DISPATCH
/* Returns to the system call instruction, with the selector cleared so that it now succeeds. */
static void on_system_call(int signal, siginfo_t *information, void *context)
{
    (void)signal;
    thread.selector = 0;
    if (is_watched())
        atomic_compare_exchange_strong(&guard.system_call, &(int){ 0 },
                                       information->si_syscall + 1);
    const int instruction_bytes = 2;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] -= instruction_bytes;
}

static bool start_dispatch(void)
{
    extern char thread_sanitizer __asm__("__tsan_init") __attribute__((weak));
    if (&thread_sanitizer)
        return false;
    /* The kernel kills a thread that has this signal blocked. */
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGSYS);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    return !prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0L, 0L, &thread.selector);
}

static void catch_system_calls(void)
{
    sigaction(SIGSYS, &(struct sigaction){ .sa_sigaction = on_system_call, .sa_flags = SA_SIGINFO },
              NULL);
}
#else
static bool start_dispatch(void)
{
    return false;
}

static void catch_system_calls(void)
{
}
#endif

bool weir_guard_sees(weir_guard_kind kind)
{
    return kind != WEIR_GUARD_SYSTEM_CALL || start_dispatch();
}

void weir_guard_begin(bool workers)
{
    catch_system_calls();
    for (int kind = 0; kind < WEIR_GUARD_KINDS; kind++)
        guard.functions[kind] = NULL;
    guard.system_call = 0;
    guard.threads = 0;
    guard.workers = workers;
    guard.current = ++guard.latest;
}

void weir_guard_enter(void)
{
    const unsigned current = guard.current;
    if (!current)
        return;
    if (thread.counted != current) {
        thread.selector = 0;
        thread.counted = current;
        start_dispatch();
        guard.threads++;
    }
    thread.watched = current;
    thread.selector = 1;
}

void weir_guard_leave(void)
{
    thread.selector = 0;
    thread.watched = 0;
}

weir_guard_report weir_guard_end(void)
{
    weir_guard_leave();
    guard.current = 0;
    weir_guard_report report = { .threads = guard.threads };
    for (int kind = 0; kind < WEIR_GUARD_KINDS; kind++)
        if (guard.functions[kind])
            snprintf(report.offences[kind], sizeof *report.offences, "%s", guard.functions[kind]);
    if (guard.system_call)
        snprintf(report.offences[WEIR_GUARD_SYSTEM_CALL], sizeof *report.offences, "system call %d",
                 guard.system_call - 1);
    return report;
}

static void enter_if_worker(void)
{
    const unsigned current = guard.current;
    if (!current || !guard.workers || thread.named == current || is_watched())
        return;
    thread.named = current;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, "weir/worker") == 0)
        weir_guard_enter();
}

void weir_guard_note(weir_guard_kind kind, const char *function)
{
    enter_if_worker();
    if (is_watched())
        atomic_compare_exchange_strong(&guard.functions[kind], &(const char *){ NULL }, function);
}

void weir_guard_pause(void)
{
    thread.selector = 0;
}

void weir_guard_resume(void)
{
    enter_if_worker();
    thread.selector = (char)is_watched();
}
