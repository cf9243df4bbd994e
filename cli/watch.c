/* --watch: reloads the scripts when one is saved. It polls, which unlike inotify follows symbolic
 * links, editors that rename, and network file systems. */
#include "cli/watch.h"

#include "cli/output.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <weir/script.h>

enum {
    BEING_WRITTEN = 0 /* the fingerprint while the first script is empty or missing */
};

static uint64_t fingerprint(weir_engine *engine)
{
    char **paths = or_exit(weir_script_files(engine, NULL));
    uint64_t hash = BEING_WRITTEN;
    for (char **path = paths; *path; path++) {
        struct stat file = { 0 };
        stat(*path, &file);
        if (path == paths && file.st_size == 0)
            break;
        const uint64_t facts[] = { file.st_ino, file.st_size, file.st_ctim.tv_sec,
                                   file.st_ctim.tv_nsec };
        for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
            hash = (hash ^ facts[i]) * 0x100000001b3;
    }
    free(paths);
    return hash;
}

watch watch_begin(weir_engine *engine)
{
    uint64_t now = fingerprint(engine);
    return (watch){ now, now };
}

void watch_poll(watch *self, weir_engine *engine)
{
    uint64_t before = self->latest;
    self->latest = fingerprint(engine);
    if (self->latest != before || self->latest == self->loaded || self->latest == BEING_WRITTEN)
        return;
    self->loaded = self->latest;
    uint64_t edit;
    weir_error error;
    if (!weir_reload(engine, &edit, &error))
        say("not reloaded, and the graph runs on: %s", error.message);
    else if (edit)
        say("reloaded, as edit %s", grouped((double)edit).text);
    else
        say("reloaded; the graph is the same");
}
