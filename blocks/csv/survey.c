/* A first reading of a table, which finds its faults before anything runs, and its rate. */
#include "blocks/csv/survey.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    PIPE_HEAD = 1 << 15 /* bytes; a pipe may hold little more */
};

/* The longest step over the shortest. Rounded times reach 3 / 2; a missing row makes it 2. */
#define UNEVEN 1.6

typedef struct {
    double size;
    uint64_t line;
} step;

typedef struct {
    step shortest, longest;
    bool fractions; /* some time is not a whole number */
} steps;

size_t weir_survey_head(weir_rows *rows, weir_reader *reader, bool *whole)
{
    static const char mark[3] = { '\xef', '\xbb', '\xbf' };
    size_t room = reader->seekable ? WEIR_ROWS_PIECE : PIPE_HEAD;
    size_t size = weir_reader_look(reader, rows->piece, room, reader->begin, whole);
    if (size < sizeof mark || memcmp(rows->piece, mark, sizeof mark) != 0)
        return size;
    reader->begin += sizeof mark;
    memmove(rows->piece, rows->piece + sizeof mark, size - sizeof mark);
    return size - sizeof mark;
}

static inline void add_step(steps *seen, const weir_table_place *place, double before)
{
    step latest = { place->latest - before, place->line };
    seen->fractions = seen->fractions || place->latest != floor(place->latest);
    if (place->count < 2)
        return;
    if (latest.size < seen->shortest.size)
        seen->shortest = latest;
    if (latest.size > seen->longest.size)
        seen->longest = latest;
}

static bool rate_from_times(weir_table *table, const steps *seen, const char *name,
                            weir_setup *setup)
{
    weir_layout *layout = &table->layout;
    const weir_table_place *place = &table->place;
    if (place->count < 2)
        return weir_refuse(setup, "%s has too few rows for their times to tell: give rate", name);
    double span = place->latest - place->first, mean = span / (double)(place->count - 1);
    if (!isfinite(span) || seen->longest.size > UNEVEN * seen->shortest.size) {
        bool longer = seen->longest.size - mean >= mean - seen->shortest.size;
        const step *odd = longer ? &seen->longest : &seen->shortest;
        return weir_refuse(setup,
                           "%s, line %" PRIu64 ": time is uneven: it steps by %.6g here and by "
                           "%.6g elsewhere: give rate to ignore the times",
                           name, odd->line, odd->size,
                           (longer ? seen->shortest : seen->longest).size);
    }
    /* Loggers count milliseconds or microseconds under a bare "time"; 1e11 s is no date. */
    if (isnan(layout->unit) && !seen->fractions && (mean != 1 || place->first > 1e11))
        return weir_refuse(setup,
                           "%s: the times in column %zu are whole numbers, %.6g apart, with no "
                           "unit: give time_unit, or rate",
                           name, layout->axis_column + 1, mean);

    double unit = isnan(layout->unit) ? 1 : layout->unit;
    double rounding = (seen->longest.size - seen->shortest.size) / 2 +
                      DBL_EPSILON * fmax(fabs(place->first), fabs(place->latest));
    layout->rate = 1 / (mean * unit);
    if (isnormal(layout->rate))
        layout->rate = weir_roundest(layout->rate, rounding / span);
    table->step = 1 / (layout->rate * unit);
    return true;
}

bool weir_survey(weir_table *table, const weir_reader *reader, size_t size, bool whole,
                 weir_setup *setup)
{
    bool timed = table->layout.axis == WEIR_TIME_AXIS;
    steps seen = { .shortest.size = INFINITY };
    uint64_t offset = reader->begin + size;
    weir_table_restart(table);
    weir_rows_supply(table->rows, size, whole);
    for (;;) {
        double before = table->place.latest;
        weir_table_result result = weir_table_next(table);
        if (result == WEIR_TABLE_FAULT)
            return weir_refuse(setup, "%s, %s", reader->name, table->place.flaw);
        if (result == WEIR_TABLE_ROW) {
            add_step(&seen, &table->place, before);
            continue;
        }
        if (result == WEIR_TABLE_END || !timed || !reader->seekable)
            break;
        size = weir_reader_look(reader, table->rows->piece, WEIR_ROWS_PIECE, offset, &whole);
        weir_rows_supply(table->rows, size, whole);
        offset += size;
    }
    setup->length = whole && !reader->loop ? table->place.count : 0;
    if (timed && !rate_from_times(table, &seen, reader->name, setup))
        return false;
    weir_table_restart(table);
    return true;
}
