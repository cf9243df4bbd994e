/* What the columns of a sheet mean, and where its rate comes from. */
#ifndef BLOCKS_CSV_LAYOUT_H
#define BLOCKS_CSV_LAYOUT_H

#include "blocks/csv/sheet.h"

#include <weir/value.h>

typedef enum {
    WEIR_NO_AXIS,
    WEIR_TIME_AXIS,
    WEIR_COUNTER_AXIS,
} weir_axis;

typedef struct {
    /* Given. `time` counts from 1, with 0 for none. Numbers are NAN when they are to be found. */
    weir_list wanted;
    double time;
    double unit; /* seconds in a unit of the times; stays NAN if nothing says */
    double rate; /* stays NAN if it is to come from the times */

    size_t *columns; /* of each value, from 0 */
    size_t count;
    size_t width;   /* no row has a number further right */
    weir_axis axis; /* a column that is to be checked */
    size_t axis_column;
} weir_layout;

/* [control] Refuses whatever has two readings, naming the parameter that chooses. */
bool weir_layout_find(weir_layout *layout, const weir_sheet *sheet, weir_setup *setup);

/* The number with the fewest digits that lies within `doubt` times `value` of it. */
double weir_roundest(double value, double doubt);

#endif
