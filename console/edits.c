/* The commands that change the graph, each alone or as part of a transaction. */
#include "console/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/plugin.h>
#include <weir/script.h>

#include "console/json.h"

static const double latest_time = 1e15; /* seconds */

/* The result of a call whose reply will be the receipt of `edit`. 0 means that it was refused. */
static json_t *await(weir_call *call, uint64_t edit)
{
    call->edit = edit;
    return edit ? json_object() : NULL;
}

static json_t *note(weir_call *call, const char *key, json_t *value)
{
    call->type = "note";
    return json_pack("{s:o}", key, value);
}

static bool transaction_sound(weir_call *call)
{
    const weir_error *failure = &call->session->failure;
    return !failure->code ||
           weir_error_set(&call->error, WEIR_CONFLICT,
                          "the transaction has failed, so abort it: %s", failure->message);
}

static bool outside_transaction(weir_call *call)
{
    return !call->session->transaction ||
           weir_error_set(&call->error, WEIR_CONFLICT, "%s cannot be part of a transaction",
                          call->command->name);
}

/* The open transaction, or else an edit for this call alone. */
static weir_edit *open_edit(weir_call *call)
{
    if (!call->session->transaction)
        return weir_edit_begin(call->engine, &call->error);
    return transaction_sound(call) ? call->session->transaction : NULL;
}

/* `recorded` names what the call put in the edit, or is NULL if that was refused. */
static json_t *close_edit(weir_call *call, weir_edit *edit, const char *recorded)
{
    if (call->session->transaction)
        return recorded ? note(call, "recorded", weir_json_text(recorded)) : NULL;
    if (recorded)
        return await(call, weir_edit_commit(edit, &call->error));
    if (edit)
        weir_edit_abort(edit);
    return NULL;
}

static json_t *record(weir_call *call, const weir_operation *operation)
{
    weir_edit *edit = open_edit(call);
    return close_edit(call, edit, edit ? weir_edit_record(edit, operation, &call->error) : NULL);
}

json_t *weir_command_operate(weir_call *call)
{
    return record(call, &(weir_operation){ .verb = call->command->verb,
                                           .target = call->words[0],
                                           .type = call->words[1],
                                           .settings = call->settings });
}

json_t *weir_command_connect(weir_call *call)
{
    const weir_setting settings[] = { { "input", weir_text(call->words[1]) }, { 0 } };
    return record(call, &(weir_operation){ WEIR_SET, call->words[0], .settings = settings });
}

/* The value that `text` is, if it is a single word, perhaps after an equals sign. */
static weir_value *parse_only_word(weir_call *call, const char *text)
{
    char *copy = strdup(text), *cursor = copy;
    if (!copy)
        return NULL;
    const char *word = weir_word_next(&cursor), *further = weir_word_next(&cursor);
    if (further && strcmp(word, "=") == 0) {
        word = further;
        further = weir_word_next(&cursor);
    }
    weir_value *value = further ? weir_call_fail(call, WEIR_INVALID,
                                                 "unexpected %.200s; a value is one word, a quoted "
                                                 "string or a list in braces",
                                                 further)
                                : weir_value_parse(word, &call->error);
    free(copy);
    return value;
}

json_t *weir_command_set(weir_call *call)
{
    const char *variable = call->words[0];
    weir_value *value = parse_only_word(call, call->words[1]);
    weir_edit *edit = value ? open_edit(call) : NULL;
    bool recorded = edit && weir_edit_set(edit, variable, *value, NULL, &call->error);
    free(value);
    return close_edit(call, edit, recorded ? variable : NULL);
}

/* The first word as a path from the client's directory. The caller frees it. */
static char *client_path(weir_call *call)
{
    weir_value *value = weir_value_parse(call->words[0], &call->error);
    if (!value)
        return NULL;
    const char *name = value->kind == WEIR_VALUE_TEXT ? value->text : call->words[0];
    bool relative = call->directory && *name != '/';
    char *path;
    if (asprintf(&path, "%s%s%s", relative ? call->directory : "", relative ? "/" : "", name) < 0)
        path = NULL;
    free(value);
    return path;
}

json_t *weir_command_plugin(weir_call *call)
{
    char *path = client_path(call);
    weir_edit *edit = path ? open_edit(call) : NULL;
    bool recorded = edit && weir_edit_plugin(edit, path, &call->error);
    json_t *result = close_edit(call, edit, recorded ? path : NULL);
    free(path);
    return result;
}

