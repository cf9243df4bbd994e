/* What the words in a header mean. Lists are in lower case, with a space around each word. */
#include "blocks/csv/labels.h"

#include <math.h>
#include <string.h>

enum {
    LONGEST_WORD = 31
};

/* Micro, as the micro sign and as mu in UTF-8, and in Latin-1. */
#define MICRO(unit) " u" unit " \xc2\xb5" unit " \xce\xbc" unit " \xb5" unit " "

typedef struct {
    const char *words;
    double scale;
} unit;

static const unit times[] = {
    { " s sec secs second seconds ", 1 },
    { " ms msec millis millisecond milliseconds ", 1e-3 },
    { MICRO("s") MICRO("sec") " micros microsecond microseconds ", 1e-6 },
    { " ns nsec nanosecond nanoseconds ", 1e-9 },
    { " ps picosecond picoseconds ", 1e-12 },
    { " min mins minute minutes ", 60 },
    { " h hr hour hours ", 3600 },
    { " day days ", 86400 },
    { 0 },
};

/* Nobody samples in millihertz, so case does not matter here either. */
static const unit rates[] = {
    { " hz hertz ss sas sps samples sampless samplessec samplespersecond ", 1 },
    { " khz kss ksas ksps ", 1e3 },
    { " mhz mss msas msps ", 1e6 },
    { " ghz gss gsas gsps ", 1e9 },
    { 0 },
};

static const char other_units[] =
    MICRO("v") MICRO("a") " v mv kv volt volts a ma amp amps ampere w mw watt db dbm hz khz g mg "
                          "ms\xc2\xb2 m mm n kn nm pa kpa bar c degc \xc2\xb0\x63 k deg rad rpm "
                          "ohm counts ";
static const char time_names[] = " time times t timestamp elapsed zeit temps tiempo ";
static const char axis_names[] = " xaxis xvalue second seconds millis micros ";
static const char counter_names[] = " x n i no nr index idx row sample samples sequence seq count "
                                    "counter sampleindex samplenumber sampleno rownumber ";
static const char rate_names[] = " samplerate samplingrate samplefrequency samplingfrequency fs "
                                 "rate scanrate samplespersecond ";
static const char step_names[] = " increment xincrement xincr deltax deltat dt sampleinterval "
                                 "samplinginterval sampleperiod samplingperiod timestep interval ";

static bool is_letter(char c)
{
    return c & 0x80 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

/* Whether the letters and digits among `size` bytes spell one of `words`. */
static bool is_among(const char *text, size_t size, const char *words)
{
    char word[LONGEST_WORD + 3] = " ";
    size_t length = 1;
    for (const char *c = text; c < text + size && length <= LONGEST_WORD; c++)
        if (is_letter(*c) || (*c >= '0' && *c <= '9'))
            word[length++] = (char)(is_upper(*c) ? *c | 0x20 : *c);
    word[length] = ' ';
    return length > 1 && strstr(words, word);
}

static double scale_of(const char *text, size_t size, const unit *units)
{
    while (units->words && !is_among(text, size, units->words))
        units++;
    return units->scale;
}

/* Moves `text` to its next word and returns the length. "TimeMs" has two, and "mS" one. */
static size_t next_word(const char **text)
{
    while (**text && !is_letter(**text))
        ++*text;
    const char *word = *text;
    size_t size = 0;
    while (is_letter(word[size]) &&
           !(size > 2 && is_upper(word[size]) && !is_upper(word[size - 1])))
        size++;
    return size;
}

bool weir_label_is_unit(const char *label)
{
    size_t size = strlen(label);
    return *label == '(' || *label == '[' || strcmp(label, "%") == 0 || strcmp(label, "-") == 0 ||
           is_among(label, size, other_units) || scale_of(label, size, times) != 0;
}

bool weir_label_is_time(const char *label)
{
    size_t stem = strcspn(label, "([");
    if (is_among(label, stem, axis_names) || is_among(label, stem, time_names))
        return true;
    /* Otherwise a word for time has a unit, or another such word, after it: not "t1", "T_in". */
    size_t size = next_word(&label);
    if (!is_among(label, size, time_names))
        return false;
    label += size;
    size = next_word(&label);
    if (is_among(label, size, " in "))
        return weir_label_seconds(label) > 0;
    return scale_of(label, size, times) != 0 || is_among(label, size, time_names);
}

bool weir_label_is_counter(const char *label)
{
    return !*label || strcmp(label, "#") == 0 || is_among(label, strlen(label), counter_names);
}

double weir_label_seconds(const char *label)
{
    const char *bracket = strpbrk(label, "([");
    if (bracket)
        return weir_label_scale(bracket, WEIR_STEP_SETTING);
    double scale = 0;
    for (size_t size; (size = next_word(&label)); label += size)
        scale = scale_of(label, size, times);
    return scale;
}

weir_setting_kind weir_label_setting(const char *label)
{
    size_t size = strcspn(label, "([:=");
    return is_among(label, size, rate_names)   ? WEIR_RATE_SETTING
           : is_among(label, size, step_names) ? WEIR_STEP_SETTING
                                               : WEIR_NO_SETTING;
}

double weir_label_scale(const char *text, weir_setting_kind kind)
{
    text += strspn(text, " -([");
    size_t size = strcspn(text, ")]:=");
    double scale = scale_of(text, size, kind == WEIR_RATE_SETTING ? rates : times);
    return scale != 0 || size == 0 ? scale : NAN;
}
