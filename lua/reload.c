/* Reload: running the scripts into a sketch, and committing how it differs from their last result.
 *
 * The scripts run in a new interpreter, which replaces the old one only after the commit. */
#include <string.h>
#include <weir/difference.h>

#include "lua/handlers.h"
#include "lua/language.h"
#include "lua/load.h"
#include "lua/match.h"
#include "lua/schedule.h"

enum {
    MOST_POOL_SETTINGS = 8 /* of one pool(); set() has one */
};

typedef struct {
    weir_runtime *runtime;
    weir_interpreter *fresh;
    weir_graph *sketch, *live;
    weir_receipt **waiting;

    const weir_graph *result; /* the sketch under its live names */
    weir_graph start;         /* what `result` is compared with */
    const char *passed_over;  /* a block or stream that the scripts changed, but that is gone */

    weir_edit *edit;
    size_t changes;
    uint64_t number;
} reload;

/* Tables of the three graphs, by name. */
typedef struct {
    int previous, result, live;
} indexes;

/* The previous result, corrected where the live graph has left it so far that an operation would
 * not apply: what was made by hand is the scripts' to change, and what was removed stays so. */
static void choose_streams(lua_State *L, reload *r, const indexes *in)
{
    const weir_graph *previous = r->runtime->result, *result = r->result;
    weir_stream_info *chosen =
        lua_newuserdatauv(L, (previous->stream_count + result->stream_count) * sizeof(*chosen), 0);
    r->start.streams = chosen;
    for (size_t i = 0; i < previous->stream_count; i++) {
        const char *name = previous->streams[i].name;
        const weir_stream_info *stream = weir_lua_lookup(L, in->live, name)
                                             ? &previous->streams[i]
                                             : weir_lua_lookup(L, in->result, name);
        if (stream)
            chosen[r->start.stream_count++] = *stream;
    }
    for (size_t i = 0; i < result->stream_count; i++) {
        const weir_stream_info *live = weir_lua_lookup(L, in->live, result->streams[i].name);
        if (live && !weir_lua_lookup(L, in->previous, live->name))
            chosen[r->start.stream_count++] = *live;
    }
}

/* The same for blocks. One that was replaced by hand is replaced back if the scripts change it. */
static void choose_blocks(lua_State *L, reload *r, const indexes *in)
{
    const weir_graph *previous = r->runtime->result, *result = r->result;
    weir_block_info *chosen =
        lua_newuserdatauv(L, (previous->block_count + result->block_count) * sizeof(*chosen), 0);
    r->start.blocks = chosen;
    for (size_t i = 0; i < previous->block_count; i++) {
        const weir_block_info *block = &previous->blocks[i];
        const weir_block_info *live = weir_lua_lookup(L, in->live, block->address);
        const weir_block_info *wanted = weir_lua_lookup(L, in->result, block->address);
        bool changed = wanted && weir_block_hash(wanted) != weir_block_hash(block);
        if (!live && changed)
            r->passed_over = wanted->address;
        if (!live)
            block = wanted;
        else if (changed && strcmp(live->type->name, block->type->name) != 0)
            block = live;
        if (block)
            chosen[r->start.block_count++] = *block;
    }
    for (size_t i = 0; i < result->block_count; i++) {
        const weir_block_info *live = weir_lua_lookup(L, in->live, result->blocks[i].address);
        if (live && !weir_lua_lookup(L, in->previous, live->address))
            chosen[r->start.block_count++] = *live;
    }
}

static bool record(void *user, const weir_operation *operation, const char *subject,
                   weir_error *error)
{
    reload *r = user;
    lua_State *L = r->fresh->state;
    weir_operation placed = *operation;
    lua_rawgetp(L, weir_lua_table(L, WEIR_TABLE_ORIGINS), subject);
    placed.origin = operation->origin ? operation->origin : lua_tostring(L, -1);
    lua_pop(L, 2);
    r->changes++;
    return weir_edit_record(r->edit, &placed, error) != NULL;
}

/* The trial that the scripts leave running beside a block, or NULL. */
static const weir_lua_operation *trial_of(const weir_lua_operation *o, const char *address)
{
    while (o && strcmp(o->operation.target, address) != 0)
        o = o->next;
    return o && o->operation.verb == WEIR_TRIAL ? o : NULL;
}