static json_t *run_code(weir_call *call, const char *code, const char *path)
{
    if (!transaction_sound(call))
        return NULL;
    weir_code_request request = { code, path, call->session->transaction };
    weir_code_result *ran = weir_run_code(call->engine, &request, &call->error);
    if (!ran)
        return NULL;
    call->type = "output";
    call->edit = ran->edit;
    call->timed = ran->timed;
    json_t *result = json_pack("{s:o}", "output", weir_json_text(ran->output));
    free(ran);
    return result;
}

json_t *weir_command_lua(weir_call *call)
{
    return run_code(call, call->words[0], NULL);
}

json_t *weir_command_load(weir_call *call)
{
    char *path = client_path(call);
    json_t *result = path ? run_code(call, NULL, path) : NULL;
    free(path);
    return result;
}

json_t *weir_command_reload(weir_call *call)
{
    uint64_t edit;
    if (!outside_transaction(call) || !weir_reload(call->engine, &edit, &call->error))
        return NULL;
    return edit ? await(call, edit) : json_pack("{s:n, s:[]}", "edit", "changes");
}

json_t *weir_command_undo(weir_call *call)
{
    return outside_transaction(call) ? await(call, weir_undo(call->engine, &call->error)) : NULL;
}

json_t *weir_command_begin(weir_call *call)
{
    if (call->session->transaction)
        return weir_call_fail(call, WEIR_CONFLICT, "a transaction is open: commit or abort it");
    call->session->transaction = weir_edit_begin(call->engine, &call->error);
    return call->session->transaction ? note(call, "begun", json_true()) : NULL;
}

/* Ends the transaction, and gives the caller its edit. */
static weir_edit *take_transaction(weir_call *call)
{
    weir_edit *edit = call->session->transaction;
    call->session->transaction = NULL;
    call->session->failure.code = WEIR_OK;
    return edit ? edit : weir_call_fail(call, WEIR_CONFLICT, "no transaction is open: begin one");
}

static bool ready_to_commit(weir_call *call, weir_edit *edit, const weir_error *failure)
{
    const weir_value *wait = weir_setting_find(call->settings, "wait");
    double at = -1;
    if (failure->code)
        return weir_error_set(&call->error, WEIR_CONFLICT,
                              "nothing was changed, because part of the transaction failed: %s",
                              failure->message);
    if (wait && wait->kind != WEIR_VALUE_BOOLEAN)
        return weir_error_set(&call->error, WEIR_INVALID, "wait: expected true or false");
    if (!weir_call_number(call, "at", 0, latest_time, &at))
        return false;
    call->timed = at >= 0;
    return !call->timed || weir_edit_at(edit, at, NULL, &call->error);
}

json_t *weir_command_commit(weir_call *call)
{
    weir_error failure = call->session->failure;
    weir_edit *edit = take_transaction(call);
    if (!edit || !ready_to_commit(call, edit, &failure))
        return close_edit(call, edit, NULL);
    uint64_t number = weir_edit_commit(edit, &call->error);
    const weir_value *wait = weir_setting_find(call->settings, "wait");
    if (!number || !wait || wait->number != 0)
        return await(call, number);
    call->type = "waiting";
    return json_pack("{s:I}", "edit", (json_int_t)number);
}

json_t *weir_command_abort(weir_call *call)
{
    weir_edit *edit = take_transaction(call);
    if (!edit)
        return NULL;
    weir_edit_abort(edit);
    return note(call, "aborted", json_true());
}

json_t *weir_command_cancel(weir_call *call)
{
    uint64_t edit = 0;
    if (!weir_call_ordinal(call, &edit) || !weir_edit_cancel(call->engine, edit, &call->error))
        return NULL;
    weir_server_wake(call->session->server);
    return note(call, "cancelled", json_integer((json_int_t)edit));
}

json_t *weir_command_fire(weir_call *call)
{
    if (!weir_fire(call->engine, call->words[0], &call->error))
        return NULL;
    return note(call, "fired", json_string(call->words[0]));
}

json_t *weir_command_stop(weir_call *call)
{
    weir_stop(call->engine);
    return note(call, "stopping", json_true());
}
