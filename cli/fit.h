/* weir check --fit: predicts a graph's load on this machine, by running a copy. */
#ifndef WEIR_CLI_FIT_H
#define WEIR_CLI_FIT_H

#include "cli/session.h"

/* Prints the prediction, and gives the exit status. */
int predict_fit(const session *check, const weir_graph *graph);

#endif
