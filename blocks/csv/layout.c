/* What the columns of a sheet mean, and where its rate comes from. */
#include "blocks/csv/layout.h"

#include "blocks/csv/labels.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

/* How a column moves from row to row. */
typedef struct {
    size_t steps, rises, ones;
    double mean;
} trend;

double weir_roundest(double value, double doubt)
{
    for (int place = (int)ceil(log10(value)), last = place - DBL_DIG; place > last; place--) {
        double power = pow(10, fabs((double)place));
        double rounded = place < 0 ? round(value * power) / power : round(value / power) * power;
        if (fabs(rounded - value) <= (doubt + 4 * DBL_EPSILON) * value)
            return rounded;
    }
    return value;
}

/* The rate that a cell states: NAN if it is not such a setting, and 0 if it is one that makes no
 * sense. Its value is after a colon or an equals sign, in the cells to its right, or below it. */
static double setting_at(const weir_sheet *sheet, const weir_row *row, size_t column)
{
    const char *label = row->cells[column], *sign = strpbrk(label, ":=");
    weir_setting_kind kind = weir_label_setting(label);
    if (kind == WEIR_NO_SETTING)
        return NAN;
    const char *text = sign ? sign + 1 + strspn(sign + 1, " ") : "";
    bool within = *text;
    if (!within)
        text = weir_row_cell(row, ++column);
    double value, other;
    const char *suffix = weir_number_scan(&sheet->notation, text, &value);
    if (!suffix && !within && row + 1 < sheet->rows + sheet->top)
        suffix = weir_number_scan(&sheet->notation, weir_row_cell(row + 1, column - 1), &value);
    if (!suffix)
        return NAN;

    /* The next cells may hold a unit, the rest of a number, or other channels' values. */
    const char *bracket = strpbrk(label, "(["), *next = weir_row_cell(row, column + 1);
    double scale = weir_label_scale(suffix, kind);
    if (scale == 0 && bracket)
        scale = weir_label_scale(bracket, kind);
    if (scale == 0 && weir_label_scale(next, kind) > 0)
        scale = weir_label_scale(next, kind);
    while (weir_number_scan(&sheet->notation, weir_row_cell(row, ++column), &other))
        if (within || other != value)
            return 0;
    value *= scale == 0 ? 1 : scale;
    double rate = kind == WEIR_RATE_SETTING ? value : 1 / value;
    return isnormal(rate) && rate > 0 ? weir_roundest(rate, 0) : 0;
}

/* Looks above the data and beside it. Leaves the rate NAN if nothing states it. */
static bool read_settings(weir_layout *layout, const weir_sheet *sheet, weir_setup *setup)
{
    for (size_t index = 0; index < sheet->count; index++) {
        const weir_row *row = &sheet->rows[index];
        size_t count = index < sheet->top ? row->count : MIN(row->count, sheet->left);
        for (size_t column = 0; column < count; column++) {
            double rate = setting_at(sheet, row, column);
            if (rate == 0)
                return weir_refuse(setup,
                                   "%s, line %" PRIu64 ": '%.40s' is not one positive number in a "
                                   "known unit: give rate",
                                   sheet->name, row->line, row->cells[column]);
            if (fabs(rate / layout->rate - 1) > 1e-3)
                return weir_refuse(setup, "%s states two rates, %.10g and %.10g Hz: give rate",
                                   sheet->name, layout->rate, rate);
            if (isnan(layout->rate))
                layout->rate = rate;
        }
    }
    return true;
}

static trend trend_of(const weir_sheet *sheet, size_t column)
{
    trend found = { 0 };
    double before = NAN, value;
    for (size_t row = sheet->top; row < sheet->count; row++) {
        if (!weir_sheet_number(sheet, row, column, &value))
            continue;
        if (!isnan(before)) {
            found.mean += (value - before - found.mean) / (double)++found.steps;
            found.rises += value > before;
            found.ones += value == before + 1;
        }
        before = value;
    }
    return found;
}

/* Nearly always, so that a damaged axis is still known for one, and its fault reported. */
static bool mostly(size_t count, const trend *moves)
{
    return count > 0 && 4 * count >= 3 * moves->steps;
}

static bool is_wanted(const weir_layout *layout, size_t column)
{
    for (size_t i = 0; i < layout->wanted.count; i++)
        if (layout->wanted.values[i] == (double)column + 1)
            return true;
    return false;
}

static double unit_of(const weir_sheet *sheet, size_t column)
{
    double scale = weir_label_scale(weir_row_cell(sheet->units, column), WEIR_STEP_SETTING);
    return scale != 0 ? scale : weir_label_seconds(weir_row_cell(sheet->names, column));
}

static bool is_labelled_time(const weir_sheet *sheet, size_t column)
{
    return weir_label_is_time(weir_row_cell(sheet->names, column));
}

