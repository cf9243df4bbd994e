/* Bytes to a file, a pipe or a device. */
#include "blocks/file/writer.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

bool weir_writer_open(weir_writer *writer, weir_setup *setup, const char *path)
{
    writer->name = strcmp(path, "-") == 0 ? "standard output" : path;
    return weir_output_file(setup, path, &writer->descriptor);
}

bool weir_writer_fail(const weir_writer *writer, weir_batch *batch)
{
    weir_fail(batch, "cannot write %s: %m", writer->name);
    return false;
}

/* I/O threads block every signal, so a closed pipe or a size limit is an error like any other. */
bool weir_writer_write(const weir_writer *writer, weir_batch *batch, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(writer->descriptor, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = writer->descriptor, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return weir_writer_fail(writer, batch);
    }
    return true;
}
