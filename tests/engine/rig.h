/* What the engine's tests share: short ways to edit, and blocks whose arithmetic is exact. */
#ifndef TESTS_ENGINE_RIG_H
#define TESTS_ENGINE_RIG_H

#include "tests/unit.h"

#include <weir/weir.h>

#define PATIENCE 60.0 /* seconds after which a test that waits has hung */
#define SETTINGS(...) ((const weir_setting[]){ __VA_ARGS__, { 0 } })
#define N(name, value)           \
    {                            \
        name, weir_number(value) \
    }
#define T(name, value)         \
    {                          \
        name, weir_text(value) \
    }

/* Waits for a condition. */
#define UNTIL(...) \
    for (double since_ = rig_clock(); !(__VA_ARGS__); rig_pause(since_, #__VA_ARGS__))
double rig_clock(void);
void rig_pause(double since, const char *condition);

/* All that one `record` block was given, from its start to its end. Only the first channel. */
typedef struct {
    char label[32];
    weir_rate rate;
    uint64_t first, count; /* with the gaps, which read as RIG_GAP */
    uint32_t *values;
    weir_mark *marks;
    size_t mark_count, capacity;
    bool disorder; /* an item came twice, or late */
} recording;

#define RIG_GAP 0xdeadbeef

typedef struct {
    weir_engine *engine;
    recording *recordings[4096];
    _Atomic size_t recording_count;
    _Atomic bool hold; /* `stuck` blocks do not return meanwhile */
    _Atomic unsigned holding;
    weir_block_type types[6];
} rig;

/* Opens an engine that has these types, all on i32 and all wrapping around:
 *   mix{salt, length, up, down, chunk}  output k is rig_mix() of the items up to k * down / up
 *   sum{with}                           3 * input + with
 *   record{label}, record_slowly{label} keep a recording; the latter on an I/O thread
 *   stuck{}                             passes items on, when `hold` is false
 *   fails{at}                           passes items on, up to that sample */
rig *rig_open(weir_options options);
/* Closes the engine if that has not been done. */
void rig_free(rig *r);
/* Waits for the graph to finish, and closes the engine. */
void rig_finish(rig *r);

static inline uint32_t rig_mix(uint32_t sum, uint32_t salt, uint32_t age, uint32_t item)
{
    return sum + (2 * (salt + age) + 1) * item + salt;
}

/* The item that tests push at a sample. */
static inline uint32_t rig_signal(uint64_t sample)
{
    return (uint32_t)(sample * 0x9e3779b97f4a7c15 >> 29) | 1;
}

/* Pushes all of `count` items of the signal, from `*sample` on. */
void rig_push(weir_port *port, uint64_t *sample, size_t count);

void rig_load(rig *r, const char *script);
/* Runs Lua as one edit and gives its number, or 0. */
uint64_t rig_commit(rig *r, const char *script, weir_error *error);
/* The same, and waits for the receipt. */
weir_receipt *rig_edit(rig *r, const char *script);
weir_port *rig_port(rig *r, const char *address);
void rig_start(rig *r);
double rig_get(rig *r, const char *variable);
/* The first recording with this label. */
const recording *rig_recording(const rig *r, const char *label);

#endif
