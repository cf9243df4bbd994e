/* Every counter at once: `metrics` for Prometheus, and `status` for people and for weir top. */
#include "console/command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "console/json.h"

typedef enum {
    ENGINE,
    POOL,
    WORKER,
    STREAM,
    BLOCK,
} owner_kind;

static const char *const kind_names[] = { "engine", "pool", "worker", "stream", "block" };

/* What a variable's name says. */
typedef struct {
    owner_kind kind;
    char owner[WEIR_MAX_NAME + 1]; /* of a block, its stream */
    char block[WEIR_MAX_NAME + 1];
    const char *field;
} name_parts;

static name_parts split(const char *name)
{
    name_parts parts = { STREAM, .field = strchr(name, '.') + 1 };
    int first = (int)strcspn(name, "/."), second = (int)(parts.field - name) - first - 2;
    snprintf(parts.owner, sizeof(parts.owner), "%.*s", first, name);
    for (owner_kind kind = ENGINE; kind <= WORKER; kind++)
        if (strcmp(parts.owner, kind_names[kind]) == 0)
            parts.kind = kind;
    if (second < 0)
        return parts;
    if (parts.kind == STREAM)
        parts.kind = BLOCK;
    snprintf(parts.kind == BLOCK ? parts.block : parts.owner, WEIR_MAX_NAME + 1, "%.*s", second,
             name + first + 1);
    return parts;
}

/* A metric is called weir_KIND_FIELD and its suffix, which ends in _total if it is a counter. */
typedef struct {
    owner_kind kind;
    const char *field, *suffix;
} metric;

/* clang-format off */
static const metric metrics[] = {
    { ENGINE, "seconds", "_total" }, { ENGINE, "workers", "" }, { ENGINE, "load", "_ratio" },
    { ENGINE, "overloaded", "" }, { ENGINE, "batches", "_total" },
    { ENGINE, "lost", "_items_total" }, { ENGINE, "failed", "_blocks_total" },

    { POOL, "workers", "" }, { POOL, "queued", "_stages" }, { POOL, "batches", "_total" },
    { POOL, "busy", "_seconds_total" }, { POOL, "operations", "_total" },

    { WORKER, "batches", "_total" }, { WORKER, "busy", "_seconds_total" },
    { WORKER, "operations", "_total" },

    { STREAM, "effective_priority", "" }, { STREAM, "latency", "_seconds" },
    { STREAM, "load", "_cores" }, { STREAM, "time", "_seconds" }, { STREAM, "batches", "_total" },
    { STREAM, "dropped", "_items_total" }, { STREAM, "delay_p50", "_seconds" },
    { STREAM, "delay_p99", "_seconds" }, { STREAM, "delay_p999", "_seconds" },
    { STREAM, "delay_max", "_seconds" },

    { BLOCK, "read", "_items_total" }, { BLOCK, "written", "_items_total" },
    { BLOCK, "dropped", "_items_total" }, { BLOCK, "invalid", "_values_total" },
    { BLOCK, "queued", "_items" }, { BLOCK, "capacity", "_items" },
    { BLOCK, "busy", "_seconds_total" }, { BLOCK, "load", "_cores" },
    { BLOCK, "running", "_seconds" }, { BLOCK, "overloaded", "" }, { BLOCK, "failed", "" },
};
/* clang-format on */

