/* Floating-point numbers as short text that reads back exactly, whatever the locale.
 *
 * printf() has no shortest form, follows the locale, and would be nearly all the cost of a CSV
 * file. Here the interval of reals that round to the value is scaled by a power of ten, so that
 * it spans tens of whole numbers, and digits are dropped while one of those remains inside. The
 * interval is first narrowed by more than the scaling can be wrong, so the text is always right,
 * and is longer than it need be only where the shortest lies at the very edge. */
#include "blocks/file/decimal.h"

#include <float.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

typedef unsigned __int128 wide;

enum {
    POWER_BITS = 72, /* with 55 bits of significand, a product fits 128 */
    MAX_DIGITS = 20,
};

/* significand x 10^exponent */
typedef struct {
    uint64_t significand;
    int exponent;
} scientific;

/* Both round down, and are exact over the range of a double. */
static int log2_of_power_of_ten(int exponent)
{
    return (exponent * 1741647) >> 19;
}

static int log10_of_power_of_two(int exponent)
{
    return (exponent * 315653) >> 20;
}

void weir_decimal_prepare(weir_decimal *decimal)
{
    enum {
        WORKING_BITS = 120
    };
    wide *powers = decimal->powers + WEIR_DECIMAL_POWER;
    wide up = (wide)1 << (WORKING_BITS - 1), down = up;
    for (int n = 0; n <= WEIR_DECIMAL_POWER; n++) {
        powers[n] = up >> (WORKING_BITS - POWER_BITS);
        powers[-n] = down >> (WORKING_BITS - POWER_BITS);
        up = (up * 10) >> (log2_of_power_of_ten(n + 1) - log2_of_power_of_ten(n));
        down = (down << (log2_of_power_of_ten(-n) - log2_of_power_of_ten(-n - 1))) / 10;
    }
}

/* Of significand x 2^exponent. Below a power of two the neighbour is half as far away. */
static scientific shorten(const weir_decimal *decimal, uint64_t significand, int exponent,
                          bool power_of_two)
{
    int scale = 1 - log10_of_power_of_two(exponent);
    int shift = POWER_BITS + 1 - exponent - log2_of_power_of_ten(scale);
    wide quarter = decimal->powers[WEIR_DECIMAL_POWER + scale]; /* of the step between values */
    wide centre = 4 * significand * quarter;
    /* The second term keeps a float right when it is read as a double and rounded again. */
    wide margin = (wide)8 * significand + (quarter >> 26);

    uint64_t low = (uint64_t)((centre - (power_of_two ? quarter : 2 * quarter) + margin) >> shift);
    uint64_t high = (uint64_t)((centre + 2 * quarter - margin) >> shift);
    uint64_t value = (uint64_t)(centre >> shift);
    bool round_up = false;
    /* Any whole number above `low`, up to `high`, would do. */
    for (; high / 10 > low / 10; scale--) {
        round_up = value % 10 >= 5;
        value /= 10;
        low /= 10;
        high /= 10;
    }
    value += round_up;
    return (scientific){ MIN(MAX(value, low + 1), high), -scale };
}

/* Writes backwards from `end`, and returns the first digit. */
static char *spell(char *end, uint64_t value)
{
    for (; value >= 100; value /= 100) {
        unsigned pair = value % 100;
        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + value % 10);
    if (value >= 10)
        *--end = (char)('0' + value / 10);
    return end;
}

char *weir_decimal_whole(char *text, uint64_t value)
{
    char buffer[MAX_DIGITS];
    const char *digits = spell(buffer + MAX_DIGITS, value);
    return mempcpy(text, digits, (size_t)(buffer + MAX_DIGITS - digits));
}

/* Copies have a fixed size, which makes each a pair of moves; what follows overwrites the rest. */
static char *lay_out(char *text, scientific number)
{
    char buffer[2 * MAX_DIGITS];
    memset(buffer, '0', sizeof buffer);
    const char *digits = spell(buffer + MAX_DIGITS, number.significand);
    int count = (int)(buffer + MAX_DIGITS - digits);
    int point = count + number.exponent; /* digits before the decimal point */
    bool plain = point > -4 && point <= 16;

    if (plain && point <= 0) {
        memset(text, '0', 8);
        text[1] = '.';
        memcpy(text + 2 - point, digits, MAX_DIGITS);
        return text + 2 - point + count;
    }
    int whole = plain ? point : 1;
    memcpy(text, digits, MAX_DIGITS);
    text += whole;
    if (count > whole) {
        *text++ = '.';
        memcpy(text, digits + whole, MAX_DIGITS);
        text += count - whole;
    }
    if (plain)
        return text;
    *text++ = 'e';
    if (point <= 0)
        *text++ = '-';
    return weir_decimal_whole(text, (uint64_t)(point > 0 ? point - 1 : 1 - point));
}

/* Working on the bits keeps denormals whole on a thread that flushes them. */
static inline char *format(const weir_decimal *decimal, char *text, uint64_t bits,
                           int fraction_bits, int max_exponent)
{
    uint64_t one = UINT64_C(1) << fraction_bits, fraction = bits & (one - 1);
    int all_ones = 2 * max_exponent - 1, biased = (int)(bits >> fraction_bits) & all_ones;
    if (biased == all_ones && fraction)
        return mempcpy(text, "nan", 3);

    *text = '-';
    text += (int)(bits >> fraction_bits) > all_ones;
    if (biased == all_ones)
        return mempcpy(text, "inf", 3);
    if (biased == 0 && fraction == 0)
        return mempcpy(text, "0", 1);
    int exponent = MAX(biased, 1) - (max_exponent - 1) - fraction_bits;
    uint64_t significand = biased ? one + fraction : fraction;
    return lay_out(text, shorten(decimal, significand, exponent, fraction == 0));
}

char *weir_decimal_float(const weir_decimal *decimal, char *text, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return format(decimal, text, bits, FLT_MANT_DIG - 1, FLT_MAX_EXP);
}

char *weir_decimal_double(const weir_decimal *decimal, char *text, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return format(decimal, text, bits, DBL_MANT_DIG - 1, DBL_MAX_EXP);
}
