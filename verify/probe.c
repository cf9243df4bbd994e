/* A block type that stands between the engine and the type on trial, to apply a run's conditions.
 *
 * An instance is exactly the block's own, with no room for a pointer, so the run is a global: a
 * process makes one run at a time. */
#include "verify/failing.h"
#include "verify/trial.h"

static weir_run *run;
static void *(*engine_allocate)(weir_setup *, size_t count, size_t size);

static void *allocate(weir_setup *setup, size_t count, size_t size)
{
    if (!weir_failing_due())
        return engine_allocate(setup, count, size);
    weir_refuse(setup, "out of memory");
    return NULL;
}

static bool prepare(void *self, weir_setup *setup)
{
    const weir_block_type *type = run->trial->type;
    setup->user = type->user;
    engine_allocate = setup->allocate;
    setup->allocate = allocate;
    if (run->conditions.failing)
        weir_failing_begin(run->conditions.failing, (const void *)type->prepare);

    const bool prepared = !type->prepare || type->prepare(self, setup);

    if (run->conditions.failing)
        run->reached |= weir_failing_end();
    setup->allocate = engine_allocate;
    /* Later instances declare the same, and are prepared while workers read this. */
    if (prepared && !run->prepared) {
        run->trial->declared = *setup;
        run->prepared = true;
    }
    return prepared;
}

static void start(void *self, weir_batch *batch)
{
    weir_guard_enter();
    run->instances++;
    if (run->trial->type->start)
        run->trial->type->start(self, batch);
}

static size_t call(size_t (*function)(void *, weir_batch *), void *self, weir_batch *batch,
                   size_t room)
{
    weir_guard_enter();
    return run->conditions.fenced ? weir_call_fenced(run->trial, function, self, batch, room)
                                  : function(self, batch);
}

static size_t process(void *self, weir_batch *batch)
{
    const weir_setup *declared = &run->trial->declared;
    const bool events = declared->out.type == WEIR_EVENT;
    return call(run->trial->type->process, self, batch,
                events ? batch->count * declared->in[0].channels : batch->outputs);
}

/* Splits a source's batches, and ends it when it has given enough. */
static size_t process_source(void *self, weir_batch *batch)
{
    const uint64_t length = run->trial->length;
    const uint64_t left = batch->first < length ? length - batch->first : 0;
    const size_t room = left < batch->outputs ? left : batch->outputs;
    batch->count = batch->outputs = weir_split(run, batch->first, room);
    const size_t given = room ? call(run->trial->type->process, self, batch, batch->outputs) : 0;
    batch->ended |= given >= left;
    return given;
}

static size_t drain(void *self, weir_batch *batch)
{
    batch->count = 0;
    return call(run->trial->type->drain, self, batch, 1);
}

weir_block_type weir_probe_type(weir_run *new_run)
{
    run = new_run;
    weir_block_type type = *run->trial->type;
    type.name = "verify_probe";
    type.prepare = prepare;
    type.start = start;
    type.process = type.flags & WEIR_SOURCE ? process_source : process;
    type.drain = type.drain ? drain : NULL;
    return type;
}