/* Names need no escaping: they hold only letters, digits, '_' and '-'. */
static void write_metric(FILE *file, const metric *m, const weir_variables *all)
{
    char name[64];
    snprintf(name, sizeof(name), "weir_%s_%s%s", kind_names[m->kind], m->field, m->suffix);
    bool described = false;
    for (const weir_variable *v = all->variables; v < all->variables + all->count; v++) {
        /* A block's own parameter may have a counter's name. */
        if (strcmp(strchr(v->name, '.') + 1, m->field) != 0 || (m->kind == BLOCK && v->settable))
            continue;
        name_parts parts = split(v->name);
        if (parts.kind != m->kind)
            continue;
        if (!described)
            fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, v->doc, name,
                    strstr(m->suffix, "_total") ? "counter" : "gauge");
        described = true;
        fputs(name, file);
        if (m->kind == BLOCK)
            fprintf(file, "{stream=\"%s\",block=\"%s\"}", parts.owner, parts.block);
        else if (m->kind != ENGINE)
            fprintf(file, "{%s=\"%s\"}", kind_names[m->kind], parts.owner);
        if (v->value.kind == WEIR_VALUE_COUNT)
            fprintf(file, " %" PRIu64 "\n", v->value.count);
        else
            fprintf(file, " %.15g\n", v->value.number);
    }
}

json_t *weir_command_metrics(weir_call *call)
{
    weir_variables *all = weir_variables_read(call->engine, "*", &call->error);
    char *text = NULL;
    size_t size;
    FILE *file = all ? open_memstream(&text, &size) : NULL;
    bool whole = false;
    if (file) {
        for (size_t i = 0; i < sizeof(metrics) / sizeof(*metrics); i++)
            write_metric(file, &metrics[i], all);
        whole = !ferror(file);
        whole &= fclose(file) == 0;
    }
    json_t *result = whole ? json_pack("{s:s}", "output", text) : NULL;
    free(text);
    weir_variables_free(all);
    return result;
}

/* The member `key` of `object`, made if need be; NULL without memory. */
static json_t *member(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Keeps the highest `value` under `key`, and its block's name under `key_block`. */
static bool keep_highest(json_t *stream, const char *key, double value, const char *block)
{
    char label[32];
    snprintf(label, sizeof(label), "%s_block", key);
    return value <= number_of(stream, key) ||
           (json_object_set_new(stream, key, weir_json_number(value)) == 0 &&
            json_object_set_new(stream, label, json_string(block)) == 0);
}

/* A stream stands for its blocks by the worst of them. `*queued` carries a block's count to its
 * capacity, which comes after it. */
static bool add_block_counter(json_t *stream, const name_parts *parts, double value, double *queued)
{
    static const char *const worst[][2] = {
        { "load", "heaviest" },
        { "running", "running" },
        { "overloaded", "overloaded" },
        { "failed", "failed" },
    };
    if (strcmp(parts->field, "queued") == 0)
        *queued = value;
    if (strcmp(parts->field, "capacity") == 0 && value > 0)
        return keep_highest(stream, "queue", *queued < value ? *queued / value : 1, parts->block);
    for (size_t i = 0; i < sizeof(worst) / sizeof(*worst); i++)
        if (strcmp(parts->field, worst[i][0]) == 0)
            return keep_highest(stream, worst[i][1], value, parts->block);
    return true;
}

json_t *weir_command_status(weir_call *call)
{
    static const char *const groups[] = { "engine", "pools", "workers", "streams", "streams" };
    weir_variables *all = weir_variables_read(call->engine, "*", &call->error);
    json_t *status = all ? json_pack("{s:{}, s:{}, s:{}, s:{}}", groups[ENGINE], groups[POOL],
                                     groups[WORKER], groups[STREAM])
                         : NULL;
    double queued = 0;
    for (size_t i = 0; status && i < all->count; i++) {
        const weir_variable *v = &all->variables[i];
        name_parts parts = split(v->name);
        json_t *group = json_object_get(status, groups[parts.kind]);
        json_t *owner = parts.kind == ENGINE ? group : member(group, parts.owner);
        bool added =
            parts.kind != BLOCK
                ? json_object_set_new(owner, parts.field, weir_json_value(&v->value)) == 0
                : v->settable || add_block_counter(owner, &parts, v->value.number, &queued);
        if (!added) {
            json_decref(status);
            status = NULL;
        }
    }
    weir_variables_free(all);
    return status;
}
