/* why: says in a few sentences how a stream is doing, what holds it up and what would help. */
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "console/json.h"
#include "console/survey.h"

static const double saturated = 0.9; /* of a worker's time */

typedef struct {
    const weir_survey *survey;
    const char *state;
    const weir_block_survey *culprit;
    json_t *sentences;
} verdict;

typedef struct {
    char text[32];
} words;

static WEIR_PRINTF(2) void tell(verdict *v, const char *format, ...)
{
    char sentence[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof(sentence), format, arguments);
    va_end(arguments);
    v->sentences = weir_json_append(v->sentences, weir_json_text(sentence));
}

static words cores(double count)
{
    words w;
    if (count < 1e-4)
        return (words){ "under 0.01% of a core" };
    snprintf(w.text, sizeof(w.text), count < 0.995 ? "%.2g%% of a core" : "%.3g cores",
             count < 0.995 ? 100 * count : count);
    return w;
}

/* A measure that is above 0 for the blocks that are sought. */
typedef double measure(const weir_survey *survey, const weir_block_survey *block);

/* The related block with the highest measure, the latest of equals; or NULL. */
static const weir_block_survey *foremost(const weir_survey *survey, measure *of)
{
    const weir_block_survey *found = NULL;
    double highest = 0;
    for (size_t i = 0; i < survey->graph->block_count; i++) {
        const weir_block_survey *block = &survey->blocks[i];
        double value = block->relation ? of(survey, block) : 0;
        if (value > 0 && value >= highest) {
            highest = value;
            found = block;
        }
    }
    return found;
}

static bool has_flag(const weir_block_survey *block, unsigned flag)
{
    return block->info->type->flags & flag;
}

static double fullness(const weir_block_survey *block)
{
    return block->capacity > 0 ? fmin(block->queued / block->capacity, 1) : 0;
}

static double failure(const weir_survey *survey, const weir_block_survey *block)
{
    (void)survey;
    return block->failed && block->relation != WEIR_DOWNSTREAM;
}

/* A call that has outlasted the observation; or less surely, a sink that leaves its queue. */
static double stoppage(const weir_survey *survey, const weir_block_survey *block)
{
    if (block->items > 0 || block->failed || block->use > 0)
        return 0;
    if (block->running > survey->seconds)
        return 1 + block->running;
    return strcmp(block->info->type->name, "app_out") == 0 && fullness(block) > 0.25;
}

static double backlog(const weir_survey *survey, const weir_block_survey *block)
{
    (void)survey;
    double rank = block->relation == WEIR_OWN ? 2 : 1;
    return block->overloaded || block->dropped > 0 ? rank + fullness(block) : 0;
}

static double own_load(const weir_survey *survey, const weir_block_survey *block)
{
    (void)survey;
    return block->relation == WEIR_OWN && !has_flag(block, WEIR_BLOCKING) ? block->load : 0;
}

static double own_speed(const weir_survey *survey, const weir_block_survey *block)
{
    return block->relation == WEIR_OWN && block->rate > 0
               ? block->items / block->rate / survey->seconds
               : 0;
}

static double any_load(const weir_survey *survey, const weir_block_survey *block)
{
    (void)survey;
    return block->load;
}

static double own_liveness(const weir_survey *survey, const weir_block_survey *block)
{
    (void)survey;
    return block->relation == WEIR_OWN && block->info->live;
}

static double silence(const weir_survey *survey, const weir_block_survey *block)
{
    (void)survey;
    return has_flag(block, WEIR_SOURCE) && block->items == 0 && block->relation != WEIR_DOWNSTREAM;
}

static double load_of_stream(const weir_survey *survey)
{
    double load = 0;
    for (size_t i = 0; i < survey->graph->block_count; i++)
        load += own_load(survey, &survey->blocks[i]);
    return load;
}

static const char *stream_of(const weir_survey *survey, const weir_block_survey *block)
{
    return survey->graph->streams[block->info->stream].name;
}

static double pool_workers(const weir_survey *survey)
{
    return weir_survey_get(survey, survey->pool, "workers");
}

/* A pool with no worker borrows some. */
static bool pool_is_saturated(const weir_survey *survey)
{
    return survey->pool_use > saturated * fmax(pool_workers(survey), 1);
}

