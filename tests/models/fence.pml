/* The fence gives the control thread sole ownership, and loses no work, whether it ends in an edit,
 * a refusal or a timeout. It takes two stages: one that a worker or a pushing host runs, and a
 * blocking source, whose I/O thread polls a doorbell and a descriptor. */
#define WORKERS 1
#define POOLED 0
#define SOURCE 1

#include "scheduler.pml"

byte owners[STAGES];
bool work[STAGES]; /* for the source, that its descriptor is readable */
bool changed[STAGES], doorbell, finished;

inline enqueue(st, by_worker) {
    if
    :: st == SOURCE -> doorbell = true
    :: else -> enqueue_in_pool(st, by_worker)
    fi
}

inline stage_run(st) {
    d_step { owners[st]++; assert(owners[st] == 1); changed[st] = false }
    if
    :: d_step { work[st] -> work[st] = false; more = WOKEN }
    :: !work[st]
    fi
    owners[st]--
}

active proctype worker() {
    byte self, own = NONE, seen, more;
    worker_main()
}

/* weir_host_run() */
active proctype host() {
    byte seen, more;
    work[POOLED] = true
    if
    :: stage_wake(POOLED, false)
    :: if
        :: take(POOLED, 0)
        :: take(POOLED, WOKEN)
        fi
        stage_run(POOLED)
        release(POOLED, false, false)
    fi
}

active proctype device() { work[SOURCE] = true }

/* serve_io() and wait_for_io(). */
active proctype io_thread() {
    byte seen, more;
    bool watches;
    do
    :: take(SOURCE, WOKEN)
        stage_run(SOURCE)
        release(SOURCE, true, false)
    :: d_step { state[SOURCE] != WOKEN -> watches = !(state[SOURCE] & WOKEN) }
        if
        :: d_step { doorbell -> doorbell = false }
        :: watches && work[SOURCE] -> state[SOURCE] = state[SOURCE] | WOKEN
        fi
        watches = false
    od
}

/* A patient wait has no deadline, which would hide a lost wake-up. */
inline await_owner(st) {
    do
    :: d_step { state[st] & RUNNING -> seen = state[st] }
        d_step { fencer_asleep[st] = state[st] == seen; seen = 0 }
        if
        :: !fencer_asleep[st]
        :: !patient -> fencer_asleep[st] = false; goto unfence
        fi
    :: !(state[st] & RUNNING) -> break
    od
}

/* weir_stage_plan() */
inline plan(st) {
    changed[st] = true
    state[st] = state[st] | WOKEN
}

inline lift(st) {
    if
    :: d_step { state[st] == (FENCED | WOKEN) -> state[st] = WOKEN } enqueue(st, false)
    :: d_step { state[st] != (FENCED | WOKEN) -> state[st] = state[st] & ~FENCED }
    fi
}

active proctype control() {
    byte seen;
    bool patient;
    if
    :: patient = true
    :: skip
    fi
    state[POOLED] = state[POOLED] | FENCED
    state[SOURCE] = state[SOURCE] | FENCED
    await_owner(POOLED)
    await_owner(SOURCE)
    atomic { assert(!owners[POOLED] && !owners[SOURCE]); owners[POOLED]++; owners[SOURCE]++ }
    if
    :: plan(POOLED); plan(SOURCE)
    :: skip /* the edit is refused */
    fi
    atomic { owners[POOLED]--; owners[SOURCE]-- }
unfence:
    patient = false
    lift(POOLED)
    lift(SOURCE)
    finished = true
}

active proctype judge() {
    timeout /* nothing can move */
    assert(finished && !work[POOLED] && !work[SOURCE] && !changed[POOLED] && !changed[SOURCE])
}
