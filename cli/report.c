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
           destination_is_writable(self->option, self->path,
                                   overwrite || (strcmp(self->option, "--report") == 0 &&
                                                 holds_nothing_but_a_report(self->path)));
}

static bool fail(const report *self)
{
    say("%s: cannot write %s: %s", self->option, self->path, strerror(errno));
    return false;
}

bool report_open(report *self, weir_engine *engine)
{
    if (!self->path)
        return true;
    if (is_standard_output(self)) {
        self->file = stdout;
        return destination_is_unused(self->option, "/dev/stdout", engine);
    }
    if (!destination_is_unused(self->option, self->path, engine))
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

/* EINVAL: a pipe or a device, which has no contents to replace. */
bool report_empty(const report *self)
{
    return self->file == stdout || ftruncate(fileno(self->file), 0) == 0 || errno == EINVAL ||
           fail(self);
}

bool report_close(report *self)
{
    bool written = !ferror(self->file);
    if (self->file != stdout && fclose(self->file) != 0)
        written = false;
    return written || fail(self);
}

bool report_write(report *self, weir_engine *engine)
{
    if (!self->path)
        return true;
    json_t *object = variables_as_json(engine);
    bool emptied = report_empty(self);
    if (emptied && json_dumpf(object, self->file, JSON_INDENT(1)) == 0)
        fputc('\n', self->file);
    json_decref(object);
    return report_close(self) && emptied;
}
