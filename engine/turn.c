/* One turn of a stage: steps its runs while they have input and room, and wakes its neighbours. */
#include "engine/node.h"

#define TURN (200 * MICROSECOND)       /* before it gives way to an equal */
#define SLOW_PASS (20 * MICROSECOND)   /* long enough to be timed every time */
#define LONGEST_WAIT (5 * MILLISECOND) /* of a few items for the rest of their batch */
#define TIMED_ONE_IN 13                /* a prime, so as not to fall in step with a block */

void weir_outlet_wake(outlet *o, bool all, runner *r)
{
    feed *f;
    weir_channel_flush(&o->channel);
    o->news = false;
    if (o->port)
        weir_port_signal(o->port);
    FOR_LINKED (f, &o->feeds, link) {
        stage *reader = f->reader->stage;
        if (reader == o->writer->stage)
            continue;
        if (all || f->urgent || cursor_backlog(&f->cursor) >= o->channel.items.capacity / 4)
            weir_stage_wake(reader, r);
        else
            o->news = true;
    }
}

/* The items that the head may take for this outlet's sake; 0 until that is worth a step. */
static size_t outlet_limit(outlet *o, size_t stride)
{
    ring *items = &o->channel.items;
    size_t wanted = (size_t)((double)stride * o->gain) + 1;
    size_t room = excess(ring_room(items, wanted + o->slack), o->slack);
    if (room < MIN(wanted, items->capacity / 8) || !channel_can_note(&o->channel))
        return 0;
    return room >= wanted ? stride : (size_t)((double)room / o->gain);
}

static size_t run_limit(node *head)
{
    size_t limit = head->stride;
    for (outlet *o = head->run_outlets; o && limit; o = o->next_in_run) {
        size_t allowed = outlet_limit(o, limit);
        if (!allowed) {
            /* The flag comes before the second look; pairs with the fence in free_writer(). */
            atomic_store(&o->starved, true);
            atomic_thread_fence(memory_order_seq_cst);
            allowed = outlet_limit(o, limit);
        }
        limit = allowed;
    }
    return limit;
}

/* Wakes a writer that waits for room: when there is plenty, or when no more will come. */
static void free_writer(feed *f, bool idle, runner *r)
{
    if (!f || !f->moved || !f->source ||
        (!idle && cursor_backlog(&f->cursor) > f->outlet->channel.items.capacity / 2))
        return;
    f->moved = false;
    /* Our position comes before the look at the flag; pairs with the fence in run_limit(). */
    atomic_thread_fence(memory_order_seq_cst);
    if (RELAXED_LOAD(f->outlet->starved) && atomic_exchange(&f->outlet->starved, false))
        weir_stage_wake(f->source->stage, r);
}

static bool step(node *head, runner *r)
{
    if (head->ending)
        return false;
    size_t limit = run_limit(head);
    bool busy = limit && weir_head_step(head, limit, r);
    for (outlet *o = head->run_outlets; o; o = o->next_in_run)
        if (o->news)
            weir_outlet_wake(o, head->stage->overdue || !busy, r);
    for (const version *v = head->inputs ? node_reading(head) : NULL; v; v = v->next)
        for (unsigned i = 0; i < head->inputs; i++)
            free_writer(v->feeds[i], !busy, r);
    return busy;
}

/* After an edit, a cut may lie where a node already stands, with no item on its way to meet it. */
static void meet_cuts(stage *st, runner *r)
{
    node *n;
    st->changed = false;
    FOR_LINKED (n, &st->nodes, link) {
        node_advance(n, r);
        const feed *f = n->ending || !n->inputs ? NULL : node_reading(n)->feeds[0];
        if (f && !f->outlet && f->source->ending)
            weir_node_end(n, f->source->ending, r);
    }
}

static bool pass(stage *st, runner *r)
{
    uint64_t steps = 0;
    for (node *head = st->heads; head; head = head->next_head)
        while (step(head, r)) {
            steps++;
            /* A ring within the stage is emptied while its items are still in the cache. */
            if (!head->inner)
                break;
        }
    COUNT_UP(st->batches, steps);
    return steps;
}

bool weir_stage_run(stage *st, runner *r)
{
    scheduler *s = st->scheduler;
    int64_t began = 0;
    r->weight = 0;
    st->descriptor = -1;
    if (st->changed)
        meet_cuts(st, r);
    for (;;) {
        int64_t before = st->untimed ? 0 : now();
        r->weight = st->untimed ? 0 : st->weight;
        if (!pass(st, r))
            return false;

        bool spent = st->overdue = false;
        if (st->untimed) {
            st->untimed--;
        } else {
            int64_t after = now();
            st->weight = after - before < SLOW_PASS ? TIMED_ONE_IN : 1;
            st->untimed = st->weight - 1;
            began = began ? began : before;
            spent = after - began > TURN;
            st->overdue = after - st->flushed > LONGEST_WAIT;
            st->flushed = st->overdue ? after : st->flushed;
        }
        if (RELAXED_LOAD(st->state) & STAGE_FENCED)
            return true;
        if (r->role != WORKER && r->role != GUEST)
            continue;
        int urgency = scheduler_urgency(s), own = RELAXED_LOAD(st->priority);
        if (urgency > own || (spent && (urgency == own || r->role == GUEST)))
            return true;
        if (urgency >= 0)
            weir_scheduler_signal(s);
    }
}