/* Decides whether the first column of numbers holds times, row numbers or values. */
static bool classify_first(weir_layout *layout, const weir_sheet *sheet, weir_setup *setup)
{
    size_t column = layout->axis_column;
    trend moves = trend_of(sheet, column);
    bool counts = mostly(moves.ones, &moves), rises = mostly(moves.rises, &moves);
    if (sheet->names) {
        if (is_labelled_time(sheet, column) || (rises && unit_of(sheet, column) > 0))
            layout->axis = WEIR_TIME_AXIS;
        else if (counts && weir_label_is_counter(weir_row_cell(sheet->names, column)))
            layout->axis = WEIR_COUNTER_AXIS;
        return true;
    }
    if (!rises)
        return true;
    layout->axis = counts && isnan(layout->unit) ? WEIR_COUNTER_AXIS : WEIR_TIME_AXIS;
    if (isnan(layout->rate) || layout->wanted.count || fabs(moves.mean * layout->rate - 1) < 0.01)
        return true;
    return weir_refuse(setup,
                       "%s: column %zu has no name and keeps rising: give time = %zu to leave it "
                       "out, time = 0 to read it as a channel, or columns",
                       sheet->name, column + 1, column + 1);
}

static bool find_axis(weir_layout *layout, const weir_sheet *sheet, weir_setup *setup)
{
    if (!isnan(layout->time)) {
        if (layout->time != floor(layout->time) || layout->time > (double)layout->width)
            return weir_refuse(setup, "time must be 0 or one of the %zu columns of %s",
                               layout->width, sheet->name);
        if (layout->time > 0) {
            layout->axis = WEIR_TIME_AXIS;
            layout->axis_column = (size_t)layout->time - 1;
        }
        return true;
    }
    size_t first = sheet->left, second;
    while (first < sheet->right && !weir_sheet_has_numbers(sheet, first))
        first++;
    for (second = first + 1; second < sheet->right && !weir_sheet_has_numbers(sheet, second);)
        second++;
    layout->axis_column = first;
    bool could_be_axis = second < sheet->right && !is_wanted(layout, first);
    return !could_be_axis || classify_first(layout, sheet, setup);
}

static bool choose_columns(weir_layout *layout, const weir_sheet *sheet, weir_setup *setup)
{
    layout->columns =
        weir_allocate(setup, MAX(layout->width, layout->wanted.count), sizeof *layout->columns);
    if (!layout->columns)
        return false;
    for (; layout->count < layout->wanted.count; layout->count++) {
        size_t column = (size_t)layout->wanted.values[layout->count];
        if (column > layout->width)
            return weir_refuse(setup, "columns names column %zu, and %s has %zu", column,
                               sheet->name, layout->width);
        layout->columns[layout->count] = column - 1;
    }
    for (size_t column = sheet->left; !layout->wanted.count && column < layout->width; column++) {
        bool is_axis = layout->axis != WEIR_NO_AXIS && column == layout->axis_column;
        if (is_axis || !weir_sheet_has_numbers(sheet, column))
            continue;
        trend moves = trend_of(sheet, column);
        if (!isnan(layout->time) || !is_labelled_time(sheet, column) || !(moves.mean > 0))
            layout->columns[layout->count++] = column;
    }
    return layout->count ||
           weir_refuse(setup, "%s has times but no values: give time = 0 and rate to read them",
                       sheet->name);
}

/* The rate is the first of: the parameter, the axis, a setting, and times in a later column. */
static bool find_rate(weir_layout *layout, const weir_sheet *sheet, weir_setup *setup)
{
    if (!isnan(layout->rate)) {
        layout->axis = WEIR_NO_AXIS;
        return true;
    }
    if (layout->axis != WEIR_TIME_AXIS && !read_settings(layout, sheet, setup))
        return false;
    if (!isnan(layout->rate))
        return true;
    for (size_t column = sheet->left; layout->axis != WEIR_TIME_AXIS; column++) {
        if (column == layout->width || layout->time == 0)
            return weir_refuse(setup,
                               "%s states no rate, and has no column of times as plain numbers: "
                               "give rate, or time to name that column",
                               sheet->name);
        if (is_labelled_time(sheet, column) && weir_sheet_has_numbers(sheet, column)) {
            layout->axis = WEIR_TIME_AXIS;
            layout->axis_column = column;
        }
    }
    double unit = unit_of(sheet, layout->axis_column);
    if (isnan(layout->unit) && isnan(unit))
        return weir_refuse(setup,
                           "%s: column %zu is not in a known unit of time: give time_unit, or rate",
                           sheet->name, layout->axis_column + 1);
    if (isnan(layout->unit) && unit > 0)
        layout->unit = unit;
    return true;
}

bool weir_layout_find(weir_layout *layout, const weir_sheet *sheet, weir_setup *setup)
{
    layout->width = MAX(sheet->right, sheet->names ? sheet->names->count : 0);
    return find_axis(layout, sheet, setup) && choose_columns(layout, sheet, setup) &&
           find_rate(layout, sheet, setup);
}
