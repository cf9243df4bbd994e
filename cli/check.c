/* weir check: validates scripts and prints their graph, as a table or for Graphviz. */
#include "cli/cli.h"
#include "cli/fit.h"
#include "cli/output.h"
#include "cli/session.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_LIST = 8 /* a longer one is shown by its size */
};

static void print_value(FILE *out, const weir_value *value)
{
    if (value->kind == WEIR_VALUE_LIST && value->list.count > LONGEST_LIST) {
        fprintf(out, "{%s}", counted((double)value->list.count, "number").text);
        return;
    }
    char *literal = or_exit(weir_value_literal(value, NULL));
    fputs(literal, out);
    free(literal);
}

/* "a = 1, b = 2", less the setting called `omitted`. The caller frees it. */
static char *settings_text(const weir_setting *settings, const char *omitted)
{
    char *text;
    size_t size;
    FILE *out = or_exit(open_memstream(&text, &size));
    for (const weir_setting *each = settings; each && each->name; each++) {
        if (strcmp(each->name, omitted) == 0)
            continue;
        fprintf(out, "%s%s = ", ftell(out) ? ", " : "", each->name);
        print_value(out, &each->value);
    }
    fclose(out);
    return or_exit(text);
}

static phrase format_text(const weir_format *format)
{
    phrase channels = phrase_of(" x %u", format->channels);
    phrase bins =
        phrase_of(", %u bins of %s", format->bins, quantity(format->bin_width, "Hz").text);
    return phrase_of("%s%s%s", weir_type_name(format->type),
                     format->channels > 1 ? channels.text : "",
                     format->bin_width != 0 ? bins.text : "");
}

static phrase rate_text(const weir_format *format)
{
    return format->type == WEIR_EVENT ? phrase_of("-") : quantity(weir_hertz(format->rate), "Hz");
}

static const char *block_name(const weir_block_info *block)
{
    return strchr(block->address, '/') + 1;
}

static int by_stream(const void *first, const void *second)
{
    const weir_block_info *a = *(const weir_block_info *const *)first;
    const weir_block_info *b = *(const weir_block_info *const *)second;
    if (a->stream != b->stream)
        return a->stream < b->stream ? -1 : 1;
    return (a > b) - (a < b);
}

/* The blocks of each stream in turn, each still after its inputs; ends at NULL. */
static const weir_block_info **blocks_by_stream(const weir_graph *graph)
{
    const weir_block_info **blocks = or_exit(calloc(graph->block_count + 1, sizeof(void *)));
    for (size_t i = 0; i < graph->block_count; i++)
        blocks[i] = &graph->blocks[i];
    qsort(blocks, graph->block_count, sizeof(void *), by_stream);
    return blocks;
}

static void add_block_row(table *rows, const weir_block_info *block, const weir_block_info *above)
{
    table_add(rows, "%s", block->address);
    table_add(rows, "%s", block->type->name);
    table_add(rows, "%s", format_text(&block->format).text);
    table_add(rows, "%s", rate_text(&block->format).text);
    table_add(rows, "%s", duration(block->delay).text);
    /* The input goes without saying when it is the row above. */
    bool follows = !block->input_count || (above && strcmp(block->inputs[0], above->address) == 0);
    char *settings = settings_text(block->settings, "input");
    if (follows)
        table_add(rows, "%s", settings);
    else
        table_add(rows, "reads %s%s%s", block->inputs[0], *settings ? "; " : "", settings);
    free(settings);
}

static void print_stream(const weir_stream_info *stream, const weir_block_info **blocks,
                         size_t count)
{
    char *options = settings_text(stream->settings, "");
    printf("stream %s%s%s%s\n", stream->name, count && blocks[0]->live ? " (live)" : "",
           *options ? ": " : "", options);
    free(options);
    table rows = { .layout = "lllrrl" };
    table_head(&rows, "block|type|format|rate|delay|parameters");
    for (size_t i = 0; i < count; i++)
        add_block_row(&rows, blocks[i], i ? blocks[i - 1] : NULL);
    table_print(&rows, stdout);
    putchar('\n');
}

/* Quotes and backslashes would end or change a DOT string, and '&' would start an entity. */
static void print_dot_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putchar('\\');
        putchar(*text);
        if (*text == '&')
            fputs("amp;", stdout);
    }
}

