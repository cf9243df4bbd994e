/* A short observation of one stream, and of all that can hold it up. */
#ifndef WEIR_CONSOLE_SURVEY_H
#define WEIR_CONSOLE_SURVEY_H

#include "console/command.h"

typedef enum {
    WEIR_UNRELATED,
    WEIR_OWN,        /* in the stream */
    WEIR_UPSTREAM,   /* it feeds the stream */
    WEIR_DOWNSTREAM, /* the stream, or what feeds it, waits for this reader */
} weir_relation;

/* Only related blocks are measured. */
typedef struct {
    const weir_block_info *info;
    weir_relation relation;
    double rate; /* of what it reads, or of what a source gives; 0 for events */

    /* At the end. */
    double queued, capacity, running;
    bool failed, overloaded;

    /* During the observation. */
    double items, dropped;
    double use;  /* cores that it had */
    double load; /* cores that it needs; since its start, if no item came */
} weir_block_survey;

typedef struct {
    double use; /* cores that it had */
    double priority;
} weir_stream_survey;

typedef struct {
    weir_engine *engine;
    const weir_graph *graph;
    size_t stream;
    const char *name;
    char pool[WEIR_MAX_NAME + sizeof("pool/")];

    double seconds;              /* that the observation took */
    double pool_use;             /* workers that the stream's pool kept busy */
    weir_block_survey *blocks;   /* one for each of the graph's */
    weir_stream_survey *streams; /* the same */
} weir_survey;

/* Takes about a quarter of a second. weir_survey_free() is due either way. */
bool weir_survey_make(weir_survey *survey, weir_call *call, const weir_graph *graph, size_t stream);
void weir_survey_free(weir_survey *survey);

/* The variable `owner.name`, or 0 if it has gone. */
double weir_survey_get(const weir_survey *survey, const char *owner, const char *name);

#endif
