/* Draws a frame of scope or spectrum in Braille characters, which have two by four dots each. */
#include "cli/console/fields.h"
#include "cli/console/render.h"
#include "cli/console/screen.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DOTS_ACROSS = 2,
    DOTS_DOWN = 4,
    MOST_COLUMNS = 240,
    MOST_ROWS = 17,
    MARGIN = 11,     /* columns for the labels of the vertical axis */
    OTHER_LINES = 5, /* the title, the axis, its labels, the hint and the cursor */
    TICK_SPACING = 16,
    MOST_STEPS = 7,
    DECIBEL_RANGE = 140, /* below this there is only the rounding of single precision */
};

static const double unseen = 0.05; /* an overshoot, in steps, that is not worth a further step */

typedef struct {
    double low, high;
} range;

typedef struct {
    int columns, rows;
    range x, y;
    double step; /* between the labels of `y` */
    bool coloured;
    unsigned char dots[MOST_ROWS][MOST_COLUMNS];
    unsigned char trace[MOST_ROWS][MOST_COLUMNS]; /* the last that drew in each cell */
} canvas;

static const char *ink(const canvas *self, size_t trace)
{
    return !self->coloured ? "" : trace % 2 ? "\033[33m" : "\033[36m";
}

static const char *plain_ink(const canvas *self)
{
    return self->coloured ? "\033[39m" : "";
}

static double x_of(const json_t *frame, size_t index)
{
    const json_t *given = json_array_get(json_object_get(frame, "x"), index);
    return given ? json_number_value(given)
                 : number_at(frame, "x_first") + (double)index * number_at(frame, "x_step");
}

static void include(range *span, double value)
{
    *span = (range){ fmin(span->low, value), fmax(span->high, value) };
}

/* Widens the vertical range to whole steps of a round size, so that it holds still from frame to
 * frame. */
static void choose_scale(canvas *self)
{
    range span = self->y;
    double size = fmax(fabs(span.low), fabs(span.high));
    if (span.high - span.low <= 1e-6 * size || size < 1e-300)
        span = size < 1e-300 ? (range){ -1, 1 } : (range){ span.low - size, span.high + size };
    double least = span.high / MOST_STEPS - span.low / MOST_STEPS;
    double step = pow(10, floor(log10(least)));
    step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
    double low = floor(span.low / step + unseen), high = ceil(span.high / step - unseen);

    /* Each label lies at the middle of its row, with the same number of rows between any two. */
    double rows_per_step = (self->rows - 1) / (high - low);
    rows_per_step = rows_per_step < 1 ? rows_per_step : floor(rows_per_step);
    double spare = self->rows - 1 - (high - low) * rows_per_step, row = step / rows_per_step;
    self->y.low = low * step - (floor(spare / 2) + 0.5) * row;
    self->y.high = self->y.low + self->rows * row;
    self->step = step;
}

/* Finds the ranges and the highest point's place. False if there is nothing to draw. */
static bool measure(canvas *self, const json_t *frame, double *peak_x)
{
    self->x = self->y = (range){ INFINITY, -INFINITY };
    const char *name;
    json_t *values, *value;
    json_object_foreach (json_object_get(frame, "traces"), name, values) {
        FOR_EACH (value, values) {
            include(&self->x, x_of(frame, value_index));
            if (!json_is_number(value))
                continue;
            if (json_number_value(value) > self->y.high)
                *peak_x = x_of(frame, value_index);
            include(&self->y, json_number_value(value));
        }
        if (strncmp(name, "dB", 2) == 0)
            self->y.low = fmax(self->y.low, self->y.high - DECIBEL_RANGE);
    }
    return self->y.low <= self->y.high;
}

/* Which of `count` dots `value` falls on. */
static int place(range span, double value, int count)
{
    double share = span.high > span.low ? (value - span.low) / (span.high - span.low) : 0.5;
    return (int)round(fmin(fmax(share, 0), 1) * (count - 1));
}

static void draw_line(canvas *self, int from_x, int from_y, int x, int y, size_t trace)
{
    static const unsigned char bits[DOTS_DOWN][DOTS_ACROSS] = {
        { 0x01, 0x08 }, { 0x02, 0x10 }, { 0x04, 0x20 }, { 0x40, 0x80 }
    };
    double steps = fmax(fmax(abs(x - from_x), abs(y - from_y)), 1);
    for (int step = 0; step <= (int)steps; step++) {
        int across = from_x + (int)round((x - from_x) * step / steps);
        int down = self->rows * DOTS_DOWN - 1 - from_y - (int)round((y - from_y) * step / steps);
        self->dots[down / DOTS_DOWN][across / DOTS_ACROSS] |=
            bits[down % DOTS_DOWN][across % DOTS_ACROSS];
        self->trace[down / DOTS_DOWN][across / DOTS_ACROSS] = (unsigned char)trace;
    }
}

/* Joins every point to the one before, so that no peak is lost however many share a column.
 * Events stand apart, as stems. */
