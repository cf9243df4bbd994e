/* Floating-point numbers as short text that reads back exactly, whatever the locale. */
#ifndef BLOCKS_FILE_DECIMAL_H
#define BLOCKS_FILE_DECIMAL_H

#include <stdint.h>

enum {
    WEIR_DECIMAL_ROOM = 40,   /* bytes that a call may touch; the text is at most 24 */
    WEIR_DECIMAL_POWER = 325, /* the largest power of ten that scaling a double needs */
};

typedef struct {
    unsigned __int128 powers[2 * WEIR_DECIMAL_POWER + 1]; /* the leading bits of each */
} weir_decimal;

void weir_decimal_prepare(weir_decimal *decimal);

/* These return the end of the text, and do not terminate it. */
char *weir_decimal_float(const weir_decimal *decimal, char *text, float value);
char *weir_decimal_double(const weir_decimal *decimal, char *text, double value);
char *weir_decimal_whole(char *text, uint64_t value);

#endif
