/* The threads that run stages: workers, I/O threads, and the host's own. */
#include "engine/state.h"

#include <hwloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <urcu/urcu-memb.h>

_Thread_local bool weir_on_data_path;

/* Signals are the host's, so the new thread has every one blocked. */
bool weir_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                       weir_error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(thread, NULL, body, argument);
    bool started = !errno || weir_error_set(error, WEIR_SYSTEM, "cannot start a thread: %m");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_setname_np(*thread, name);
    return started;
}

size_t weir_allowed_cores(void)
{
    cpu_set_t allowed[WEIR_MAX_WORKERS * 8 / CPU_SETSIZE];
    return sched_getaffinity(0, sizeof allowed, allowed)
               ? 1
               : (size_t)CPU_COUNT_S(sizeof allowed, allowed);
}

static __attribute__((noinline)) void touch_stack(void)
{
    char depth[128 * KIB];
    explicit_bzero(depth, sizeof depth);
}

static bool has_work(scheduler *s)
{
    return scheduler_urgency(s) >= 0 || atomic_load(&s->closing);
}

/* At most one worker spins, and briefly: that catches the next batch of a busy neighbour without a
 * system call on either side. */
static bool spin_for_work(scheduler *s, int64_t duration)
{
    uint32_t none = 0;
    if (!duration || !atomic_compare_exchange_strong(&s->spinners, &none, 1))
        return false;
    for (int64_t until = now() + duration; !has_work(s) && now() < until;)
        caa_cpu_relax();
    atomic_store(&s->spinners, 0);
    return has_work(s);
}

static void sleep_for_work(scheduler *s)
{
    uint32_t epoch = atomic_load(&s->epoch);
    atomic_fetch_add(&s->sleepers, 1);
    if (!has_work(s))
        sleep_on(&s->epoch, epoch, NEVER);
    atomic_fetch_sub(&s->sleepers, 1);
}

static void *work(void *argument)
{
    const worker *self = argument;
    scheduler *s = &self->engine->commons.scheduler;
    runner r = { .top = self->scratch, .role = WORKER };
    urcu_memb_register_thread();
    touch_stack();
    set_float_mode(DATA_PATH_MODE);
    weir_on_data_path = true;
    atomic_fetch_add(&self->engine->workers_ready, 1);
    wake_sleepers(&self->engine->workers_ready, 1);

    stage *st = NULL;
    for (bool more = false;
         (st = weir_scheduler_next(s, &r, st, more)) || !atomic_load(&s->closing);) {
        if (!st) {
            if (!spin_for_work(s, RELAXED_LOAD(self->engine->spin)))
                sleep_for_work(s);
            continue;
        }
        if (scheduler_urgency(s) >= 0)
            weir_scheduler_signal(s);
        more = weir_stage_run(st, &r);
    }
    urcu_memb_unregister_thread();
    return NULL;
}

/* Gives each worker its own part of the allowed cores, with caches shared as little as may be.
 * Where that cannot be done, the system places them. */
static void place_workers(const weir_engine *engine)
{
    size_t count = engine->worker_count;
    hwloc_topology_t topology;
    if (count < 2 || count > weir_allowed_cores() || hwloc_topology_init(&topology))
        return;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                           HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                           HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    hwloc_cpuset_t parts[WEIR_MAX_WORKERS] = { 0 };
    if (!hwloc_topology_load(topology)) {
        hwloc_obj_t root = hwloc_get_root_obj(topology);
        hwloc_distrib(topology, &root, 1, parts, (unsigned)count, INT_MAX, 0);
    }
    for (size_t i = 0; i < count && parts[i]; i++) {
        hwloc_set_thread_cpubind(topology, engine->workers[i].thread, parts[i], 0);
        hwloc_bitmap_free(parts[i]);
    }
    hwloc_topology_destroy(topology);
}

bool weir_workers_start(weir_engine *engine, weir_error *error)
{
    for (size_t i = 0; i < MAX(engine->worker_count, 1); i++) {
        worker *w = &engine->workers[i];
        w->engine = engine;
        if (!w->scratch && !(w->scratch = zeroed(SCRATCH_SIZE)))
            return out_of_memory(error);
        if (!engine->options.manual && !w->running &&
            !(w->running = weir_thread_start(&w->thread, "weir/worker", work, w, error)))
            return false;
    }
    for (uint32_t ready; (ready = engine->workers_ready) < engine->worker_count;)
        sleep_on(&engine->workers_ready, ready, NEVER);
    place_workers(engine);
    return true;
}

