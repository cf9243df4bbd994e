/* Copies some neighbouring channels of many items, whatever their type. */
#ifndef BLOCKS_CHANNELS_STRIP_H
#define BLOCKS_CHANNELS_STRIP_H

#include <stddef.h>

/* [rt] Copies `size` bytes from each of `rows` rows. Rows are `in_row` and `out_row` bytes apart.
 */
void weir_copy_strip(char *out, size_t out_row, const char *in, size_t in_row, size_t size,
                     size_t rows);

#endif
