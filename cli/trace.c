/* --trace: the workers' turns, in the JSON format that Perfetto and Chrome open.
 *
 * It is the format's plain array, which they also read if a killed run leaves it unclosed. */
#include "cli/trace.h"

#include "cli/output.h"

#include <inttypes.h>
#include <weir/edit.h>
#include <weir/schedule.h>

enum {
    TURNS_A_READ = 512,
    MOST_READS = 32 * WEIR_MAX_WORKERS, /* all that the workers keep */
};

bool trace_enable(const trace *self, weir_engine *engine)
{
    weir_error error;
    return !self->output.path || weir_set(engine, "engine.trace", weir_boolean(true), &error) ||
           complain(&error);
}

bool trace_made(const weir_receipt *edit)
{
    return edit->operation_count == 1 && edit->change_count == 0 &&
           weir_setting_find(edit->operations->settings, "trace");
}

void trace_begin(trace *self)
{
    if (self->output.path && !(self->failed = !report_empty(&self->output)))
        fputs("[{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"weir\"}}",
              self->output.file);
}

/* A stream's name needs no escaping. Times are microseconds. */
static void write_turn(trace *self, const weir_turn *turn)
{
    FILE *file = self->output.file;
    while (self->workers < turn->worker) {
        self->workers++;
        fprintf(file,
                ",\n{\"ph\":\"M\",\"pid\":1,\"tid\":%" PRIu32
                ",\"name\":\"thread_name\",\"args\":{\"name\":\"worker %" PRIu32 "\"}}",
                self->workers, self->workers);
    }
    fprintf(file,
            ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%" PRIu32
            ",\"ts\":%.3f,\"dur\":%.3f,\"name\":\"%s\",\"args\":{\"batches\":%" PRIu32 "}}",
            turn->worker, 1e6 * turn->start, 1e6 * turn->seconds, turn->stream, turn->batches);
}

/* Workers can make turns faster than they are written, so one collection has a limit. */
static void collect(trace *self, weir_engine *engine, size_t reads)
{
    weir_turn turns[TURNS_A_READ];
    for (size_t count = TURNS_A_READ; count == TURNS_A_READ && reads; reads--) {
        count = weir_trace_read(engine, turns, TURNS_A_READ, &self->missed);
        for (size_t i = 0; i < count; i++)
            write_turn(self, &turns[i]);
    }
}

void trace_collect(trace *self, weir_engine *engine)
{
    if (self->output.path && !self->failed)
        collect(self, engine, MOST_READS / 256);
}

bool trace_end(trace *self, weir_engine *engine)
{
    if (!self->output.path)
        return true;
    if (!self->failed) {
        collect(self, engine, MOST_READS);
        fputs("\n]\n", self->output.file);
    }
    if (self->missed)
        say("--trace: %s came too fast to be kept", counted((double)self->missed, "turn").text);
    return report_close(&self->output) && !self->failed;
}