static bool record_trials(reload *r, weir_error *error)
{
    const weir_lua_operation *old = r->runtime->interpreter->extras, *fresh = r->fresh->extras;
    /* The block, or its trial, may be gone already. */
    for (const weir_lua_operation *o = old; o; o = o->next) {
        weir_operation dismiss = { WEIR_DISMISS, o->operation.target };
        if (o == trial_of(old, dismiss.target) && !trial_of(fresh, dismiss.target))
            r->changes += weir_edit_record(r->edit, &dismiss, NULL) != NULL;
    }
    for (const weir_lua_operation *o = fresh; o; o = o->next) {
        const char *address = o->operation.target;
        if (o == trial_of(fresh, address) &&
            weir_operations_hash(o, true) != weir_operations_hash(trial_of(old, address), true) &&
            !record(r, &o->operation, address, error))
            return false;
    }
    return true;
}

/* The latest operation that sets `name` of `target`, or with NULL that sets `target` at all. */
static const weir_lua_operation *setter_of(const weir_lua_operation *o, const char *target,
                                           const char *name)
{
    while (o && (o->operation.verb != WEIR_SET || strcmp(o->operation.target, target) != 0 ||
                 (name && !weir_setting_find(o->settings, name))))
        o = o->next;
    return o;
}

/* No scheduling setting is a list. */
static bool was_set(const weir_lua_operation *old, const char *target, const weir_setting *s)
{
    old = setter_of(old, target, s->name);
    const weir_value *was = old ? weir_setting_find(old->settings, s->name) : NULL;
    return was && was->kind == s->value.kind &&
           (was->text ? strcmp(was->text, s->value.text) == 0 : was->number == s->value.number);
}

/* What has changed of the engine, a pool or a worker. A new pool may have no setting. */
static bool record_scheduling(reload *r, weir_error *error)
{
    const weir_lua_operation *old = r->runtime->interpreter->extras, *fresh = r->fresh->extras;
    for (const weir_lua_operation *o = fresh; o; o = o->next) {
        if (o->operation.verb != WEIR_SET)
            continue;
        const char *target = o->operation.target;
        weir_setting changed[MOST_POOL_SETTINGS + 1] = { 0 };
        size_t count = 0;
        for (const weir_setting *s = o->settings; s->name && count < MOST_POOL_SETTINGS; s++)
            if (o == setter_of(fresh, target, s->name) && !was_set(old, target, s))
                changed[count++] = *s;
        weir_operation operation = o->operation;
        operation.settings = changed;
        if ((count || !setter_of(old, target, NULL)) && !record(r, &operation, target, error))
            return false;
    }
    return true;
}

/* A plugin that is loaded stays as it is, whatever its file now holds. */
static bool record_plugins(reload *r, weir_error *error)
{
    const char *path, *loaded;
    for (size_t i = 0; (path = weir_interpreter_path(r->fresh, WEIR_TABLE_PLUGINS, i)); i++) {
        size_t j = 0;
        do
            loaded = weir_interpreter_path(r->runtime->interpreter, WEIR_TABLE_PLUGINS, j++);
        while (loaded && strcmp(loaded, path) != 0);
        r->changes += !loaded;
        if (!loaded && !weir_edit_plugin(r->edit, path, error))
            return false;
    }
    return true;
}

static bool record_taps(reload *r, weir_error *error)
{
    for (size_t i = 0; i < r->fresh->handler_count; i++) {
        const weir_handler *handler = &r->fresh->handlers[i];
        if (!weir_dispatcher_needs_tap(r->runtime, handler))
            continue;
        r->changes++;
        if (!weir_dispatcher_tap(r->runtime, handler, r->edit, error))
            return false;
    }
    return true;
}

static bool try_commit(reload *r, weir_error *error)
{
    r->changes = 0;
    r->edit = weir_edit_begin(r->runtime->engine, error);
    bool done = r->edit && record_plugins(r, error) &&
                weir_graph_difference(&r->start, r->result, record, r, error) &&
                record_trials(r, error) && record_scheduling(r, error) &&
                weir_schedule_record(r->fresh, r->edit, error) && record_taps(r, error);
    r->changes += weir_schedule_next(r->fresh->timed) != NULL;
    if (done && r->changes)
        return (r->number = weir_edit_commit(r->edit, error)) != 0;
    if (r->edit)
        weir_edit_abort(r->edit);
    return done;
}

/* A time can pass while the reload is being prepared. The engine calls that a conflict. */
static bool skip_past_edit(reload *r, const weir_error *error)
{
    weir_timed_edit *next =
        error->code == WEIR_CONFLICT ? weir_schedule_next(r->fresh->timed) : NULL;
    if (next)
        next->due = false;
    return next != NULL;
}

