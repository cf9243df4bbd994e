/* The result of `status` as tables. */
#include "cli/console/fields.h"
#include "cli/console/render.h"

#include <math.h>
#include <string.h>

enum {
    BAR_LENGTH = 20
};

static const double stuck_seconds = 1;

static phrase percent(double share)
{
    return phrase_of("%.*f%%", share < 0.0995 ? 2 : 1, 100 * share);
}

static phrase delay_at(const json_t *stream, const char *key)
{
    return number_at(stream, key) > 0 ? duration(number_at(stream, key)) : phrase_of("-");
}

/* What is known of one stream, pool or worker, now and at the start of the interval. */
typedef struct {
    json_t *now;
    const json_t *before; /* NULL if the interval is the whole run, or it is new */
} readings;

static readings within(readings outer, const char *key)
{
    return (readings){ json_object_get(outer.now, key), json_object_get(outer.before, key) };
}

static double growth(readings r, const char *key)
{
    return fmax(number_at(r.now, key) - number_at(r.before, key), 0);
}

/* Also gives the block to look at. */
static const char *state_of(readings stream, const char **block)
{
    static const char *const troubles[][3] = {
        { "failed", "failed_block", "FAILED" },
        { "running", "running_block", "STUCK" },
        { "overloaded", "overloaded_block", "BEHIND" },
    };
    bool losing = stream.before && growth(stream, "dropped") > 0;
    for (size_t i = 0; i < sizeof troubles / sizeof *troubles; i++) {
        *block = text_at(stream.now, troubles[i][1]);
        if (number_at(stream.now, troubles[i][0]) >= (i == 1 ? stuck_seconds : 1))
            return i == 2 && losing ? "LOSING" : troubles[i][2];
    }
    *block = text_at(stream.now, "heaviest_block");
    return losing                                                   ? "LOSING"
           : growth(stream, "time") + growth(stream, "batches") > 0 ? "ok"
                                                                    : "idle";
}

static void print_streams(FILE *out, readings streams)
{
    table rows = { .layout = "llrrrrrrl" };
    table_head(&rows, "stream|state|priority|load|delay p99|max|queue|dropped|block");
    /* Those in trouble come first. */
    for (int trouble = 1; trouble >= 0; trouble--) {
        const char *name, *block;
        json_t *stream;
        json_object_foreach (streams.now, name, stream) {
            const char *state = state_of(within(streams, name), &block);
            if ((*state < 'a') != trouble)
                continue;
            double own = number_at(stream, "priority");
            double effective = number_at(stream, "effective_priority");
            table_add(&rows, "%s", name);
            table_add(&rows, "%s", state);
            table_add(&rows, "%.0f%s", own,
                      effective > own ? phrase_of(">%.0f", effective).text : "");
            table_add(&rows, "%s", percent(number_at(stream, "load")).text);
            table_add(&rows, "%s", delay_at(stream, "delay_p99").text);
            table_add(&rows, "%s", delay_at(stream, "delay_max").text);
            table_add(&rows, "%.0f%%", 100 * number_at(stream, "queue"));
            table_add(&rows, "%s", grouped(number_at(stream, "dropped")).text);
            table_add(&rows, "%s", block);
        }
    }
    table_print(&rows, out);
}

static void print_workers(FILE *out, readings workers, double seconds)
{
    table rows = { .layout = "lllrrl" };
    table_head(&rows, "worker|pool|cpus|batches/s|busy||");
    const char *name;
    json_t *worker;
    json_object_foreach (workers.now, name, worker) {
        /* The row "others" sums the threads for I/O and long steps, and the host's. */
        bool numbered = json_object_get(worker, "pool");
        double busy =
            fmin(growth(within(workers, name), "busy") / seconds, numbered ? 1 : INFINITY);
        if (!numbered && busy == 0)
            continue;
        char bar[BAR_LENGTH + 1] = "";
        memset(bar, '#', (size_t)lround(fmin(busy, 1) * BAR_LENGTH));
        table_add(&rows, "%s", name);
        table_add(&rows, "%s", text_at(worker, "pool"));
        table_add(&rows, "%s", text_at(worker, "cpus"));
        table_add(&rows, "%s",
                  grouped(round(growth(within(workers, name), "batches") / seconds)).text);
        table_add(&rows, "%s", percent(busy).text);
        table_add(&rows, "%s", bar);
    }
    table_print(&rows, out);
}

void render_status(FILE *out, json_t *status, const json_t *before)
{
    readings all = { status, before }, engine = within(all, "engine");
    fprintf(out, "up %s, %s, load %s, %s lost%s\n\n",
            duration(number_at(engine.now, "seconds")).text,
            counted(number_at(engine.now, "workers"), "worker").text,
            percent(number_at(engine.now, "load")).text,
            counted(number_at(engine.now, "lost"), "item").text,
            json_is_true(json_object_get(engine.now, "overloaded")) ? ": OVERLOADED" : "");
    print_streams(out, within(all, "streams"));
    fputc('\n', out);
    print_workers(out, within(all, "workers"), fmax(growth(engine, "seconds"), 1e-9));
}
