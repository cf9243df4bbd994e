/* --report: every variable, as one flat JSON object. */
#include "cli/report.h"

#include "cli/destination.h"
#include "cli/output.h"
#include "console/json.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weir/inspect.h>

static bool is_standard_output(const report *self)
{
    return strcmp(self->path, "-") == 0 || strcmp(self->path, "/dev/stdout") == 0;
}

static bool holds_nothing_but_a_report(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || file.st_size == 0)
        return true;
    json_t *contents = json_load_file(path, 0, NULL);
    bool is_report = json_object_get(contents, "engine.seconds") != NULL;
    json_decref(contents);
    return is_report;
}

bool report_check(const report *self, bool overwrite)
{
    return !self->path || is_standard_output(self) ||
           destination_is_writable("--report", self->path,
                                   overwrite || holds_nothing_but_a_report(self->path));
}

static bool fail(const report *self)
{
    say("--report: cannot write %s: %s", self->path, strerror(errno));
    return false;
}

bool report_open(report *self, weir_engine *engine)
{
    if (!self->path)
        return true;
    if (is_standard_output(self)) {
        self->file = stdout;
        return destination_is_unused("--report", "/dev/stdout", engine);
    }
    if (!destination_is_unused("--report", self->path, engine))
        return false;
    self->file = fopen(self->path, "wxe");
    self->created = self->file != NULL;
    if (!self->file && errno == EEXIST)
        self->file = fopen(self->path, "ae");
    return self->file || fail(self);
}

void report_abandon(report *self)
{
    if (self->file && self->file != stdout)
        fclose(self->file);
    if (self->created)
        unlink(self->path);
}

static json_t *variables_as_json(weir_engine *engine)
{
    weir_variables *all = or_exit(weir_variables_read(engine, "*", NULL));
    json_t *object = or_exit(json_object());
    for (size_t i = 0; i < all->count; i++)
        json_object_set_new(object, all->variables[i].name,
                            or_exit(weir_json_value(&all->variables[i].value)));
    weir_variables_free(all);
    return object;
}

bool report_write(report *self, weir_engine *engine)
{
    if (!self->path)
        return true;
    json_t *object = variables_as_json(engine);
    bool own = self->file != stdout;
    /* EINVAL: a pipe or a device, which has no contents to replace. */
    bool written = (!own || ftruncate(fileno(self->file), 0) == 0 || errno == EINVAL) &&
                   json_dumpf(object, self->file, JSON_INDENT(1)) == 0 &&
                   fputc('\n', self->file) != EOF;
    json_decref(object);
    if (own && fclose(self->file) != 0)
        written = false;
    return written || fail(self);
}
