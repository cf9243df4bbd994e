/* The progress bar of a run, shown only on a terminal. */
#include "cli/progress.h"

#include "cli/output.h"
#include "cli/session.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 20,
    MOST_SOURCES = 64, /* the first few stand for the rest, to keep a redraw cheap */
};

progress progress_begin(weir_engine *engine, double limit)
{
    progress self = { .engine = engine, .limit = limit };
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return self;
    self.graph = weir_graph_copy(engine, NULL);
    if (self.graph && isatty(STDOUT_FILENO) && writes_standard_output(self.graph))
        progress_end(&self);
    return self;
}

typedef struct {
    double fraction; /* NAN if a source's length is unknown */
    double signal;   /* seconds */
} position;

static position read_position(const progress *self)
{
    double given = 0, total = 0, signal = 0;
    for (size_t i = 0, sources = 0; i < self->graph->block_count && sources < MOST_SOURCES; i++) {
        const weir_block_info *block = &self->graph->blocks[i];
        if (!(block->type->flags & WEIR_SOURCE))
            continue;
        sources++;
        given += counter(self->engine, block->address, "written");
        total += block->length ? (double)block->length : NAN;
        signal =
            fmax(signal, counter(self->engine, self->graph->streams[block->stream].name, "time"));
    }
    return (position){ given / total, signal };
}

static phrase bar(double fraction, double elapsed)
{
    if (!(fraction > 0))
        return phrase_of("running for %s", duration(round(elapsed)).text);
    fraction = fmin(fraction, 1);
    char cells[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i + 1 <= fraction * BAR_WIDTH ? '#' : '.';
    return phrase_of("[%s] %3.0f%%  %s left", cells, floor(100 * fraction),
                     duration(ceil(elapsed / fraction - elapsed)).text);
}

void progress_show(const progress *self, double elapsed)
{
    if (!self->graph)
        return;
    position now = read_position(self);
    double lost = counter(self->engine, "engine", "lost");
    char line[4 * sizeof(phrase)];
    snprintf(line, sizeof line, "%s  %s of signal  %s",
             bar(fmax(now.fraction, elapsed / self->limit), elapsed).text,
             duration(now.signal).text, lost > 0 ? counted(lost, "lost item").text : "");
    show_status(line);
}

void progress_end(progress *self)
{
    if (!self->graph)
        return;
    show_status("");
    weir_graph_free(self->graph);
    self->graph = NULL;
}