static void tell_relation(verdict *v)
{
    const char *address = v->culprit->info->address, *name = v->survey->name;
    if (v->culprit->relation == WEIR_UPSTREAM)
        tell(v, "%s feeds %s.", address, name);
    else if (v->culprit->relation == WEIR_DOWNSTREAM)
        tell(v, "%s waits for it; with overflow = \"drop\" on the stream %s it would not.", name,
             stream_of(v->survey, v->culprit));
}

static void explain_failure(verdict *v)
{
    const char *address = v->culprit->info->address;
    tell(v, "%s has failed, and its branch has ended there.", address);
    tell_relation(v);
    tell(v, "`replace %s TYPE ...` puts a new block in its place.", address);
}

static void explain_stoppage(verdict *v)
{
    const weir_block_survey *block = v->culprit;
    const char *address = block->info->address;
    if (block->running > v->survey->seconds)
        tell(v, "%s is stuck: one call of it has lasted %.3g s.", address, block->running);
    else
        tell(v, "%s is stuck: the host takes nothing from its port.", address);
    tell_relation(v);
    if (block->info->live && fullness(block) > saturated)
        tell(v, "Its queue is full, and it loses what comes.");
    if (has_flag(block, WEIR_BLOCKING))
        tell(v, "It waits for the system: see to the disk, the device or the program at its other "
                "end.");
    else if (block->running > v->survey->seconds)
        tell(v, "It holds a worker until it returns; `remove %s` takes its stream out.",
             stream_of(v->survey, block));
}

/* The other stream that takes most of the workers' time, of those that do not give way. */
static bool tell_rival(verdict *v)
{
    const weir_survey *survey = v->survey;
    const weir_stream_survey *own = &survey->streams[survey->stream], *rival = NULL;
    for (size_t i = 0; i < survey->graph->stream_count; i++) {
        const weir_stream_survey *other = &survey->streams[i];
        if (other != own && other->priority >= own->priority && (!rival || other->use > rival->use))
            rival = other;
    }
    if (!rival || rival->use < 0.05)
        return false;
    tell(v, "The stream %s takes %s at priority %.0f, and %s has priority %.0f.",
         survey->graph->streams[rival - survey->streams].name, cores(rival->use).text,
         rival->priority, survey->name, own->priority);
    return true;
}

static void tell_shortage(verdict *v, const char *heaviest)
{
    const weir_survey *survey = v->survey;
    double workers = pool_workers(survey);
    bool capped = workers >= weir_survey_get(survey, survey->pool, "max") &&
                  workers < weir_survey_get(survey, "engine", "workers");
    tell(v, "No worker of %s has time to spare.", survey->pool);
    bool rival = tell_rival(v);
    tell(v, "Raise %s.%s, %sor make %s cheaper.", capped ? survey->pool : "engine",
         capped ? "max" : "workers if there are idle cores",
         rival ? "give this stream the higher priority, " : "", heaviest);
}

static void tell_cause(verdict *v, const weir_block_survey *heaviest)
{
    const weir_survey *survey = v->survey;
    const char *address = heaviest->info->address;
    double load = load_of_stream(survey);
    v->culprit = heaviest;
    tell(v, "It needs %s; its heaviest block, %s, needs %s.", cores(load).text, address,
         cores(heaviest->load).text);
    /* A block without the flag can still be pure with some settings, and then gets more cores. */
    if (heaviest->load > saturated && !has_flag(heaviest, WEIR_PURE) && heaviest->use < 1.1)
        tell(v, "That block runs on one core at a time. Make it cheaper, or "
                "lower the rate before it.");
    else if (pool_is_saturated(survey) || load > fmax(pool_workers(survey), 1))
        tell_shortage(v, address);
    else if (load > saturated)
        tell(v,
             "Its blocks take turns on one core while other workers idle. Move some to a stream "
             "that taps this one, or make %s cheaper.",
             address);
    else
        tell(v, "The workers have time to spare, so it is catching up after a pause, or other "
                "programs keep them from their cores. Set engine.realtime, or a longer `buffer`.");
}

