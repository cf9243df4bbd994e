/* Stages, and who runs which: the lock-free part of scheduling.
 *
 * Whoever sets a stage's RUNNING bit owns all its nodes until they clear it. The control thread
 * gets the same ownership by setting FENCED and waiting for RUNNING to clear. Both bits change by
 * sequentially consistent operations, which order one owner's work before the next one's. */
#ifndef ENGINE_SCHEDULER_H
#define ENGINE_SCHEDULER_H

#include "engine/system.h"
#include "graph/support.h"
#include "ringbuf/ring.h"

#include <pthread.h>

enum {
    LIVE_PRIORITY = 10, /* of sources that cannot wait: above every stream */
    PRIORITIES,
    MAX_STAGES = 1 << 18,
};

enum {
    STAGE_WOKEN = 1 << 0, /* there may be work that its owner has not seen */
    STAGE_RUNNING = 1 << 1,
    STAGE_FENCED = 1 << 2,
    STAGE_EARLY = 1 << 3, /* the engine has not started */
    STAGE_GONE = 1 << 4,
};

typedef struct stage {
    _Alignas(CACHE_LINE) _Atomic uint32_t state;
    _Atomic int priority;
    _Atomic bool hosted; /* runs inside the host's push */
    bool blocking;       /* has an I/O thread, and no slot */
    uint32_t slot;
    int doorbell; /* an eventfd that wakes the I/O thread of a source; else -1 */
    struct scheduler *scheduler;

    /* The owner's. */
    _Alignas(CACHE_LINE) struct cds_list_head nodes;
    struct node *heads;
    bool changed;     /* an edit may have made a cut due */
    unsigned untimed; /* passes to go before one is timed */
    unsigned weight;  /* passes that the next timed one stands for */
    int64_t flushed;  /* when slow signals were last handed on */
    bool overdue;     /* it is time to do so again */
    int descriptor;   /* that a blocking source waits for, or -1 */
    struct stage *next_claimed;
    _Atomic uint64_t batches;

    /* The control thread's. */
    size_t references;
    struct cds_list_head link;
    pthread_t thread;
    bool has_thread, gathered;
    double start;             /* of the stream that this is the home of, when that is in the past */
    _Atomic uint64_t dropped; /* in the stream that this is the home of */
} stage;

/* Which stage has which slot. Published through RCU, which also keeps a stage alive for a worker
 * that has found it here. */
typedef struct {
    size_t capacity;
    _Atomic(stage *) slots[];
} schedule;

typedef struct scheduler {
    _Atomic(schedule *) schedule;
    _Atomic uint32_t words; /* of each bitmap that are in use */
    _Atomic uint64_t
        *bitmap; /* a bit for each ready slot; word w of priority p is w * PRIORITIES + p */
    _Alignas(CACHE_LINE) _Atomic int32_t ready[PRIORITIES];
    _Alignas(CACHE_LINE) _Atomic uint32_t epoch; /* workers sleep on this */
    _Atomic uint32_t sleepers, spinners;
    _Atomic uint32_t guests; /* host threads that are where a worker would be in a read section */
    _Atomic bool closing;
    uint32_t lowest_vacancy; /* the control thread's */
} scheduler;

/* A thread on the data path. */
typedef struct {
    char *top;       /* the free end of its scratch memory */
    unsigned weight; /* passes that this one's timing stands for; 0 if it is not timed */
    enum {
        OUTSIDER, /* an I/O thread, or a host that only pushes or pulls */
        WORKER,
        GUEST, /* a host in weir_step() */
        HOST,  /* a host that runs its own pool in a push */
    } role;
    stage *claimed;            /* by a HOST, and still to be run */
    uint32_t turn[PRIORITIES]; /* where its round of each priority goes on */
} runner;

/* [control] */
bool weir_scheduler_init(scheduler *s);
void weir_scheduler_free(scheduler *s);
bool weir_scheduler_enrol(scheduler *s, stage *st);
void weir_scheduler_withdraw(scheduler *s, stage *st);
/* Returns when no thread can still reach a stage that was withdrawn before the call. */
void weir_scheduler_synchronize(scheduler *s);

/* [control] Takes all the stages in an array, or none: gives the one that did not stop in time. */
stage *weir_stages_fence(const array *stages, int64_t deadline);
void weir_stages_unfence(const array *stages);
/* [control] Lets a stage run that was made before the start. */
void weir_stage_admit(stage *st);

/* [rt] Has a stage run soon. `r` may be NULL. */
void weir_stage_wake(stage *st, runner *r);
bool weir_stage_claim(stage *st);
void weir_stage_release(stage *st, bool more, runner *r);

/* [rt] Releases `previous`, if any, and claims the most urgent ready stage, if any. */
stage *weir_scheduler_next(scheduler *s, runner *r, stage *previous, bool more);

/* [rt] Wakes a worker if one sleeps. */
void weir_scheduler_signal(scheduler *s);

/* [rt] The highest priority that has a ready stage, or -1. */
static inline int scheduler_urgency(const scheduler *s)
{
    int priority = PRIORITIES - 1;
    while (priority >= 0 && atomic_load(&s->ready[priority]) <= 0)
        priority--;
    return priority;
}

#endif
