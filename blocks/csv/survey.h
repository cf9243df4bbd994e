/* A first reading of a table, which finds its faults before anything runs, and its rate. */
#ifndef BLOCKS_CSV_SURVEY_H
#define BLOCKS_CSV_SURVEY_H

#include "blocks/csv/table.h"
#include "blocks/file/reader.h"

/* [control] Looks at the start of the file, whose text it leaves in the piece of `rows`. Moves the
 * reader past a byte-order mark. */
size_t weir_survey_head(weir_rows *rows, weir_reader *reader, bool *whole);

/* [control] Reads the head that is there, and what it must of a regular file whose times are to
 * give the rate. Leaves the layout with a rate, and the table at its start. */
bool weir_survey(weir_table *table, const weir_reader *reader, size_t size, bool whole,
                 weir_setup *setup);

#endif
