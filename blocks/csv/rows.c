/* Text, which arrives in pieces, as rows of cells. libcsv cannot pause, so it is fed by lines. */
#include "blocks/csv/rows.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

weir_rows *weir_rows_new(void)
{
    return calloc(1, sizeof(weir_rows));
}

void weir_rows_free(weir_rows *rows)
{
    if (rows)
        csv_free(&rows->parser);
    free(rows);
}

void weir_rows_restart(weir_rows *rows, char delimiter, bool keep)
{
    csv_free(&rows->parser);
    memset(rows, 0, offsetof(weir_rows, piece));
    csv_init(&rows->parser, 0);
    csv_set_delim(&rows->parser, (unsigned char)delimiter);
    rows->keep = keep;
    rows->line = 1;
    rows->next = rows->end = "";
}

void weir_rows_supply(weir_rows *rows, size_t size, bool last)
{
    rows->piece[size] = 0;
    rows->next = rows->piece;
    rows->end = rows->piece + size;
    rows->last = last;
}

/* A cell with its NUL is no longer than it was with its delimiter, so there is room. */
static void add_cell(void *bytes, size_t size, void *self)
{
    weir_rows *rows = self;
    char *cell = rows->text + rows->text_used;
    for (size_t i = 0; i < size; i++)
        cell[i] = (char)(((char *)bytes)[i] ? ((char *)bytes)[i] : '?');
    rows->text_used += size + 1;
    while (size && cell[size - 1] == ' ')
        size--;
    cell[size] = 0;
    rows->cells[rows->cells_used++] = cell + strspn(cell, " ");
    if (size)
        rows->row.count = (size_t)(rows->cells + rows->cells_used - rows->row.cells);
}

static void end_row(int ending, void *self)
{
    (void)ending;
    ((weir_rows *)self)->complete = true;
}

static void begin_row(weir_rows *rows)
{
    if (!rows->keep)
        rows->cells_used = rows->text_used = 0;
    rows->row = (weir_row){ rows->cells + rows->cells_used, 0, rows->line };
    rows->complete = false;
}

static void feed_line(weir_rows *rows)
{
    const char *line = rows->next, *stop = line + strcspn(line, "\r\n");
    size_t size = (size_t)(stop - line) + (stop < rows->end);
    if (*stop) {
        weir_rows_end_line(rows, stop);
    } else {
        rows->next += size;
        rows->after_return = false;
    }
    if (!rows->pending && *stop && line + strspn(line, " \t") == stop)
        return;
    rows->pending += size;
    rows->broken = rows->pending > WEIR_ROWS_PIECE ||
                   csv_parse(&rows->parser, line, size, add_cell, end_row, rows) != size;
}

const weir_row *weir_rows_next(weir_rows *rows)
{
    while (!rows->broken && (rows->next < rows->end || (rows->last && rows->pending))) {
        if (!rows->pending)
            begin_row(rows);
        if (rows->next < rows->end) {
            feed_line(rows);
        } else {
            csv_fini(&rows->parser, add_cell, end_row, rows);
            rows->complete = true;
        }
        if (!rows->complete)
            continue;
        rows->pending = 0;
        if (rows->row.count)
            return &rows->row;
    }
    return NULL;
}
