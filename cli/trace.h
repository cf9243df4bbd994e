/* --trace: the workers' turns, in the JSON format that Perfetto and Chrome open. */
#ifndef WEIR_CLI_TRACE_H
#define WEIR_CLI_TRACE_H

#include "cli/report.h"

/* Start with `output` alone, which is checked and opened as a report is. Without a path, each
 * function does nothing and succeeds. Failures are said where they happen. */
typedef struct {
    report output;
    uint32_t workers; /* that have been named in the file */
    uint64_t missed;
    bool failed;
} trace;

/* Before the start. */
bool trace_enable(const trace *, weir_engine *engine);

/* Whether this is the edit that trace_enable() makes. */
bool trace_made(const weir_receipt *edit);

/* After the start; then again and again; then at the end. */
void trace_begin(trace *);
void trace_collect(trace *, weir_engine *engine);
bool trace_end(trace *, weir_engine *engine);

#endif
