/* A started rig, in an empty working directory, whose notices are kept. A test feeds its input,
 * "s/in", and steps a manual engine only through these functions, so it knows where all stands. */
#ifndef TESTS_ENGINE_SCENE_H
#define TESTS_ENGINE_SCENE_H

#include "tests/engine/rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define MANUAL ((weir_options){ .manual = true })
#define WORKERS(count) ((weir_options){ .workers = (count) })

/* Scripts begin with one of these. At 1000 Hz, a time in milliseconds is a sample. */
#define INPUT "stream('s'):app_in{ name = 'in', type = 'i32', rate = 1000, overflow = 'wait' }"
#define LIVE_INPUT "stream('s'):app_in{ name = 'in', type = 'i32', rate = 1000 }"

/* Of the latest call on the test's own thread. */
extern weir_error scene_error;
#define MUST(call) ((call) ? (void)0 : scene_fail(#call, __FILE__, __LINE__))
void scene_fail(const char *call, const char *file, int line);

typedef struct {
    weir_notice_kind kind;
    char block[64], message[256];
    uint64_t sample, count, edit;
} noted;

typedef struct {
    rig *rig;
    weir_engine *engine;
    weir_port *in;         /* NULL if there is no s/in */
    uint64_t sample;       /* the next to be pushed */
    weir_receipt *receipt; /* of the latest edit that was waited for */
    noted notices[1024];   /* the first ones */
    _Atomic size_t notice_count;
} scene;

/* For cmocka_run_group_tests(): make the working directory, and remove it. */
int scene_enter(void **state);
int scene_leave(void **state);

scene *scene_open(weir_options options, const char *script);
/* Ends the input and waits for the graph to finish. Variables can still be read. */
void scene_finish(scene *s);
/* Closes the engine and empties the directory. */
void scene_free(scene *s);

/* Lets a manual engine do all that it can. */
void scene_step(scene *s);
/* Pushes the signal up to `end`, and waits until s/in has passed it on. */
void scene_feed(scene *s, uint64_t end);
/* Waits until a counter has come to `count`, and fails if it passes that. */
void scene_reach(scene *s, const char *variable, uint64_t count);
WEIR_PRINTF(2) uint64_t scene_count(scene *s, const char *variable, ...);

/* These run Lua as one edit: giving its number; waiting for it to land; or expecting a refusal. */
WEIR_PRINTF(2) uint64_t scene_commit(scene *s, const char *script, ...);
WEIR_PRINTF(2) void scene_edit(scene *s, const char *script, ...);
void scene_refuse(scene *s, const char *script, const char *reason);
void scene_land(scene *s, uint64_t edit);
/* What the latest receipt says of a block. */
weir_change scene_change(const scene *s, const char *block);

/* The first notice of a kind about a block, or about anything if that is NULL; or NULL. */
const noted *scene_notice(const scene *s, weir_notice_kind kind, const char *block);

/* A `mix` of the signal. Its items before `known` are taken for zeros. */
typedef struct {
    uint32_t salt, length, down;
    uint64_t known;
} mixture;

/* Check the samples [first, end) of a recording. */
void expect_mixture(const recording *r, uint64_t first, uint64_t end, mixture m);
void expect_signal(const recording *r, uint64_t first, uint64_t end);
void expect_gap(const recording *r, uint64_t first, uint64_t end);
/* Gives a recording that holds exactly the samples [first, end), each once. */
const recording *scene_recording(const scene *s, const char *label, uint64_t first, uint64_t end);
void expect_mention(const char *text, const char *part);

/* Not counting "." and "..". */
size_t count_entries(const char *directory);

#endif
