/* The rows of data as numbers, each checked against the layout. */
#ifndef BLOCKS_CSV_TABLE_H
#define BLOCKS_CSV_TABLE_H

#include "blocks/csv/layout.h"

typedef enum {
    WEIR_TABLE_ROW,    /* its numbers are in `values` */
    WEIR_TABLE_HUNGRY, /* `rows` needs another piece */
    WEIR_TABLE_END,    /* if `flaw` is not empty, a footer was left out */
    WEIR_TABLE_FAULT,  /* `flaw` says what */
} weir_table_result;

/* How far the reading has come. */
typedef struct {
    uint64_t count, line; /* rows given, and the line of the latest */
    double first, latest; /* on the axis */
    unsigned unreadable;  /* rows since then */
    char flaw[200];       /* the first of them; begins "line N" */
} weir_table_place;

typedef struct {
    weir_layout layout;
    weir_notation notation;
    char delimiter;
    uint64_t first_line;
    double missing; /* stands for an empty cell; NAN if that is a fault */
    double step;    /* of the times, in their own unit; 0 until it is known */

    bool *needed;   /* by column */
    double *values; /* by column */
    weir_rows *rows;
    weir_table_place place;
} weir_table;

/* [control] Finishes a table that has its layout. The sheet's cells are not used afterwards. */
bool weir_table_prepare(weir_table *table, const weir_sheet *sheet, weir_setup *setup);

void weir_table_restart(weir_table *table);
weir_table_result weir_table_next(weir_table *table);

#endif
