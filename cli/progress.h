/* The progress bar of a run, shown only on a terminal. */
#ifndef WEIR_CLI_PROGRESS_H
#define WEIR_CLI_PROGRESS_H

#include <weir/inspect.h>

typedef struct {
    weir_engine *engine;
    weir_graph *graph; /* as loaded; NULL when no bar is shown */
    double limit;      /* seconds of wall time that the run is allowed */
} progress;

progress progress_begin(weir_engine *engine, double limit);
void progress_show(const progress *, double elapsed);
void progress_end(progress *);

#endif
