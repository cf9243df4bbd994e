/* Decides whether the report or the journal may be written at a path. */
#include "cli/destination.h"

#include "cli/output.h"
#include "cli/session.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0, or the reason why not. */
static int can_create(const char *path)
{
    if (path[strlen(path) - 1] == '/')
        return EISDIR;
    char *copy = or_exit(strdup(path));
    int reason = access(dirname(copy), W_OK | X_OK) == 0 ? 0 : errno;
    free(copy);
    return reason;
}

bool destination_is_writable(const char *option, const char *path, bool may_replace)
{
    struct stat file;
    int reason = 0;
    if (stat(path, &file) != 0) {
        reason = errno == ENOENT ? can_create(path) : errno;
    } else if (S_ISDIR(file.st_mode)) {
        reason = EISDIR;
    } else if (access(path, W_OK) != 0) {
        reason = errno;
    } else if (S_ISREG(file.st_mode) && !may_replace) {
        say("%s: %s exists; --overwrite replaces it", option, path);
        return false;
    }
    if (reason)
        say("%s: cannot write %s: %s", option, path, strerror(reason));
    return !reason;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_script(const struct stat *file, weir_engine *engine)
{
    char **scripts = or_exit(weir_script_files(engine, NULL));
    bool found = false;
    struct stat script;
    for (char **path = scripts; *path && !found; path++)
        found = stat(*path, &script) == 0 && is_same_file(file, &script);
    free(scripts);
    return found;
}

/* Descriptors show every data file, whichever block opened it and under whatever name. Standard
 * output and error count only where a block writes to them. */
static bool is_data(const struct stat *file, weir_engine *engine)
{
    weir_graph *graph = or_exit(weir_graph_copy(engine, NULL));
    bool output_is_data = writes_standard_output(graph);
    weir_graph_free(graph);

    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return file->st_size > 0;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(descriptors));) {
        long descriptor = strtol(entry->d_name, NULL, 10);
        if (descriptor == STDERR_FILENO || (descriptor == STDOUT_FILENO && !output_is_data))
            continue;
        struct stat other;
        found = fstatat(dirfd(descriptors), entry->d_name, &other, 0) == 0 &&
                is_same_file(file, &other);
    }
    closedir(descriptors);
    return found;
}

bool destination_is_unused(const char *option, const char *path, weir_engine *engine)
{
    struct stat file;
    if (stat(path, &file) != 0 || S_ISCHR(file.st_mode))
        return true;
    if (is_script(&file, engine))
        say("%s: %s is a script of this run", option, path);
    else if (is_data(&file, engine))
        say("%s: this run already reads or writes %s", option, path);
    else
        return true;
    return false;
}