static void print_dot_node(const weir_block_info *block)
{
    printf("    \"%s\" [label=\"%s", block->address, block_name(block));
    if (strcmp(block_name(block), block->type->name) != 0)
        printf(": %s", block->type->name);
    if (path_setting(block->settings)) {
        char *path = printable(path_setting(block->settings));
        fputs("\\n", stdout);
        print_dot_text(path);
        free(path);
    }
    printf("\\n%s", format_text(&block->format).text);
    if (block->format.type != WEIR_EVENT)
        printf(" at %s", rate_text(&block->format).text);
    if (block->delay > 0)
        printf("\\ndelay %s", duration(block->delay).text);
    puts(block->type->flags & (WEIR_SOURCE | WEIR_SINK) ? "\", style=rounded];" : "\"];");
}

static void print_dot_stream(const weir_stream_info *stream, const weir_block_info **blocks,
                             size_t count)
{
    printf("  subgraph \"cluster_%s\" {\n    label=\"%s\";\n", stream->name, stream->name);
    for (size_t i = 0; i < count; i++)
        print_dot_node(blocks[i]);
    puts("  }");
}

static void print_streams(const weir_graph *graph,
                          void (*print)(const weir_stream_info *, const weir_block_info **, size_t))
{
    const weir_block_info **blocks = blocks_by_stream(graph), **end = blocks;
    for (size_t stream = 0; stream < graph->stream_count; stream++) {
        const weir_block_info **first = end;
        while (*end && (*end)->stream == stream)
            end++;
        print(&graph->streams[stream], first, (size_t)(end - first));
    }
    free(blocks);
}

static void print_dot(const weir_graph *graph)
{
    puts("digraph weir {\n  rankdir=LR;\n  node [shape=box];");
    print_streams(graph, print_dot_stream);
    for (size_t i = 0; i < graph->block_count; i++)
        for (unsigned input = 0; input < graph->blocks[i].input_count; input++)
            printf("  \"%s\" -> \"%s\"%s;\n", graph->blocks[i].inputs[input],
                   graph->blocks[i].address, input ? " [style=dashed]" : "");
    puts("}");
}

static void print_waiting_edit(const weir_receipt *edit)
{
    static const char *const verbs[] = {
        [WEIR_STREAM] = "stream",
        [WEIR_ADD] = "add after",
        [WEIR_SET] = "set",
        [WEIR_REPLACE] = "replace",
        [WEIR_INSERT_BEFORE] = "insert before",
        [WEIR_INSERT_AFTER] = "insert after",
        [WEIR_REMOVE] = "remove",
        [WEIR_TRIAL] = "trial",
        [WEIR_PROMOTE] = "promote",
        [WEIR_DISMISS] = "dismiss",
    };
    if (isnan(edit->at))
        puts("edit, replayed");
    else
        printf("edit at %.9g s\n", edit->at);
    table rows = { .layout = "lll" };
    for (size_t i = 0; i < edit->operation_count; i++) {
        const weir_operation *operation = &edit->operations[i];
        char *settings = settings_text(operation->settings, "");
        table_add(&rows, "%s", verbs[operation->verb]);
        table_add(&rows, "%s", operation->target);
        if (operation->type)
            table_add(&rows, "%s{%s}", operation->type, settings);
        else
            table_add(&rows, "%s", settings);
        free(settings);
    }
    table_print(&rows, stdout);
    putchar('\n');
}

static void print_tables(weir_engine *engine, const weir_graph *graph)
{
    print_streams(graph, print_stream);
    weir_receipt **edits = or_exit(weir_edits_waiting(engine, NULL));
    size_t count = 0;
    for (; edits[count]; count++)
        print_waiting_edit(edits[count]);
    weir_receipts_free(edits);
    printf("valid: %s, %s, %s\n", counted((double)graph->stream_count, "stream").text,
           counted((double)graph->block_count, "block").text,
           counted((double)count, "timed edit").text);
}

static int check_scripts(const command_line *line)
{
    if (line->fit ? line->dot : line->json || !isinf(line->seconds)) {
        say(line->fit ? "--fit and --dot exclude each other" : "--for and --json go with --fit");
        return STATUS_USAGE;
    }
    session check;
    int status = STATUS_ERROR;
    if (session_open(&check, line, true) && session_load(&check)) {
        status = STATUS_DONE;
        weir_graph *graph = or_exit(weir_graph_copy(check.engine, NULL));
        if (line->fit)
            status = predict_fit(&check, graph);
        else if (line->dot)
            print_dot(graph);
        else
            print_tables(check.engine, graph);
        weir_graph_free(graph);
    }
    session_close(&check);
    return status;
}

int weir_check_command(int argc, char **argv)
{
    static const command_form form = {
        .kind = COMMAND_CHECK,
        .usage = "weir check SCRIPT... [name=value...] [OPTION...]",
        .doc = "Validate scripts and print each block's format, rate and delay. Writes no file.",
        .act = check_scripts,
    };
    return parse_and_act(&form, argc, argv);
}