static void explain_backlog(verdict *v)
{
    const weir_survey *survey = v->survey;
    const weir_block_survey *head = v->culprit, *heaviest = foremost(survey, own_load);
    const char *address = head->info->address;
    if (head->capacity > 0)
        tell(v, "%s is not keeping up: the queue before %s is %.0f%% full%s.", survey->name,
             address, 100 * fullness(head), head->dropped > 0 ? ", and items are being lost" : "");
    else
        tell(v, "%s is not keeping up: items are being lost at %s.", survey->name, address);

    if (head->relation != WEIR_OWN) {
        tell_relation(v);
        tell(v, "`why %s` says more.", stream_of(survey, head));
    } else if (has_flag(head, WEIR_BLOCKING) && has_flag(head, WEIR_SINK)) {
        tell(v, "It waits for the system. Give it a faster disk or reader, or less data; a longer "
                "`buffer` only rides out pauses.");
    } else if (heaviest) {
        tell_cause(v, heaviest);
    } else if (tell_rival(v)) {
        tell(v, "Give this stream the higher priority, or a pool of its own.");
    }
}

static void explain_silence(verdict *v)
{
    const weir_survey *survey = v->survey;
    tell(v, "No item has moved in %s for %.2g s.", survey->name, survey->seconds);
    if ((v->culprit = foremost(survey, silence)))
        tell(v, "Its source, %s, gave none: it has ended, is slow or waits for input.",
             v->culprit->info->address);
    if (pool_is_saturated(survey))
        tell_rival(v);
}

static void explain_speed(verdict *v, double speed)
{
    const weir_survey *survey = v->survey;
    tell(v, "%s is not live, so it runs as fast as it can: %.*f times real time.", survey->name,
         speed < 10 ? 2 : 0, speed);
    if (!(v->culprit = foremost(survey, any_load)))
        return;
    tell(v, "The bottleneck is %s, which %s %s.", v->culprit->info->address,
         has_flag(v->culprit, WEIR_BLOCKING) ? "waits for the system, and takes the time of"
                                             : "takes",
         cores(v->culprit->use).text);
    tell_relation(v);
    if (pool_is_saturated(survey))
        tell_shortage(v, v->culprit->info->address);
}

static void explain_health(verdict *v)
{
    const weir_survey *survey = v->survey;
    const char *name = survey->name;
    tell(v, "%s keeps up, and needs %s.", name, cores(load_of_stream(survey)).text);
    if ((v->culprit = foremost(survey, own_load)))
        tell(v, "Its heaviest block, %s, needs %s.", v->culprit->info->address,
             cores(v->culprit->load).text);
    double delay = weir_survey_get(survey, name, "delay_p99");
    double budget = weir_survey_get(survey, name, "latency");
    if (delay > 0)
        tell(v,
             "99%% of its batches have reached their sink within %.3g ms, and its budget is %g ms.",
             1e3 * delay, 1e3 * budget);
    if (delay > budget && tell_rival(v))
        tell(v, "A higher priority would shorten its delay.");
    double dropped = weir_survey_get(survey, name, "dropped");
    if (dropped > 0)
        tell(v, "It lost %.0f items earlier.", dropped);
}

static void judge(verdict *v)
{
    const weir_survey *survey = v->survey;
    const weir_block_survey *fastest = foremost(survey, own_speed);
    if ((v->culprit = foremost(survey, failure))) {
        v->state = "failed";
        explain_failure(v);
    } else if ((v->culprit = foremost(survey, stoppage))) {
        v->state = "stuck";
        explain_stoppage(v);
    } else if ((v->culprit = foremost(survey, backlog))) {
        v->state = "behind";
        explain_backlog(v);
    } else if (!fastest && (foremost(survey, silence) || !foremost(survey, own_liveness))) {
        v->state = "idle";
        explain_silence(v);
    } else if (!foremost(survey, own_liveness)) {
        v->state = "unpaced";
        explain_speed(v, own_speed(survey, fastest));
    } else {
        v->state = "keeping_up";
        explain_health(v);
    }
}

json_t *weir_command_why(weir_call *call)
{
    weir_graph *graph = weir_graph_copy(call->engine, &call->error);
    const weir_stream_info *stream = graph ? weir_call_stream(call, graph) : NULL;
    weir_survey survey = { 0 };
    json_t *result = NULL;
    if (stream && weir_survey_make(&survey, call, graph, (size_t)(stream - graph->streams))) {
        verdict v = { &survey, .sentences = json_array() };
        judge(&v);
        result =
            json_pack("{s:s, s:s, s:s?, s:o}", "stream", stream->name, "state", v.state, "block",
                      v.culprit ? v.culprit->info->address : NULL, "sentences", v.sentences);
    }
    weir_survey_free(&survey);
    weir_graph_free(graph);
    return result;
}
