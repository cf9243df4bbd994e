/* Reload: running the scripts into a sketch, and committing how it differs from their last result.
 *
 * The scripts run in a new interpreter, which replaces the old one only after the commit. */
#include <math.h>
#include <string.h>
#include <weir/difference.h>

#include "lua/handlers.h"
#include "lua/language.h"
#include "lua/load.h"
#include "lua/match.h"

typedef struct {
    weir_runtime *runtime;
    weir_interpreter *fresh;
    weir_graph *sketch, *live;
    weir_receipt **waiting, **landed;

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

/* Adds `step` to the count under `key` in the table on top of the stack, and returns the sum. */
static lua_Integer tally(lua_State *L, uint64_t key, int step)
{
    lua_rawgeti(L, -1, (lua_Integer)key);
    lua_Integer count = lua_tointeger(L, -1) + step;
    lua_pushinteger(L, count);
    lua_rawseti(L, -3, (lua_Integer)key);
    lua_pop(L, 1);
    return count;
}

static uint64_t timed_hash(const weir_timed_edit *timed)
{
    return weir_hash(weir_operations_hash(timed->first, false), &timed->at, sizeof(timed->at));
}

/* The earliest time at which the two schedules differ. What comes after may depend on it. */
static double first_difference(lua_State *L, weir_timed_edit *const schedules[2])
{
    double time = INFINITY;
    lua_newtable(L);
    for (int i = 0; i < 2; i++)
        for (const weir_timed_edit *timed = schedules[i]; timed; timed = timed->next)
            tally(L, timed_hash(timed), i ? 1 : -1);
    for (int i = 0; i < 2; i++)
        for (const weir_timed_edit *timed = schedules[i]; timed; timed = timed->next)
            if (tally(L, timed_hash(timed), 0) != 0)
                time = fmin(time, timed->at);
    lua_pop(L, 1);
    return time;
}

/* Marks as due the old edits to withdraw and the new ones to commit. An edit before the first
 * difference is the same in both, and keeps its number. */
static void choose_timed_edits(lua_State *L, reload *r)
{
    weir_timed_edit *const schedules[2] = { r->runtime->interpreter->timed, r->fresh->timed };
    double changed = first_difference(L, schedules), past = -1;
    lua_newtable(L);
    for (size_t i = 0; r->waiting[i]; i++)
        tally(L, r->waiting[i]->edit, 1);
    for (weir_timed_edit *old = schedules[0]; old; old = old->next)
        old->due = old->at >= changed && tally(L, old->number, 0);
    for (size_t i = 0; r->landed[i]; i++)
        past = fmax(past, r->landed[i]->at);
    lua_newtable(L);
    for (weir_timed_edit *old = schedules[0]; old; old = old->next) {
        lua_pushinteger(L, (lua_Integer)old->number);
        lua_rawseti(L, -2, (lua_Integer)timed_hash(old));
    }
    for (weir_timed_edit *timed = schedules[1]; timed; timed = timed->next) {
        timed->due = timed->at >= changed && timed->at > past;
        timed->number = timed->at < changed ? (uint64_t)tally(L, timed_hash(timed), 0) : 0;
    }
    lua_pop(L, 2);
}

static bool record_timed(weir_edit *edit, const weir_timed_edit *timed, weir_error *error)
{
    bool done = edit && weir_edit_at(edit, timed->at, timed->origin, error);
    for (const weir_lua_operation *o = timed->first; done && o; o = o->next)
        done = weir_edit_record(edit, &o->operation, error) != NULL;
    return done;
}

static weir_timed_edit *find_due(weir_timed_edit *timed, uint64_t number)
{
    while (timed && !(timed->due && timed->number == number))
        timed = timed->next;
    return timed;
}

/* Latest first, since one may need an earlier one. Each then has the number 0. */
static bool withdraw_timed_edits(reload *r, weir_error *error)
{
    size_t count = 0;
    while (r->waiting[count])
        count++;
    while (count--) {
        weir_timed_edit *old = find_due(r->runtime->interpreter->timed, r->waiting[count]->edit);
        if (old && !weir_edit_cancel(r->runtime->engine, old->number, error))
            return false;
        if (old)
            old->number = 0;
    }
    return true;
}

static void restore_timed_edits(reload *r)
{
    weir_engine *engine = r->runtime->engine;
    weir_error error;
    weir_edit *edit = NULL;
    bool done = true;
    weir_timed_edit *first = r->runtime->interpreter->timed;
    for (weir_timed_edit *old = first; done && old; old = old->next)
        if (old->due && !old->number)
            done = (edit || (edit = weir_edit_begin(engine, &error))) &&
                   record_timed(weir_edit_follow(edit, &error), old, &error);
    uint64_t number = done && edit ? weir_edit_commit(edit, &error) : 0;
    if (!done && edit)
        weir_edit_abort(edit);
    if (!done || (edit && !number)) {
        weir_error_set(&error, error.code, "a refused reload lost timed edits: %s", error.message);
        weir_announce(engine, WEIR_NOTICE_ERROR, error.message);
    }
    for (weir_timed_edit *old = first; number && old; old = old->next)
        if (old->due && !old->number)
            old->number = ++number;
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
    const weir_lua_operation *old = r->runtime->interpreter->trials, *fresh = r->fresh->trials;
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

/* Lists the old interpreter's plugins in the new one too. Returns how many others there are, which
 * it leaves on the stack. A plugin that is loaded stays as it is, whatever its file now holds. */
static int push_new_plugins(lua_State *L, const reload *r)
{
    lua_State *old = r->runtime->interpreter->state;
    int plugins = weir_lua_table(L, WEIR_TABLE_PLUGINS);
    lua_newtable(L);
    lua_Integer count = (lua_Integer)lua_rawlen(L, plugins);
    for (lua_Integer i = 1;; i++) {
        lua_rawgeti(old, weir_lua_table(old, WEIR_TABLE_PLUGINS), i);
        const char *path = lua_tostring(old, -1);
        lua_pop(old, 2);
        if (!path)
            break;
        weir_lua_note_plugin(L, path);
        lua_pushboolean(L, true);
        lua_setfield(L, plugins + 1, path);
    }
    for (lua_Integer i = 1; i <= count; i++) {
        luaL_checkstack(L, LUA_MINSTACK, NULL);
        lua_rawgeti(L, plugins, i);
        lua_pop(L, lua_getfield(L, plugins + 1, lua_tostring(L, -1)) == LUA_TNIL ? 1 : 2);
    }
    return lua_gettop(L) - plugins - 1;
}

static bool try_commit(lua_State *L, reload *r, int plugins, weir_error *error)
{
    bool done = (r->edit = weir_edit_begin(r->runtime->engine, error)) != NULL;
    r->changes = (size_t)plugins;
    for (int i = -plugins; done && i < 0; i++)
        done = weir_edit_plugin(r->edit, lua_tostring(L, i), error);
    done = done && weir_graph_difference(&r->start, r->result, record, r, error) &&
           record_trials(r, error);
    for (const weir_timed_edit *timed = r->fresh->timed; done && timed; timed = timed->next) {
        r->changes += timed->due;
        done = !timed->due || record_timed(weir_edit_follow(r->edit, error), timed, error);
    }
    if (done && r->changes)
        return (r->number = weir_edit_commit(r->edit, error)) != 0;
    if (r->edit)
        weir_edit_abort(r->edit);
    return done;
}

/* Only the engine knows which times have passed; it names the edit by its origin. */
static bool skip_past_edit(reload *r, const weir_error *error)
{
    weir_timed_edit *earliest = NULL;
    for (weir_timed_edit *timed = r->fresh->timed; timed; timed = timed->next)
        if (timed->due && (!earliest || timed->at < earliest->at))
            earliest = timed;
    if (error->code != WEIR_CONFLICT || !earliest)
        return false;
    earliest->due = false;
    return true;
}

static int apply_difference(lua_State *L)
{
    reload *r = lua_touserdata(L, 1);
    weir_engine *engine = r->runtime->engine;
    weir_error error;
    if (!(r->live = weir_graph_copy(engine, &error)) ||
        !(r->waiting = weir_edits_waiting(engine, &error)) ||
        !(r->landed = weir_edits_landed(engine, &error)))
        return weir_lua_raise(L, &error);
    r->result = weir_lua_match(L, r->sketch, r->runtime->result, r->live);
    indexes in = { .previous = weir_lua_index_graph(L, r->runtime->result) };
    in.result = weir_lua_index_graph(L, r->result);
    in.live = weir_lua_index_graph(L, r->live);
    choose_streams(L, r, &in);
    choose_blocks(L, r, &in);
    choose_timed_edits(L, r);
    int plugins = push_new_plugins(L, r);

    /* Nothing below may raise until the engine's waiting edits are whole again. */
    bool done = withdraw_timed_edits(r, &error);
    while (done && !try_commit(L, r, plugins, &error))
        done = skip_past_edit(r, &error);
    if (done)
        return 0;
    restore_timed_edits(r);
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
    uint64_t number = r->number;
    for (weir_timed_edit *timed = r->fresh->timed; timed; timed = timed->next)
        if (timed->due)
            timed->number = ++number;
    runtime->interpreter = r->fresh;
    runtime->sketch = r->sketch;
    runtime->result = r->result;
    r->fresh = old;
    r->sketch = old_sketch;

    weir_error error;
    if (!weir_dispatcher_update(runtime, &error))
        weir_announce(runtime->engine, WEIR_NOTICE_ERROR, error.message);
    if (r->passed_over) {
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
    weir_receipts_free(r.landed);
    if (edit)
        *edit = r.number;
    return done;
}
