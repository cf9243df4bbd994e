/* libsndfile, or what stands for a block's functions when the build is without it. */
#ifndef BLOCKS_FILE_LIBSNDFILE_H
#define BLOCKS_FILE_LIBSNDFILE_H

#include "blocks/file/absent.h"

#ifdef WEIR_SNDFILE
#include <fcntl.h>
#include <sndfile.h>

/* libsndfile gets a descriptor of its own: some versions close it after a failed open whatever
 * they are told, and sf_close() may come after the engine has closed the original. */
static inline SNDFILE *weir_sndfile_open(int descriptor, int mode, SF_INFO *info)
{
    return sf_open_fd(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), mode, info, SF_TRUE);
}

#else
typedef void SNDFILE;

#define WEIR_WITHOUT_SNDFILE WEIR_REFUSE_WITHOUT("has no WAV files", "libsndfile", "sndfile")
#endif

#endif
