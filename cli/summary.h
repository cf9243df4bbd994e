/* What a run says when it is over, on standard error. */
#ifndef WEIR_CLI_SUMMARY_H
#define WEIR_CLI_SUMMARY_H

#include <weir/inspect.h>

/* Time, a table of the streams, and the files written. */
void summarise(weir_engine *engine, const weir_graph *graph, bool stopped);

/* The blocks that failed, lost items or met values that were not finite. */
void summarise_trouble(weir_engine *engine, const weir_graph *graph);

#endif
