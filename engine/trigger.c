/* Pairs events with a signal by time. The signal waits in its ring until every event that could
 * reach back to it is known, and each event waits in its own until the signal has come within the
 * block's foresight of it. So the block keeps neither, and meets them in an order that timing
 * cannot change. */
#include "engine/state.h"

/* What is known of the future. Instants are samples of the signal, and UINT64_MAX for never. */
typedef struct {
    uint64_t newest;   /* the first that the signal's writer has not reached */
    uint64_t fireable; /* the earliest that a later weir_fire() can have */
    moment end;        /* of the node */
} prospect;

static prospect prospect_of(const node *n)
{
    prospect p = { n->received, .end = NO_MOMENT };
    bool ended = false;
    const version *v = node_reading(n);
    for (; v && v->block; v = v->next) {
        const channel *signal = v->feeds[0]->cursor.channel;
        ended = atomic_load(&signal->ending);
        p.newest = MAX(p.newest, channel_sample(signal));
    }
    if (v)
        p.end = v->cut;
    p.fireable = ended || p.newest >= p.end.sample ? UINT64_MAX : p.newest;
    return p;
}

/* Finds the feed's next event before `edge`, and leaves it there. If there is none, `event->time`
 * is the time before which none can come. */
static bool peek(feed *f, double edge, weir_event *event)
{
    for (;;) {
        outlook view = weir_feed_look(f, 0);
        if (view.mark)
            continue;
        if (!view.count) {
            event->time = view.ending ? INFINITY : MAX(view.progress, f->from.edge);
            return false;
        }
        size_t count = 1;
        const weir_event *next = weir_cursor_read(&f->cursor, &count);
        if (!next)
            continue;
        *event = *next;
        if (event->time >= f->from.edge && event->time < edge)
            return true;
        cursor_advance(&f->cursor, 1);
        f->moved = true;
    }
}

/* Gives the feed that has the next event, as for peek(). The events run ahead of the node, so that
 * may be a feed of a version that it has not reached. */
static feed *next_event(const node *n, double end, weir_event *event)
{
    for (const version *v = n->current; n->inputs > 1 && v && v->block; v = v->next) {
        feed *f = v->feeds[1];
        double edge = MIN(f->until.edge, end);
        if (peek(f, edge, event))
            return f;
        if (event->time < edge)
            return NULL;
    }
    event->time = INFINITY;
    return NULL;
}

/* So many gaps and marks wait among the items that their writer has to stop. */
static bool is_crowded(const cursor *c)
{
    const ring *notes = &c->channel->notes;
    return ring_written(notes) - ring_position(&c->notes) >= notes->capacity / 2;
}

bool weir_trigger_step(node *n, uint64_t *allowed, runner *r)
{
    if (!n->current)
        return false;
    uint64_t foresight = n->current->block->setup.foresight;
    prospect p = prospect_of(n);
    weir_event event;
    feed *f = next_event(n, p.end.edge, &event);
    uint64_t triggered = isinf(event.time) ? UINT64_MAX : weir_sample_at(n->rate, event.time);
    uint64_t fired = n->fire_count ? n->fires[0] : UINT64_MAX;
    uint64_t due = excess(MIN(f ? triggered : UINT64_MAX, fired), foresight);
    if (due > n->received) {
        /* Rather than wait for ever on a writer that waits for it, the node gives up foresight. */
        uint64_t margin = is_crowded(&n->current->feeds[0]->cursor) ? 0 : foresight;
        *allowed = excess(MIN(due, excess(MIN(triggered, p.fireable), margin)), n->received);
        return false;
    }
    if (f && triggered <= fired) {
        cursor_advance(&f->cursor, 1);
        f->moved = true;
    } else {
        event = (weir_event){ fired, weir_time_of(n->rate, fired) };
        memmove(n->fires, n->fires + 1, --n->fire_count * sizeof *n->fires);
    }
    weir_node_flush(n, r);
    weir_call_trigger(n, &event, r);
    return true;
}

/* Gives NULL, or why not. */
static const char *fire(node *n)
{
    array one = { (void *[]){ n->stage }, 1 };
    if (weir_stages_fence(&one, now() + SECOND))
        return "its stream is stuck";
    const char *obstacle = n->ending                     ? "its input has ended"
                           : n->fire_count == MOST_FIRES ? "earlier ones still wait their turn"
                                                         : NULL;
    if (!obstacle)
        n->fires[n->fire_count++] = prospect_of(n).newest;
    weir_stages_unfence(&one);
    weir_stage_wake(n->stage, NULL);
    return obstacle;
}

bool weir_fire(weir_engine *engine, const char *address, weir_error *error)
{
    if (!admit(engine, error))
        return false;
    const entry *e = weir_graph_expect_block(&engine->graph, address, error);
    bool fireable = e && e->instance->type->trigger;
    const char *obstacle = fireable && e->runtime ? fire(e->runtime) : NULL;
    if (e && !fireable)
        weir_error_set(error, WEIR_INVALID, "%s cannot be fired: it is a %s, not a capture",
                       address, e->spec->type);
    if (obstacle)
        weir_error_set(error, WEIR_CONFLICT, "%s cannot be fired: %s", address, obstacle);
    unlock(engine);
    return fireable && !obstacle;
}
