/* The functions of scene.h. */
#include "tests/engine/scene.h"

#include <dirent.h>
#include <ftw.h>
#include <unistd.h>

/* Declares `text`, filled in from the caller's printf-style arguments. */
#define FORMAT(text, format)                         \
    char text[2048];                                 \
    va_list arguments;                               \
    va_start(arguments, format);                     \
    vsnprintf(text, sizeof text, format, arguments); \
    va_end(arguments)

weir_error scene_error;
static char home[] = "/tmp/weir-engine-XXXXXX";

void scene_fail(const char *call, const char *file, int line)
{
    fail_msg("%s:%d: %s: %s", file, line, call, scene_error.message);
    abort();
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind;
    return place->level ? remove(path) : 0;
}

static int empty_home(void)
{
    return nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int scene_enter(void **state)
{
    (void)state;
    return !mkdtemp(home) || chdir(home);
}

int scene_leave(void **state)
{
    (void)state;
    return empty_home() || rmdir(home);
}

size_t count_entries(const char *directory)
{
    size_t count = 0;
    DIR *entries = opendir(directory);
    MUST(entries);
    while (readdir(entries))
        count++;
    closedir(entries);
    return count - 2;
}

static void keep_notice(void *user, const weir_notice *notice)
{
    scene *s = user;
    if (s->notice_count == COUNT(s->notices))
        return;
    noted *n = &s->notices[s->notice_count];
    *n = (noted){ notice->kind, .sample = notice->sample, .count = notice->count,
                  .edit = notice->receipt ? notice->receipt->edit : 0 };
    snprintf(n->block, sizeof n->block, "%s", notice->block);
    snprintf(n->message, sizeof n->message, "%s", notice->message);
    s->notice_count++;
}

const noted *scene_notice(const scene *s, weir_notice_kind kind, const char *block)
{
    for (const noted *n = s->notices; n < s->notices + s->notice_count; n++)
        if (n->kind == kind && (!block || !strcmp(n->block, block)))
            return n;
    return NULL;
}

scene *scene_open(weir_options options, const char *script)
{
    scene *s = calloc(1, sizeof *s);
    MUST(s);
    s->rig = rig_open(options);
    s->engine = s->rig->engine;
    rig_load(s->rig, script);
    s->in = weir_port_open(s->engine, "s/in", NULL);
    MUST(weir_subscribe(s->engine, keep_notice, s, &scene_error));
    rig_start(s->rig);
    scene_step(s);
    return s;
}

void scene_finish(scene *s)
{
    if (s->in)
        weir_push_end(s->in);
    UNTIL (scene_step(s), weir_wait(s->engine, 0))
        ;
}

void scene_free(scene *s)
{
    weir_port_close(s->in);
    weir_receipt_free(s->receipt);
    rig_free(s->rig);
    free(s);
    assert_int_equal(empty_home(), 0);
}

void scene_step(scene *s)
{
    while (weir_step(s->engine, 1))
        continue;
}

uint64_t scene_count(scene *s, const char *variable, ...)
{
    FORMAT(name, variable);
    return (uint64_t)rig_get(s->rig, name);
}

void scene_reach(scene *s, const char *variable, uint64_t count)
{
    const double since = rig_clock();
    while (scene_step(s), rig_get(s->rig, variable) < (double)count)
        rig_pause(since, variable);
    assert_int_equal(rig_get(s->rig, variable), count);
}

void scene_feed(scene *s, uint64_t end)
{
    while (s->sample < end) {
        rig_push(s->in, &s->sample, end - s->sample < 250 ? end - s->sample : 250);
        UNTIL (scene_step(s), rig_get(s->rig, "s.time") * 1000 > (double)s->sample - 0.5)
            ;
    }
    scene_step(s);
}

uint64_t scene_commit(scene *s, const char *script, ...)
{
    FORMAT(code, script);
    const uint64_t number = rig_commit(s->rig, code, &scene_error);
    if (!number)
        fail_msg("%s: %s", code, scene_error.message);
    return number;
}

void scene_land(scene *s, uint64_t edit)
{
    MUST(edit);
    weir_receipt_free(s->receipt);
    UNTIL (scene_step(s), s->receipt = weir_edit_wait(s->engine, edit, 0, &scene_error))
        MUST(scene_error.code == WEIR_TIMEOUT);
}

void scene_edit(scene *s, const char *script, ...)
{
    FORMAT(code, script);
    scene_land(s, scene_commit(s, "%s", code));
}

void scene_refuse(scene *s, const char *script, const char *reason)
{
    if (rig_commit(s->rig, script, &scene_error))
        fail_msg("accepted: %s", script);
    expect_mention(scene_error.message, reason);
}

weir_change scene_change(const scene *s, const char *block)
{
    for (size_t i = 0; i < s->receipt->change_count; i++)
        if (!strcmp(s->receipt->changes[i].block, block))
            return s->receipt->changes[i];
    fail_msg("the receipt does not name %s", block);
    return (weir_change){ 0 };
}

const recording *scene_recording(const scene *s, const char *label, uint64_t first, uint64_t end)
{
    const recording *r = rig_recording(s->rig, label);
    assert_false(r->disorder);
    assert_int_equal(r->first, first);
    assert_int_equal(r->first + r->count, end);
    return r;
}

static void expect_item(const recording *r, uint64_t sample, uint32_t value)
{
    if (sample - r->first >= r->count)
        fail_msg("%s lacks sample %" PRIu64, r->label, sample);
    else if (r->values[sample - r->first] != value)
        fail_msg("%s has %#x at sample %" PRIu64 ", not %#x", r->label,
                 r->values[sample - r->first], sample, value);
}

void expect_mixture(const recording *r, uint64_t first, uint64_t end, mixture m)
{
    for (uint64_t sample = first; sample < end; sample++) {
        const uint64_t newest = sample * (m.down ? m.down : 1);
        uint32_t sum = 0;
        for (uint32_t age = 0; age < m.length; age++)
            sum = rig_mix(sum, m.salt, age, newest >= m.known + age ? rig_signal(newest - age) : 0);
        expect_item(r, sample, sum);
    }
}

void expect_signal(const recording *r, uint64_t first, uint64_t end)
{
    expect_mixture(r, first, end, (mixture){ .length = 1 });
}

void expect_gap(const recording *r, uint64_t first, uint64_t end)
{
    for (uint64_t sample = first; sample < end; sample++)
        expect_item(r, sample, RIG_GAP);
}

void expect_mention(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is missing from: %s", part, text);
}