static int apply_difference(lua_State *L)
{
    reload *r = lua_touserdata(L, 1);
    weir_engine *engine = r->runtime->engine;
    weir_error error;
    if (!(r->live = weir_graph_copy(engine, &error)) ||
        !(r->waiting = weir_edits_waiting(engine, &error)))
        return weir_lua_raise(L, &error);
    r->result = weir_lua_match(L, r->sketch, r->runtime->result, r->live);
    indexes in = { .previous = weir_lua_index_graph(L, r->runtime->result) };
    in.result = weir_lua_index_graph(L, r->result);
    in.live = weir_lua_index_graph(L, r->live);
    choose_streams(L, r, &in);
    choose_blocks(L, r, &in);
    const weir_interpreter *old = r->runtime->interpreter;
    weir_schedule_compare(L, old->timed, r->fresh->timed, r->waiting);
    const char *plugin;
    for (size_t i = 0; (plugin = weir_interpreter_path(old, WEIR_TABLE_PLUGINS, i)); i++)
        weir_lua_note_path(L, WEIR_TABLE_PLUGINS, plugin);

    /* Nothing below may raise until the engine's waiting edits are whole again. */
    bool done = weir_schedule_withdraw(engine, old->timed, r->waiting, &error);
    while (done && !try_commit(r, &error))
        done = skip_past_edit(r, &error);
    if (done)
        return 0;
    weir_schedule_restore(old);
    return weir_lua_raise(L, &error);
}

static int sketch_scripts(lua_State *L)
{
    reload *r = lua_touserdata(L, 1);
    weir_runtime *runtime = r->runtime;
    weir_run *run = weir_run_of(L);
    weir_error error;
    if (!(run->root = weir_edit_sketch(runtime->engine, &error)) ||
        !weir_edit_difference(run->root, NULL, runtime->before, &error))
        return weir_lua_raise(L, &error);
    weir_lua_run_scripts(L, (const char *const *)runtime->paths,
                         (const char *const *)runtime->arguments);
    r->sketch = weir_edit_graph(run->root, &error);
    return r->sketch ? 0 : weir_lua_raise(L, &error);
}

/* Leaves the old interpreter and sketch in `r`, to be freed. */
static void take_over(reload *r)
{
    weir_runtime *runtime = r->runtime;
    weir_interpreter *old = runtime->interpreter;
    weir_graph *old_sketch = runtime->sketch;
    weir_schedule_number(r->fresh->timed, r->number);
    runtime->interpreter = r->fresh;
    runtime->sketch = r->sketch;
    runtime->result = r->result;
    r->fresh = old;
    r->sketch = old_sketch;

    if (r->passed_over) {
        weir_error error;
        weir_error_set(&error, WEIR_NOT_FOUND,
                       "the script changes %s, which was removed while running and stays so",
                       r->passed_over);
        weir_announce(runtime->engine, WEIR_NOTICE_WARNING, error.message);
    }
}

static bool reload_scripts(reload *r, weir_error *error)
{
    weir_runtime *runtime = r->runtime;
    if (!runtime->paths)
        return weir_error_set(error, WEIR_NOT_FOUND, "no script has been loaded");
    if (runtime->interpreter->replaying)
        return weir_error_set(error, WEIR_CONFLICT,
                              "a journal that is replayed cannot be reloaded");
    if (!(r->fresh = weir_interpreter_open(runtime, error)))
        return false;
    weir_run run = { WEIR_RUN_SKETCH };
    bool done =
        weir_interpreter_run(r->fresh, &run, sketch_scripts, r, error) &&
        weir_interpreter_run(r->fresh, &(weir_run){ WEIR_RUN_CODE }, apply_difference, r, error);
    weir_run_abort(&run);
    weir_note_files(runtime, r->fresh, !done);
    if (done)
        take_over(r);
    weir_dispatcher_update(runtime);
    if (done && run.stop)
        weir_stop(runtime->engine);
    return done;
}

bool weir_reload(weir_engine *engine, uint64_t *edit, weir_error *error)
{
    reload r = { weir_runtime_enter(engine, error) };
    if (!r.runtime)
        return false;
    bool done = reload_scripts(&r, error);
    weir_interpreter_close(r.fresh);
    weir_runtime_leave(r.runtime);
    weir_graph_free(r.sketch);
    weir_graph_free(r.live);
    weir_receipts_free(r.waiting);
    if (edit)
        *edit = r.number;
    return done;
}
