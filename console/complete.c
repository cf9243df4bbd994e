/* Completes the last word of a command line, from its usage, the graph and the descriptors. */
#include "console/command.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console/json.h"

typedef struct {
    weir_call *call;
    const char *words[WEIR_CALL_WORDS]; /* those before the last, by position */
    const char *last;
    json_t *found; /* an object, as a set of its keys */
} completion;

/* Offers `name` between two fixed parts. It goes only as far as the next of `separators`, so that
 * a large graph completes a stream, then a block, then a variable. */
static void offer_part(completion *search, const char *before, const char *name, const char *after,
                       const char *separators)
{
    char *word;
    if (asprintf(&word, "%s%s%s", before, name, after) < 0)
        return;
    size_t typed = strlen(search->last);
    if (strncmp(word, search->last, typed) == 0) {
        char *separator = strpbrk(word + typed, separators);
        if (separator)
            separator[1] = '\0';
        json_object_set_new(search->found, word, json_null());
    }
    free(word);
}

static void offer(completion *search, const char *word)
{
    offer_part(search, "", word, "", "");
}

static void offer_commands(completion *search)
{
    for (const weir_command *command = weir_commands; command->name; command++)
        offer(search, command->name);
}

static void offer_types(completion *search)
{
    const weir_block_type *type;
    for (size_t i = 0; (type = weir_block_type_at(search->call->engine, i)); i++)
        offer(search, type->name);
}

static void offer_topics(completion *search)
{
    offer(search, "blocks");
    offer(search, "stream");
    offer_commands(search);
    offer_types(search);
}

static void offer_graph(completion *search, const char *before, bool streams, bool blocks)
{
    weir_graph *graph = weir_graph_copy(search->call->engine, NULL);
    if (!graph)
        return;
    for (size_t i = 0; streams && i < graph->stream_count; i++)
        offer_part(search, before, graph->streams[i].name, "", "");
    for (size_t i = 0; blocks && i < graph->block_count; i++)
        offer_part(search, before, graph->blocks[i].address, "", "/");
    weir_graph_free(graph);
}

static void offer_streams(completion *search)
{
    offer_graph(search, "", true, false);
}

static void offer_blocks(completion *search)
{
    offer_graph(search, "", false, true);
}

static void offer_names(completion *search)
{
    offer_graph(search, "", true, true);
}

static void offer_variables(completion *search, bool settable_only)
{
    char *pattern;
    if (asprintf(&pattern, "%s*", search->last) < 0)
        return;
    weir_variables *read = weir_variables_read(search->call->engine, pattern, NULL);
    free(pattern);
    if (!read)
        return;
    for (size_t i = 0; i < read->count; i++) {
        if (read->variables[i].settable || !settable_only)
            offer_part(search, "", read->variables[i].name, "", "/.");
    }
    weir_variables_free(read);
}

static void offer_readable(completion *search)
{
    offer_variables(search, false);
}

static void offer_settable(completion *search)
{
    offer_variables(search, true);
}

static void offer_param_values(completion *search, const char *before, const weir_param *param)
{
    for (const char *const *choice = param->choices; choice && *choice; choice++)
        offer_part(search, before, *choice, "", "");
    if (param->kind == WEIR_PARAM_BOOLEAN) {
        offer_part(search, before, "true", "", "");
        offer_part(search, before, "false", "", "");
    }
    for (weir_type type = WEIR_U8; param->kind == WEIR_PARAM_TYPE && type <= WEIR_F64; type++) {
        offer_part(search, before, weir_type_name(type), "", "");
        offer_part(search, before, weir_type_name(WEIR_COMPLEX + type), "", "");
    }
    if (param->kind == WEIR_PARAM_POINT)
        offer_graph(search, before, false, true);
}

