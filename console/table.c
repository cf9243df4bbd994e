/* The one table of commands, behind the interactive console, one-shot commands and the socket. */
#include "console/command.h"

#include <string.h>

#define EDIT(function) (function), "receipt", .edits = true
#define OPERATION(verb_) EDIT(weir_command_operate), .verb = (verb_)

const weir_command weir_commands[] = {
    { "ls", "[STREAM]", "List the streams and their blocks.", weir_command_ls, "graph" },
    { "show", "NAME", "Describe a block or a stream, with its variables.", weir_command_show,
      "description" },
    { "get", "PATTERN", "Read the variables that match a shell pattern.", weir_command_get,
      "variables" },
    { "watch", "PATTERN [every=SECONDS] [count=N]", "Read variables again and again.",
      weir_command_watch, "variables" },
    { "scope", "BLOCK [channel=N] [seconds=SECONDS] [every=SECONDS] [count=N]",
      "Plot a block's output against time.", weir_command_scope, "plot" },
    { "spectrum", "BLOCK [channel=N] [size=N] [average=N] [every=SECONDS] [count=N]",
      "Plot the power spectral density of a block's output.", weir_command_spectrum, "plot" },
    { "status", "", "Show each stream's and worker's load, delay, queues and losses.",
      weir_command_status, "status" },
    { "why", "STREAM", "Say what holds a stream up, and what would help.", weir_command_why,
      "explanation" },
    { "metrics", "", "Give the counters in Prometheus's text format.", weir_command_metrics,
      "output" },

    { "set", "VARIABLE VALUE...", "Change a parameter or an option.", EDIT(weir_command_set) },
    { "replace", "BLOCK TYPE [key=value...]", "Swap a block; it keeps its name.",
      OPERATION(WEIR_REPLACE) },
    { "insert_before", "BLOCK TYPE [key=value...]", "Add a block before this one reader.",
      OPERATION(WEIR_INSERT_BEFORE) },
    { "insert_after", "BLOCK TYPE [key=value...]",
      "Add a block after this one, for all its readers.", OPERATION(WEIR_INSERT_AFTER) },
    { "branch", "POINT TYPE [key=value...]", "Add a reader, such as a recording, at a point.",
      OPERATION(WEIR_ADD) },
    { "connect", "BLOCK POINT", "Give a block another input.", EDIT(weir_command_connect) },
    { "remove", "NAME", "Remove a stream, or a block, whose readers join its input.",
      OPERATION(WEIR_REMOVE) },

    { "trial", "BLOCK TYPE [key=value...]", "Run a candidate beside a block.",
      OPERATION(WEIR_TRIAL) },
    { "compare", "BLOCK", "Compare a block's output and cost with its candidate's.",
      weir_command_compare, "comparison" },
    { "promote", "BLOCK", "Swap a block for its candidate.", OPERATION(WEIR_PROMOTE) },
    { "dismiss", "BLOCK", "Drop a block's candidate.", OPERATION(WEIR_DISMISS) },

    { "load", "FILE", "Run a Lua file as one edit.", EDIT(weir_command_load) },
    { "lua", "CODE...", "Run Lua statements as one edit, or print an expression.",
      EDIT(weir_command_lua) },
    { "plugin", "FILE", "Load block types from a shared object, and swap its live blocks.",
      EDIT(weir_command_plugin) },
    { "reload", "", "Run the scripts again and apply the difference.", EDIT(weir_command_reload) },
    { "export", "", "Write the live graph as a script.", weir_command_export, "script" },

    { "begin", "", "Collect the edits that follow into one transaction.", weir_command_begin,
      "note" },
    { "commit", "[at=TIME] [wait=BOOLEAN]", "Apply the transaction, now or at a signal time.",
      EDIT(weir_command_commit) },
    { "abort", "", "Discard the transaction.", weir_command_abort, "note" },
    { "pending", "", "List the edits that wait for their time.", weir_command_pending, "edits" },
    { "cancel", "N", "Withdraw a waiting edit.", weir_command_cancel, "note" },
    { "undo", "", "Take back the latest edit.", EDIT(weir_command_undo) },
    { "history", "[N]", "List the latest edits that have landed: N, or 20.", weir_command_history,
      "edits" },

    { "info", "", "Say which engine this is.", weir_command_info, "engine" },
    { "help", "[TOPIC]", "Explain a command, a block type, a variable, 'blocks' or 'stream'.",
      weir_command_help, "help" },
    { "complete", "[TEXT...]", "List the ways to finish the last word of a command.",
      weir_command_complete, "completions" },
    { "fire", "BLOCK", "Trigger a capture now.", weir_command_fire, "note" },
    { "stop", "", "End every source, and let the graph drain.", weir_command_stop, "note" },
    { 0 },
};

const weir_command *weir_command_named(const char *name, weir_error *error)
{
    weir_nearest nearest = { .wrong = name };
    for (const weir_command *command = weir_commands; command->name; command++) {
        if (strcmp(command->name, name) == 0)
            return command;
        weir_nearest_offer(&nearest, command->name);
    }
    weir_nearest_fail(&nearest, "command", error);
    return NULL;
}
