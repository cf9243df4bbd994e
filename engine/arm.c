/* Arms an edit: fences its stages, and links its changes into the running graph. */
#include "engine/edit.h"
#include "engine/window.h"

#define HURRY_AFTER (70 * MILLISECOND)
#define LAND_AFTER (90 * MILLISECOND)
#define LAND_FILES_AFTER (2 * SECOND) /* a receipt should mean that the old file is complete */
#define STUCK_AFTER (2 * SECOND)

/* One slow stage must not keep all the others waiting, so it is waited for alone. */
static bool fence(const array *stages, weir_error *error)
{
    int64_t deadline = now() + STUCK_AFTER;
    for (int64_t patience = 2 * MILLISECOND;; patience *= 2) {
        stage *slow = weir_stages_fence(stages, now() + patience);
        if (!slow)
            return true;
        if (weir_stages_fence(&(array){ (void *[]){ slow }, 1 }, deadline))
            return weir_error_set(error, WEIR_TIMEOUT, "%s has not returned for %d s",
                                  cds_list_entry(slow->nodes.next, node, link)->address,
                                  (int)(STUCK_AFTER / SECOND));
    }
}

static void link_change(weir_edit *edit, change *c)
{
    weir_engine *engine = edit->engine;
    node *n = c->node;
    version *v = c->version;
    v->serial = edit->serial;
    *(n->latest ? &n->latest->next : &n->oldest) = v;
    n->latest = v;
    if (!n->upcoming && !n->ending)
        n->upcoming = v;
    for (unsigned i = 0; c->before && i < n->inputs; i++)
        c->left[i] = c->new_feed[i] ? c->before->feeds[i] : NULL;
    c->before = NULL;
    if (c->window.memory) {
        weir_window_exchange(n, &c->window);
        n->history = n->window.history;
        n->room = n->window.capacity - n->history;
    }
    if (c->fresh) {
        n->references++;
        n->linked = true;
        n->polled = v->block->type->flags & WEIR_LIVE && !n->stage->blocking;
        cds_list_add_tail(&n->link, &n->stage->nodes);
        engine->running++;
        engine->finished &= n->hidden;
        engine->stopped = false;
    }
    if (c->fresh && v->block->type->flags & WEIR_SOURCE) {
        cds_list_add_tail(&n->source_link, &engine->sources);
        engine->regate = true;
    }
    engine->retiring += !v->block;
    if (!v->block && n->port)
        n->port->removed = true;
    if (n->ending)
        weir_keeper_add_chore(engine, n);
}

/* Signals that meet in a block keep one time from then on. */
static void join_timebases(const assembly *a)
{
    for (size_t i = 0; i < a->affected.count; i++) {
        const entry *e = a->affected.items[i];
        for (unsigned j = 0; e->runtime && j < e->spec->input_count; j++) {
            const node *n = e->runtime,
                       *source = graph_find(&a->layer, e->spec->inputs[j])->runtime;
            weir_timebase_join(n->timebase, source->timebase);
        }
    }
}

static void apply_options(const assembly *a, const entry *e)
{
    node *n = e->runtime;
    stream_options options = weir_graph_options(&a->layer, e->spec->stream);
    bool live_source = e->live && !e->spec->input_count;
    n->live = e->live;
    weir_stage_configure(a->edit->engine, n->stage, &options, live_source);
    if (e->spec->input_count || n->port || n->mourned)
        return;
    int64_t tick = (int64_t)MAX(200 * MICROSECOND, MIN(options.latency / 4, 0.025) * SECOND);
    weir_pacer_set(a->edit->engine, n, live_source ? tick : 0);
}

static void publish(assembly *a)
{
    weir_edit *edit = a->edit;
    weir_engine *engine = edit->engine;
    FOR_EACH (step, s, edit->steps)
        if (is_control_step(s))
            weir_control_apply(engine, s->operation.target, s->operation.settings);
    engine->reprioritise |= a->wires.count > 0;
    join_timebases(a);
    weir_cuts_choose(edit);
    weir_wiring_connect(a);
    if (!edit->cuts.count)
        weir_cuts_rewind(edit);
    edit->land_by = LAND_AFTER;
    FOR_EACH (change, c, edit->changes) {
        node *n = c->node;
        link_change(edit, c);
        weir_cut_place(edit, c, c->since > 0 && !edit->cuts.count ? n->home->start : c->time,
                       false);
        if (c->fresh && n->port && n->port->is_input)
            n->port->pushed = n->port->outlet.channel.sample = n->latest->feeds[0]->cursor.sample =
                n->received;
        if (c->fresh && n->port)
            weir_port_link(n->port, n);
        if (n->is_sink && n->stage->blocking)
            edit->land_by = LAND_FILES_AFTER;
    }
    for (size_t i = 0; i < a->affected.count && !engine->options.check_only; i++)
        apply_options(a, a->affected.items[i]);
    for (size_t i = 0; i < a->stages.count; i++)
        weir_stage_plan(a->stages.items[i]);
}

/* A removed stream's home lasts until its nodes have gone. */
static void drop_homes(const assembly *a)
{
    const entry *e;
    FOR_LINKED (e, &a->layer.entries, link) {
        const entry *old = graph_find(a->layer.below, e->key);
        if (old && !old->spec->type && (!e->spec || e->runtime != old->runtime))
            weir_stage_drop(a->edit->engine, old->runtime);
    }
}

bool weir_arm(assembly *a, weir_error *error)
{
    weir_edit *edit = a->edit;
    weir_engine *engine = edit->engine;
    if (!fence(&a->stages, error))
        return false;
    a->armed = weir_cuts_check(edit, error);
    if (a->armed)
        publish(a);
    weir_stages_unfence(&a->stages);
    if (!a->armed)
        return false;

    FOR_EACH (step, s, edit->steps)
        if (is_control_step(s)) {
            weir_crew_arrange(engine);
            bell_ring(&engine->commons.keeper);
            break;
        }
    drop_homes(a);
    weir_graph_merge(&a->layer);
    edit->state = EDIT_ARMED;
    edit->hurry_at = edit_is_timed(edit) || edit->hasty ? NEVER : now() + HURRY_AFTER;
    edit->land_by = edit_is_timed(edit) ? NEVER : now() + edit->land_by;
    cds_list_add_tail(&edit->link, &engine->armed);
    return true;
}
