/* --watch: reloads the scripts when one is saved. */
#ifndef WEIR_CLI_WATCH_H
#define WEIR_CLI_WATCH_H

#include <weir/engine.h>

/* Fingerprints of the scripts' files. */
typedef struct {
    uint64_t loaded, latest;
} watch;

watch watch_begin(weir_engine *engine);

/* Reloads when the files have changed and then stayed as they are from one call to the next, so
 * that a half-written script is not taken for a graph without its other half. */
void watch_poll(watch *, weir_engine *engine);

#endif
