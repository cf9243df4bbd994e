/* What the words in a header mean. Every word that csv_in knows is in labels.c. */
#ifndef BLOCKS_CSV_LABELS_H
#define BLOCKS_CSV_LABELS_H

#include <stdbool.h>

typedef enum {
    WEIR_NO_SETTING,
    WEIR_RATE_SETTING,
    WEIR_STEP_SETTING,
} weir_setting_kind;

/* Whether the cell is a unit and nothing else: "mV", "Volt", "[kg]". */
bool weir_label_is_unit(const char *label);

/* Whether a column of this name holds times; row numbers. */
bool weir_label_is_time(const char *label);
bool weir_label_is_counter(const char *label);

/* The seconds in the unit that a column's label names, as "Time (ms)" and "t_us" do. 0 if it names
 * none, and NAN if it has something else in brackets. */
double weir_label_seconds(const char *label);

/* What a setting gives, from the text before any bracket, colon or equals sign. */
weir_setting_kind weir_label_setting(const char *label);

/* The hertz or seconds in a setting's unit, which `text` begins with: 0 if there is nothing but
 * punctuation, and NAN for an unknown unit. */
double weir_label_scale(const char *text, weir_setting_kind kind);

#endif
