/* Decides whether the report or the journal may be written at a path. Both say why not. */
#ifndef WEIR_CLI_DESTINATION_H
#define WEIR_CLI_DESTINATION_H

#include <weir/engine.h>

/* Before the load, and without touching anything: whether `path` can be written. */
bool destination_is_writable(const char *option, const char *path, bool may_replace);

/* After the load: whether `path` is neither a script nor a file that the run has open. */
bool destination_is_unused(const char *option, const char *path, weir_engine *engine);

#endif
