/* weir bench: times a copy of a graph with each instruction set and number of workers. */
#include "cli/cli.h"
#include "cli/console/fields.h"
#include "cli/rehearsal.h"
#include "cli/session.h"

#include <limits.h>
#include <math.h>

static const double usual_seconds = 1;
static const double first_items = 64, most_items = 1e15; /* of the fastest source */
static const double most_growth = 16, longest_signal = 1e12;

typedef struct {
    rehearsal copy;
    double target;             /* wall seconds for a measurement */
    double fastest, all_rates; /* of the sources */
    json_t *results;
} benchmark;

/* Every source gives the same length of signal, so that the mix is that of real time. The length
 * grows until a run is long enough, and is left for the next measurement. Gives 0 on failure. */
static double times_real_time(benchmark *b)
{
    const double longest = fmin(longest_signal, most_items / b->fastest);
    for (;;) {
        weir_engine *engine = rehearsal_start(&b->copy);
        if (!engine)
            return 0;
        weir_wait(engine, INFINITY);
        double wall = counter(engine, "engine", "seconds");
        bool timed = rehearsal_succeeded(engine);
        weir_close(engine);
        if (!timed)
            return 0;
        if (wall >= b->target / 2 || b->copy.seconds >= longest)
            return b->copy.seconds / wall;
        b->copy.seconds = fmin(b->copy.seconds * fmin(b->target / wall, most_growth), longest);
    }
}

/* With 1, 2, 4... workers, and with `most`. */
static bool measure_isa(benchmark *b, weir_isa isa, int most)
{
    double seconds_alone = 0;
    for (int workers = 1;; workers = 2 * workers < most ? 2 * workers : most) {
        b->copy.options = (weir_options){ .workers = workers, .isa = isa };
        if (terminal_width(stderr) != INT_MAX)
            show_status(
                phrase_of("timing %s, %s", weir_isa_name(isa), counted(workers, "worker").text)
                    .text);
        double speed = times_real_time(b);
        show_status("");
        if (speed == 0)
            return false;
        json_array_append_new(
            b->results,
            or_exit(json_pack("{s:s, s:i, s:f, s:f}", "isa", weir_isa_name(isa), "workers", workers,
                              "real_time", speed, "items_per_second", speed * b->all_rates)));
        if (workers == 1)
            seconds_alone = b->copy.seconds;
        if (workers == most)
            break;
    }
    b->copy.seconds = seconds_alone;
    return true;
}

static void print_table(const json_t *results)
{
    table rows = { .layout = "lrrrr" };
    table_head(&rows, "isa|workers|M items/s|x real time|speed-up");
    const json_t *result;
    FOR_EACH (result, results) {
        double speed = number_at(result, "real_time");
        double millions = number_at(result, "items_per_second") / 1e6;
        table_add(&rows, "%s", text_at(result, "isa"));
        table_add(&rows, "%.0f", number_at(result, "workers"));
        table_add(&rows, "%s", rounded(millions).text);
        table_add(&rows, "%s", rounded(speed).text);
        table_add(&rows, "%.2f", speed / number_at(json_array_get(results, 0), "real_time"));
    }
    table_print(&rows, stdout);
}

static bool measure(const session *loaded, const weir_graph *graph)
{
    const command_line *line = loaded->line;
    benchmark b = { { loaded->engine, graph },
                    isinf(line->seconds) ? usual_seconds : line->seconds,
                    .results = json_array() };
    for (size_t i = 0; i < graph->block_count; i++) {
        double rate = graph->blocks[i].input_count ? 0 : weir_hertz(graph->blocks[i].format.rate);
        b.fastest = fmax(b.fastest, rate);
        b.all_rates += rate;
    }
    b.copy.seconds = first_items / b.fastest;
    int most = (int)counter(loaded->engine, "engine", "workers");
    bool done = true;
    for (weir_isa isa = WEIR_ISA_BASELINE; done && isa <= WEIR_ISA_AVX512; isa++)
        if (line->engine.isa ? isa == line->engine.isa : weir_isa_available(isa))
            done = measure_isa(&b, isa, most);
    if (done && line->json)
        print_json(json_incref(b.results));
    else if (done)
        print_table(b.results);
    json_decref(b.results);
    return done;
}

static int bench_scripts(const command_line *line)
{
    session loaded;
    bool done = session_open(&loaded, line, true) && session_load(&loaded);
    if (done) {
        weir_graph *graph = or_exit(weir_graph_copy(loaded.engine, NULL));
        done = measure(&loaded, graph);
        weir_graph_free(graph);
    }
    session_close(&loaded);
    return done ? STATUS_DONE : STATUS_ERROR;
}

int weir_bench_command(int argc, char **argv)
{
    static const command_form form = {
        .kind = COMMAND_BENCH,
        .usage = "weir bench SCRIPT... [name=value...] [OPTION...]",
        .doc = "Time a copy of the graph with each instruction set and number of workers.\n"
               "Noise stands in for its inputs, and no file is written.",
        .act = bench_scripts,
    };
    return parse_and_act(&form, argc, argv);
}
