/* weir check --fit: predicts a graph's load on this machine, by running a copy.
 *
 * What is live is paced in the copy too: small batches and cold caches are part of the cost. */
#include "cli/fit.h"

#include "cli/cli.h"
#include "cli/console/fields.h"
#include "cli/rehearsal.h"

#include <math.h>
#include <stdlib.h>

static const double usual_seconds = 2;
static const double growing_queue = 0.02; /* of its capacity */

typedef struct {
    double load, heaviest_load;
    const char *heaviest;
    bool live, behind;
    bool unreached; /* a block got no item, so its cost is unknown */
    bool queueing;
} stream_fit;

typedef struct {
    const weir_graph *graph;
    stream_fit *streams;
    double workers, load, live_load; /* cores */
    const char *behind, *unreached;  /* a stream that is, or NULL */
} prediction;

static void add_block(stream_fit *stream, weir_engine *copy, const weir_block_info *block)
{
    const char *address = block->address;
    stream->live |= block->live;
    stream->behind |= counter(copy, address, "overloaded") + counter(copy, address, "dropped") > 0;
    stream->queueing |=
        counter(copy, address, "queued") > growing_queue * counter(copy, address, "capacity");
    if (rehearsal_replaces(block) || block->type->flags & WEIR_SINK)
        return;
    double load = counter(copy, address, "load");
    stream->unreached |= counter(copy, address, block->input_count ? "read" : "written") == 0 &&
                         !(block->type->flags & WEIR_TAKES_EVENTS);
    stream->load += load;
    if (load > stream->heaviest_load) {
        stream->heaviest_load = load;
        stream->heaviest = address;
    }
}

static void measure(prediction *p, weir_engine *copy)
{
    p->workers = counter(copy, "engine", "workers");
    for (size_t i = 0; i < p->graph->block_count; i++)
        add_block(&p->streams[p->graph->blocks[i].stream], copy, &p->graph->blocks[i]);
    for (size_t i = 0; i < p->graph->stream_count; i++) {
        stream_fit *stream = &p->streams[i];
        /* A little above one core, the run is too short for the queue to raise the alarm. */
        stream->behind |= stream->live && stream->load > 1 && stream->queueing;
        p->load += stream->load;
        p->live_load += stream->live ? stream->load : 0;
        if (stream->behind && !p->behind)
            p->behind = p->graph->streams[i].name;
        if (stream->unreached && !p->unreached)
            p->unreached = p->graph->streams[i].name;
    }
}

static bool fits(const prediction *p)
{
    return !p->behind && p->live_load <= p->workers;
}

static void print_table(const prediction *p)
{
    table rows = { .layout = "llrlr" };
    table_head(&rows, "stream|pace|load|heaviest block|its load");
    for (size_t i = 0; i < p->graph->stream_count; i++) {
        const stream_fit *stream = &p->streams[i];
        table_add(&rows, "%s", p->graph->streams[i].name);
        table_add(&rows, "%s", stream->behind ? "BEHIND" : stream->live ? "live" : "can wait");
        table_add(&rows, "%s%.2f%%", stream->unreached ? "over " : "", 100 * stream->load);
        table_add(&rows, "%s", stream->heaviest ? stream->heaviest : "-");
        table_add(&rows, "%.2f%%", 100 * stream->heaviest_load);
    }
    table_print(&rows, stdout);
    printf("\n%s: real time needs %.3g cores, %.1f%% of %s", fits(p) ? "fits" : "does not fit",
           p->load, 100 * p->load / p->workers, counted(p->workers, "worker").text);
    if (p->behind)
        printf("; %s fell behind", p->behind);
    else if (fits(p) && p->load > p->workers)
        printf("; what can wait will run slower than that");
    putchar('\n');
}

static void print_as_json(const prediction *p)
{
    json_t *streams = json_object();
    for (size_t i = 0; i < p->graph->stream_count; i++) {
        const stream_fit *stream = &p->streams[i];
        json_object_set_new(
            streams, p->graph->streams[i].name,
            or_exit(json_pack("{s:f, s:b, s:b, s:b, s:s?}", "load", stream->load, "live",
                              stream->live, "behind", stream->behind, "complete",
                              !stream->unreached, "heaviest", stream->heaviest)));
    }
    print_json(json_pack("{s:b, s:f, s:i, s:o}", "fits", fits(p), "load", p->load, "workers",
                         (int)p->workers, "streams", streams));
}

int predict_fit(const session *check, const weir_graph *graph)
{
    const command_line *line = check->line;
    weir_engine *copy = rehearsal_start(&(rehearsal){ check->engine, graph, line->engine });
    if (!copy)
        return STATUS_ERROR;
    weir_wait(copy, isinf(line->seconds) ? usual_seconds : line->seconds);
    prediction p = { graph, or_exit(calloc(graph->stream_count, sizeof *p.streams)) };
    measure(&p, copy);
    bool timed = rehearsal_succeeded(copy);
    if (timed)
        (line->json ? print_as_json : print_table)(&p);
    fflush(stdout);
    if (timed && p.unreached)
        say("a block of %s got no item, so its cost is left out; try a longer --for", p.unreached);
    weir_close(copy);
    free(p.streams);
    return !timed ? STATUS_ERROR : fits(&p) ? STATUS_DONE : STATUS_LOST;
}
