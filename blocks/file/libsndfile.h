/* libsndfile, or what stands in a block's descriptor when the build is without it. */
#ifndef BLOCKS_FILE_LIBSNDFILE_H
#define BLOCKS_FILE_LIBSNDFILE_H

#include <weir/block.h>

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

static inline bool weir_sndfile_refuse(void *self, weir_setup *setup)
{
    (void)self;
    return weir_refuse(setup, "this build has no WAV files: install libsndfile, and configure "
                              "with -Dsndfile=enabled");
}

static inline size_t weir_sndfile_fail(void *self, weir_batch *batch)
{
    (void)self;
    return weir_fail(batch, "this build has no WAV files");
}

#define WEIR_WITHOUT_SNDFILE .prepare = weir_sndfile_refuse, .process = weir_sndfile_fail
#endif

#endif
