/* Decides whether the report or the journal may be written at a path. */
#include "cli/destination.h"

#include "cli/output.h"
#include "cli/session.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *directory_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return or_exit(slash ? strndup(path, (size_t)(slash + 1 - path)) : strdup("."));
}

/* 0, or the reason why not. */
static int can_create(const char *path)
{
    char *directory = directory_of(path);
    int reason = access(directory, W_OK | X_OK) == 0 ? 0 : errno;
    free(directory);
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

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Holds for files that are yet to be made, too. */
static bool is_same_place(const char *first, const char *second)
{
    char *a = directory_of(first), *b = directory_of(second);
    bool same = is_same_file(first, second) ||
                (is_same_file(a, b) && strcmp(basename(first), basename(second)) == 0);
    free(a);
    free(b);
    return same;
}

static bool is_script(const char *path, weir_engine *engine)
{
    char **scripts = or_exit(weir_script_files(engine, NULL));
    bool found = false;
    for (char **script = scripts; *script && !found; script++)
        found = is_same_file(path, *script);
    free(scripts);
    return found;
}

/* A timed edit opens its files only when its time is near. */
static bool is_planned(const char *path, weir_engine *engine)
{
    weir_receipt **edits = or_exit(weir_edits_waiting(engine, NULL));
    bool found = false;
    for (weir_receipt **edit = edits; *edit; edit++) {
        for (size_t i = 0; i < (*edit)->operation_count && !found; i++) {
            const char *planned = path_setting((*edit)->operations[i].settings);
            found = planned && is_same_place(path, strcmp(planned, "-") ? planned : "/dev/stdout");
        }
    }
    weir_receipts_free(edits);
    return found;
}

/* Descriptors show every data file, whichever block opened it and under whatever name. Standard
 * output and error count only where a block writes to them. */
static bool is_open(const char *path, weir_engine *engine)
{
    weir_graph *graph = or_exit(weir_graph_copy(engine, NULL));
    bool output_is_data = writes_standard_output(graph);
    weir_graph_free(graph);

    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return access(path, F_OK) == 0;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(descriptors));) {
        long descriptor = strtol(entry->d_name, NULL, 10);
        if (descriptor == STDERR_FILENO || (descriptor == STDOUT_FILENO && !output_is_data))
            continue;
        found = is_same_file(path, phrase_of("/proc/self/fd/%ld", descriptor).text);
    }
    closedir(descriptors);
    return found;
}

bool destination_is_unused(const char *option, const char *path, weir_engine *engine)
{
    struct stat file;
    if (stat(path, &file) == 0 && S_ISCHR(file.st_mode))
        return true;
    if (is_script(path, engine))
        say("%s: %s is a script of this run", option, path);
    else if (is_open(path, engine) || is_planned(path, engine))
        say("%s: this run already reads or writes %s", option, path);
    else
        return true;
    return false;
}
