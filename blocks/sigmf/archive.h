/* SigMF archives, which are plain tar files. libarchive reads and spells the headers; the samples
 * are read and written where they lie. */
#ifndef BLOCKS_SIGMF_ARCHIVE_H
#define BLOCKS_SIGMF_ARCHIVE_H

#include "blocks/file/reader.h"

#include <limits.h>

enum {
    WEIR_TAR_BLOCK = 512,
    WEIR_TAR_HEADER_ROOM = 8 * WEIR_TAR_BLOCK,
};

typedef struct {
    uint64_t offset, size;
} weir_extent;

/* [control] Finds the one member with this suffix. Unless `stem` is NULL, it must come before the
 * suffix, as the whole of the member's last name. `found` receives what does. */
bool weir_archive_find(const weir_reader *reader, const char *stem, const char *suffix,
                       weir_extent *extent, char found[NAME_MAX + 1], weir_setup *setup);

/* [control] Refuses if this build cannot do archives. */
bool weir_archive_available(weir_setup *setup);

/* Makes the header of the member STEM/STEM.SUFFIX. Returns its length, or 0 for lack of memory. */
size_t weir_archive_header(char header[WEIR_TAR_HEADER_ROOM], const char *stem, const char *suffix,
                           uint64_t size, time_t modified);

#endif
