/* Text, which arrives in pieces, as rows of cells. */
#ifndef BLOCKS_CSV_ROWS_H
#define BLOCKS_CSV_ROWS_H

#include "blocks/csv/number.h"

#include <csv.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    WEIR_ROWS_PIECE = 1 << 18 /* bytes: the largest piece, and the longest row */
};

typedef struct {
    char **cells; /* unquoted and trimmed; empty ones at the end are not counted */
    size_t count;
    uint64_t line; /* on which it begins, from 1 */
} weir_row;

typedef struct {
    struct csv_parser parser;
    bool keep;   /* earlier rows stay valid, which needs all the text to be one piece */
    bool broken; /* a row was too long, or memory ran out */

    const char *next, *end; /* what is left of the piece; there is a NUL at `end` */
    bool last;              /* no piece follows */
    bool after_return;      /* so a line feed begins no further line */
    uint64_t line;          /* of `next` */

    weir_row row;
    size_t pending; /* bytes of a row that has not ended yet */
    bool complete;
    size_t cells_used, text_used;

    char piece[WEIR_ROWS_PIECE + WEIR_NUMBER_OVERREAD];
    char text[WEIR_ROWS_PIECE + 2 + WEIR_NUMBER_OVERREAD];
    char *cells[WEIR_ROWS_PIECE + 2];
} weir_rows;

/* NULL for lack of memory. */
weir_rows *weir_rows_new(void);
void weir_rows_free(weir_rows *rows);

/* Starts again at line 1, with no text. */
void weir_rows_restart(weir_rows *rows, char delimiter, bool keep);

/* Says that `piece` now holds the next `size` bytes. */
void weir_rows_supply(weir_rows *rows, size_t size, bool last);

/* The next row that is not empty, or NULL when the piece is used up or `broken` is set. */
const weir_row *weir_rows_next(weir_rows *rows);

/* Passes the character that ends a line, and the line feed that may go with it. */
static inline void weir_rows_end_line(weir_rows *rows, const char *ending)
{
    bool pair = ending[0] == '\r' && ending[1] == '\n';
    rows->line += !(rows->after_return && ending == rows->next && *ending == '\n');
    rows->after_return = *ending == '\r' && !pair;
    rows->next = ending + 1 + pair;
}

static inline const char *weir_row_cell(const weir_row *row, size_t column)
{
    return row && column < row->count ? row->cells[column] : "";
}

/* Not so a spreadsheet's mark of an error, which stands where a number should. */
static inline bool weir_is_comment(const char *line)
{
    static const char *const errors[] = {
        "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"
    };
    for (size_t i = 0; *line == '#' && i < sizeof errors / sizeof *errors; i++)
        if (strncmp(line, errors[i], strlen(errors[i])) == 0)
            return false;
    return *line == '#' || *line == '%';
}

#endif