static void draw_trace(canvas *self, const json_t *frame, const json_t *values, size_t trace)
{
    bool stems = json_object_get(frame, "x"), joined = false;
    int last_x = 0, last_y = 0;
    const json_t *value;
    FOR_EACH (value, values) {
        int x = place(self->x, x_of(frame, value_index), self->columns * DOTS_ACROSS);
        int y = place(self->y, json_number_value(value), self->rows * DOTS_DOWN);
        if (stems)
            draw_line(self, x, place(self->y, 0, self->rows * DOTS_DOWN), x, y, trace);
        else if (json_is_number(value))
            draw_line(self, joined ? last_x : x, joined ? last_y : y, x, y, trace);
        joined = json_is_number(value);
        last_x = x;
        last_y = y;
    }
}

static void print_row(FILE *out, const canvas *self, int row)
{
    double middle = self->y.high - (self->y.high - self->y.low) * (row + 0.5) / self->rows;
    double level = round(middle / self->step) * self->step + 0.0; /* never minus zero */
    int height = place(self->y, level, self->rows * DOTS_DOWN) / DOTS_DOWN;
    bool labelled = height == self->rows - 1 - row;
    fprintf(out, "%*s%s", MARGIN, labelled ? phrase_of("%.6g ", level).text : "",
            labelled ? "┤" : "│");
    int end = self->columns, pen = -1;
    while (end > 0 && !self->dots[row][end - 1])
        end--;
    for (int column = 0; column < end; column++) {
        unsigned dots = self->dots[row][column];
        if (dots && self->trace[row][column] != pen)
            fputs(ink(self, (size_t)(pen = self->trace[row][column])), out);
        if (dots) /* U+2800 plus the dots, in UTF-8 */
            fprintf(out, "\xe2%c%c", 0xa0 | dots >> 6, 0x80 | (dots & 0x3f));
        else
            fputc(' ', out);
    }
    fprintf(out, "%s\n", plain_ink(self));
}

/* A frequency to three or four digits of the axis's span, which is as well as it can be read. */
static phrase frequency_label(const canvas *self, double hertz)
{
    double grain = pow(10, floor(log10(fmax(self->x.high - self->x.low, 1e-9))) - 2);
    return quantity(round(hertz / grain) * grain + 0.0, "Hz");
}

static void print_axis(FILE *out, const canvas *self, bool frequencies)
{
    int intervals = self->columns >= 4 * TICK_SPACING   ? 4
                    : self->columns >= 2 * TICK_SPACING ? 2
                                                        : 1;
    fprintf(out, "%*s└", MARGIN, "");
    for (int column = 0, tick = 0; column < self->columns; column++) {
        bool on_tick = column == (self->columns - 1) * tick / intervals;
        fputs(on_tick ? "┬" : "─", out);
        tick += on_tick;
    }
    fputc('\n', out);
    for (int tick = 0, written = 0; tick <= intervals; tick++) {
        double offset = (self->x.high - self->x.low) * tick / intervals;
        phrase label = frequencies ? frequency_label(self, self->x.low + offset) : duration(offset);
        int length = (int)strlen(label.text);
        int end = MARGIN + 2 + (self->columns - 1) * tick / intervals +
                  (tick == intervals ? 0 : length / 2);
        written += fprintf(out, " %*s", end - written - 1, label.text);
    }
    fputc('\n', out);
}

static void print_title(FILE *out, const canvas *self, const json_t *frame, const char *remark)
{
    char *block = printable(text_at(frame, "block"));
    fprintf(out, "%s, channel %.0f:", block, number_at(frame, "channel"));
    free(block);
    size_t trace = 0;
    const char *key;
    json_t *values;
    json_object_foreach (json_object_get(frame, "traces"), key, values) {
        char *name = printable(key);
        fprintf(out, " %s%s%s", ink(self, trace++), name, plain_ink(self));
        free(name);
    }
    fprintf(out, "   %s\n", remark);
}

void render_plot(FILE *out, const json_t *frame)
{
    struct winsize size = screen_size();
    canvas self = {
        .columns = (int)fmin(fmax(size.ws_col - MARGIN - 2, TICK_SPACING), MOST_COLUMNS),
        .rows = (int)fmin(fmax(size.ws_row - OTHER_LINES, 2), MOST_ROWS),
        .coloured = isatty(STDOUT_FILENO) && !getenv("NO_COLOR"),
    };
    double peak_x = 0;
    if (!measure(&self, frame, &peak_x)) {
        double filled = number_at(frame, "filled");
        print_title(out, &self, frame,
                    filled < 1 ? phrase_of("gathering, %.0f%%", floor(100 * filled)).text
                               : "no finite value");
        return;
    }
    bool frequencies = strcmp(text_at(frame, "x_unit"), "Hz") == 0;
    print_title(
        out, &self, frame,
        frequencies
            ? phrase_of("peak %.4g at %s", self.y.high, quantity(peak_x, "Hz").text).text
            : phrase_of("from %.6f s, %.4g to %.4g", self.x.low, self.y.low, self.y.high).text);

    if (json_object_get(frame, "x"))
        include(&self.y, 0);
    if (!frequencies) /* the last item lasts a step too */
        self.x.high += number_at(frame, "x_step");
    choose_scale(&self);
    size_t trace = 0;
    const char *name;
    json_t *values;
    json_object_foreach (json_object_get(frame, "traces"), name, values)
        draw_trace(&self, frame, values, trace++);
    for (int row = 0; row < self.rows; row++)
        print_row(out, &self, row);
    print_axis(out, &self, frequencies);
}
