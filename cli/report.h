/* --report: every variable, as one flat JSON object. Failures are said where they happen. */
#ifndef WEIR_CLI_REPORT_H
#define WEIR_CLI_REPORT_H

#include <stdio.h>
#include <weir/engine.h>

/* Start with `option` and `path`. With a NULL path, each function does nothing and succeeds. */
typedef struct {
    const char *option; /* for messages: the trace's file is treated the same */
    const char *path;   /* "-" is standard output */
    FILE *file;
    bool created;
} report;

/* Before the load. An empty file or an earlier report needs no `overwrite`. */
bool report_check(const report *, bool overwrite);

/* After the load. An existing file keeps its contents until report_write(). */
bool report_open(report *, weir_engine *engine);

/* One of these two follows report_open(). */
bool report_write(report *, weir_engine *engine);
void report_abandon(report *);

/* In place of report_write(), these go before and after other contents. */
bool report_empty(const report *);
bool report_close(report *);

#endif