void weir_workers_stop(weir_engine *engine)
{
    scheduler *s = &engine->commons.scheduler;
    atomic_store(&s->closing, true);
    atomic_fetch_add(&s->epoch, 1);
    wake_sleepers(&s->epoch, INT_MAX);
    for (size_t i = 0; engine->workers && i < MAX(engine->worker_count, 1); i++) {
        if (engine->workers[i].running)
            pthread_join(engine->workers[i].thread, NULL);
        free(engine->workers[i].scratch);
    }
}

static void wait_for_io(stage *st, uint32_t state)
{
    if (st->doorbell < 0) {
        sleep_on(&st->state, state, NEVER);
        return;
    }
    struct pollfd watched[] = { { st->doorbell, POLLIN }, { state ? -1 : st->descriptor, POLLIN } };
    eventfd_t rings;
    poll(watched, 2, -1);
    if (watched[0].revents)
        eventfd_read(st->doorbell, &rings);
    if (watched[1].revents)
        atomic_fetch_or(&st->state, STAGE_WOKEN);
}

static void *serve_io(void *argument)
{
    stage *st = argument;
    runner r = { .role = OUTSIDER };
    set_float_mode(DATA_PATH_MODE);
    weir_on_data_path = true;
    for (uint32_t state; !((state = atomic_load(&st->state)) & STAGE_GONE);) {
        if (state != STAGE_WOKEN)
            wait_for_io(st, state);
        else if (weir_stage_claim(st))
            weir_stage_release(st, weir_stage_run(st, &r), &r);
    }
    return NULL;
}

bool weir_io_thread_start(stage *st, weir_error *error)
{
    if (st->blocking && !st->has_thread)
        st->has_thread = weir_thread_start(&st->thread, "weir/io", serve_io, st, error);
    return st->has_thread || !st->blocking;
}

void weir_io_thread_stop(stage *st)
{
    atomic_fetch_or(&st->state, STAGE_GONE);
    if (!st->has_thread)
        return;
    wake_sleepers(&st->state, INT_MAX);
    if (st->doorbell >= 0)
        eventfd_write(st->doorbell, 1);
    pthread_join(st->thread, NULL);
    st->has_thread = false;
}

/* A host's thread on the data path, and what it had before. */
typedef struct {
    unsigned mode;
    bool was_on_data_path;
} visit;

static visit arrive(void)
{
    visit v = { float_mode(), weir_on_data_path };
    set_float_mode(DATA_PATH_MODE);
    weir_on_data_path = true;
    return v;
}

static void depart(visit v)
{
    set_float_mode(v.mode);
    weir_on_data_path = v.was_on_data_path;
}

void weir_host_run(stage *st, char *scratch)
{
    if (!scratch) {
        weir_stage_wake(st, NULL);
        return;
    }
    runner r = { .top = scratch, .role = HOST };
    visit v = arrive();
    weir_stage_wake(st, &r);
    while ((st = r.claimed)) {
        r.claimed = st->next_claimed;
        weir_stage_release(st, weir_stage_run(st, &r), &r);
    }
    depart(v);
}

bool weir_step(weir_engine *engine, double seconds)
{
    scheduler *s = &engine->commons.scheduler;
    if (!engine->options.manual || !atomic_load(&engine->commons.started) ||
        atomic_exchange(&engine->stepping, true))
        return false;
    runner *r = &engine->stepper;
    r->top = engine->workers[0].scratch;
    r->role = GUEST;
    visit v = arrive();
    int64_t deadline = deadline_after(seconds);
    for (stage *st = weir_scheduler_next(s, r, NULL, false); st;) {
        bool more = weir_stage_run(st, r);
        if (now() >= deadline) {
            weir_stage_release(st, more, r);
            break;
        }
        st = weir_scheduler_next(s, r, st, more);
    }
    depart(v);
    atomic_store(&engine->stepping, false);
    return scheduler_urgency(s) >= 0;
}
