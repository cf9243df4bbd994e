/* The start of a file as a grid: how it is written, and where its table of numbers lies. */
#ifndef BLOCKS_CSV_SHEET_H
#define BLOCKS_CSV_SHEET_H

#include "blocks/csv/number.h"
#include "blocks/csv/rows.h"

#include <weir/setup.h>

enum {
    WEIR_SHEET_ROWS = 1024
};

typedef struct {
    /* Given. `delimiter` and `notation.decimal` are found if they are 0, and `skip` if NAN. */
    const char *name;
    char delimiter;
    weir_notation notation;
    double skip;

    weir_row rows[WEIR_SHEET_ROWS];
    size_t count;
    size_t top;         /* the first row of data */
    size_t left, right; /* its first column and the one past its last; settings may lie before */
    const weir_row *names, *units; /* either may be NULL */
} weir_sheet;

/* [control] Reads the `size` bytes in the piece of `rows`, which then holds the cells. `whole` says
 * that the file ends there. */
bool weir_sheet_read(weir_sheet *sheet, weir_rows *rows, size_t size, bool whole,
                     weir_setup *setup);

/* Whether a row of data has a number in this column. */
bool weir_sheet_number(const weir_sheet *sheet, size_t row, size_t column, double *value);

/* Whether a column has numbers, even if misspelt, as "1.5 V" is. Dates and clock times are not. */
bool weir_sheet_has_numbers(const weir_sheet *sheet, size_t column);

#endif
