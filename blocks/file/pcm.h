/* Uncompressed WAV, for what libsndfile cannot do: read a pipe without waiting, write one at all,
 * read values wider than 32 bits, and tell a damaged file from a whole one. */
#ifndef BLOCKS_FILE_PCM_H
#define BLOCKS_FILE_PCM_H

#include "blocks/file/reader.h"
#include "blocks/file/writer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "WAV values are used as they lie");

typedef struct {
    uint32_t channels, rate;
    unsigned width; /* bytes of one value in the file; 0 if this is not uncompressed WAV */
    bool floating, big_endian;
    uint64_t surplus; /* bytes in the file past the end that its header declares */
} weir_pcm;

/* [control] Fills in `pcm`, and narrows `reader` to the items. Refuses only a WAV file that is
 * broken: any other kind leaves `width` at 0. */
bool weir_pcm_read_header(weir_pcm *pcm, weir_reader *reader, weir_setup *setup);

/* [any] The narrowest real type that holds the file's values. */
weir_type weir_pcm_type(const weir_pcm *pcm);

/* [any] Turns `count` of the file's values into that type, in place. */
void weir_pcm_unpack(const weir_pcm *pcm, void *values, size_t count);

/* [I/O thread] Writes the header of a stream of unknown length, or fails the block. */
bool weir_pcm_write_header(const weir_pcm *pcm, const weir_writer *writer, weir_batch *batch);

#endif
