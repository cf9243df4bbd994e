/* SigMF archives, which are plain tar files. */
#include "blocks/sigmf/archive.h"

#include "blocks/file/absent.h"
#include "blocks/sigmf/vocabulary.h"

#ifdef WEIR_ARCHIVE

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool weir_archive_available(weir_setup *setup)
{
    (void)setup;
    return true;
}

/* Copies the stem of the entry's last name, if it is a member of the kind wanted. */
static bool matches(struct archive_entry *entry, const char *wanted, const char *suffix,
                    char stem[NAME_MAX + 1])
{
    const char *path = archive_entry_pathname(entry);
    if (!path || archive_entry_filetype(entry) != AE_IFREG || !weir_has_suffix(path, suffix))
        return false;
    const char *name = basename(path);
    snprintf(stem, NAME_MAX + 1, "%.*s", (int)(strlen(name) - strlen(suffix)), name);
    /* macOS adds a "._" twin of each file. */
    return wanted ? strcmp(stem, wanted) == 0 : strncmp(stem, "._", 2) != 0;
}

/* Damage after the member, such as a killed recorder leaves, does no harm. */
static bool search(struct archive *tar, const char *name, const char *stem, const char *suffix,
                   weir_extent *extent, char found[NAME_MAX + 1], weir_setup *setup)
{
    bool any = false;
    struct archive_entry *entry;
    int status;
    while ((status = archive_read_next_header(tar, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        char candidate[NAME_MAX + 1];
        if (!matches(entry, stem, suffix, candidate))
            continue;
        if (any)
            return weir_refuse(setup, "%s holds several recordings, '%s' and '%s' among them: %s",
                               name, found, candidate, stem ? "unpack it" : "give recording");
        if (archive_entry_sparse_count(entry))
            return weir_refuse(setup, "%s has sparse members: unpack it", name);
        *extent = (weir_extent){ (uint64_t)archive_filter_bytes(tar, 0),
                                 (uint64_t)archive_entry_size(entry) };
        stpcpy(found, candidate);
        any = true;
    }
    return any || weir_refuse(setup, "%s holds no %s%s%s", name, stem ? stem : "*", suffix,
                              status == ARCHIVE_EOF ? "" : ", or is damaged before it");
}

bool weir_archive_find(const weir_reader *reader, const char *stem, const char *suffix,
                       weir_extent *extent, char found[NAME_MAX + 1], weir_setup *setup)
{
    struct archive *tar = archive_read_new();
    if (!tar)
        return weir_refuse(setup, "out of memory");
    lseek(reader->descriptor, 0, SEEK_SET);
    bool good = archive_read_support_format_tar(tar) == ARCHIVE_OK &&
                        archive_read_open_fd(tar, reader->descriptor, 1 << 16) == ARCHIVE_OK
                    ? search(tar, reader->name, stem, suffix, extent, found, setup)
                    : weir_refuse(setup, "%s is not a plain tar file; if compressed, unpack it",
                                  reader->name);
    archive_read_free(tar);
    return good;
}

size_t weir_archive_header(char header[WEIR_TAR_HEADER_ROOM], const char *stem, const char *suffix,
                           uint64_t size, time_t modified)
{
    char path[3 * NAME_MAX];
    snprintf(path, sizeof path, "%s/%s%s", stem, stem, suffix);
    struct archive *tar = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    size_t used = 0, length = 0;
    if (tar && entry && archive_write_set_format_pax_restricted(tar) == ARCHIVE_OK &&
        archive_write_set_bytes_per_block(tar, 0) == ARCHIVE_OK &&
        archive_write_open_memory(tar, header, WEIR_TAR_HEADER_ROOM, &used) == ARCHIVE_OK) {
        archive_entry_set_pathname(entry, path);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, (la_int64_t)size);
        archive_entry_set_mtime(entry, modified, 0);
        if (archive_write_header(tar, entry) >= ARCHIVE_WARN)
            length = used;
    }
    archive_entry_free(entry);
    /* Closing pads the member until `header` is full, and fails, having freed everything. */
    archive_write_free(tar);
    return length;
}

#else

bool weir_archive_available(weir_setup *setup)
{
    return weir_refuse(setup, WEIR_LACKING("has no SigMF archives", "libarchive", "archive"));
}

bool weir_archive_find(const weir_reader *reader, const char *stem, const char *suffix,
                       weir_extent *extent, char found[NAME_MAX + 1], weir_setup *setup)
{
    (void)reader, (void)stem, (void)suffix, (void)extent;
    *found = 0;
    return weir_archive_available(setup);
}

size_t weir_archive_header(char header[WEIR_TAR_HEADER_ROOM], const char *stem, const char *suffix,
                           uint64_t size, time_t modified)
{
    (void)stem, (void)suffix, (void)size, (void)modified;
    *header = 0;
    return 0;
}

#endif