/* The values of the variable that the first word names. */
static void offer_values(completion *search)
{
    const char *variable = search->words[0], *dot = strrchr(variable, '.');
    char *owner = dot ? strndup(variable, (size_t)(dot - variable)) : NULL;
    weir_graph *graph = owner ? weir_graph_copy(search->call->engine, NULL) : NULL;
    if (graph) {
        const weir_block_info *block = weir_block_at(graph, owner);
        const weir_param *param;
        for (size_t i = 0; (param = weir_param_at(block ? block->type : NULL, i)); i++) {
            if (strcmp(param->name, dot + 1) == 0)
                offer_param_values(search, "", param);
        }
        weir_graph_free(graph);
    }
    free(owner);
}

/* The parameters of the type that the second word names, and after an equals sign their values. */
static void offer_parameters(completion *search)
{
    const weir_block_type *type =
        weir_block_type_named(search->call->engine, search->words[1], NULL);
    const weir_param *param;
    for (size_t i = 0; type && (param = weir_param_at(type, i)); i++) {
        char key[WEIR_MAX_NAME + 2];
        snprintf(key, sizeof(key), "%s=", param->name);
        if (strncmp(search->last, key, strlen(key)) == 0)
            offer_param_values(search, key, param);
        else
            offer(search, key);
    }
}

static void offer_files(completion *search)
{
    const char *directory = *search->last == '/' ? NULL : search->call->directory;
    size_t skipped = directory ? strlen(directory) + 1 : 0;
    char *pattern;
    if (asprintf(&pattern, "%s%s%s*", directory ? directory : "", directory ? "/" : "",
                 search->last) < 0)
        return;
    glob_t files = { 0 };
    glob(pattern, GLOB_MARK, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        offer(search, files.gl_pathv[i] + strnlen(files.gl_pathv[i], skipped));
    globfree(&files);
    free(pattern);
}

static void offer_placeholder(completion *search, const weir_placeholder *placeholder)
{
    static const struct {
        const char *name;
        void (*offer)(completion *search);
    } sources[] = {
        { "STREAM", offer_streams },    { "BLOCK", offer_blocks },     { "POINT", offer_blocks },
        { "NAME", offer_names },        { "PATTERN", offer_readable }, { "VALUE", offer_values },
        { "VARIABLE", offer_settable }, { "TYPE", offer_types },       { "TOPIC", offer_topics },
        { "FILE", offer_files },        { "key=", offer_parameters },
    };
    for (size_t i = 0; i < sizeof(sources) / sizeof(*sources); i++) {
        if (strcmp(sources[i].name, placeholder->name) == 0)
            sources[i].offer(search);
    }
    if (placeholder->keyed && !placeholder->rest)
        offer(search, placeholder->name);
}

/* `line` holds the words before the last. */
static void search_line(completion *search, char *line)
{
    const char *name = weir_word_next(&line);
    const weir_command *command = name ? weir_command_named(name, NULL) : NULL;
    if (!name)
        offer_commands(search);
    const char *usage = command ? command->usage : "";
    weir_placeholder placeholder;
    for (size_t i = 0; weir_usage_next(&usage, &placeholder); i++) {
        const char *word = placeholder.keyed ? NULL : weir_word_next(&line);
        if (word) {
            search->words[i] = word;
            continue;
        }
        offer_placeholder(search, &placeholder);
        if (!placeholder.keyed)
            return;
    }
}

json_t *weir_command_complete(weir_call *call)
{
    const char *text = call->words[0] ? call->words[0] : "", *last = text + strlen(text);
    while (last > text && last[-1] != ' ')
        last--;
    completion search = { .call = call, .last = last, .found = json_object() };
    char *before = strndup(text, (size_t)(last - text));
    if (before)
        search_line(&search, before);
    free(before);

    json_t *candidates = json_array(), *unused;
    const char *word;
    json_object_foreach (search.found, word, unused)
        candidates = weir_json_append(candidates, json_string(word));
    json_decref(search.found);
    return json_pack("{s:s, s:o}", "word", search.last, "candidates", candidates);
}
