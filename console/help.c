/* The help command, written from the command table and the block types' descriptors. */
#include "console/command.h"

#include <string.h>

#include "console/json.h"

static json_t *page(const char *topic, const char *doc, const char *key, json_t *content)
{
    return json_pack("{s:s, s:o, s:o}", "topic", topic, "doc", weir_json_text(doc), key, content);
}

static json_t *commands_page(void)
{
    json_t *entries = json_array();
    for (const weir_command *command = weir_commands; command->name; command++)
        entries =
            weir_json_append(entries, json_pack("{s:s, s:s, s:s}", "name", command->name, "usage",
                                                command->usage, "doc", command->doc));
    return page("commands", "Values are Lua literals; a bare word is a string.", "entries",
                entries);
}

static json_t *blocks_page(weir_engine *engine)
{
    json_t *entries = json_array();
    const weir_block_type *type;
    for (size_t i = 0; (type = weir_block_type_at(engine, i)); i++)
        entries = weir_json_append(
            entries, json_pack("{s:s, s:o}", "name", type->name, "doc", weir_json_text(type->doc)));
    return page("blocks", "The block types; 'help TYPE' gives one's parameters.", "entries",
                entries);
}

/* A NULL type gives the options of a stream. */
static json_t *parameters_page(const weir_block_type *type, const char *topic, const char *doc)
{
    json_t *entries = json_array();
    const weir_param *param;
    for (size_t i = 0; (param = weir_param_at(type, i)); i++) {
        char expects[256];
        weir_value initial = weir_param_default(param);
        entries = weir_json_append(
            entries,
            json_pack("{s:s, s:o, s:o, s:s*, s:b, s:o}", "name", param->name, "expects",
                      weir_json_text(weir_param_expects(param, expects, sizeof(expects))),
                      "default", weir_json_value(&initial), "unit", param->unit, "required",
                      param->flags & WEIR_REQUIRED, "doc", weir_json_text(param->doc)));
    }
    return page(topic, doc, "entries", entries);
}

static json_t *variable_page(weir_call *call, const char *name)
{
    weir_variables *read = weir_variables_read(call->engine, name, &call->error);
    if (!read)
        return NULL;
    const weir_variable *variable = read->variables;
    json_t *result =
        read->count == 1
            ? page(variable->name, variable->doc, "unit", weir_json_text(variable->unit))
            : weir_call_fail(call, WEIR_INVALID, "help explains one variable; show lists several");
    weir_variables_free(read);
    return result;
}

static json_t *unknown_topic(weir_call *call, const char *topic)
{
    weir_nearest nearest = { .wrong = topic };
    for (const weir_command *command = weir_commands; command->name; command++)
        weir_nearest_offer(&nearest, command->name);
    const weir_block_type *type;
    for (size_t i = 0; (type = weir_block_type_at(call->engine, i)); i++)
        weir_nearest_offer(&nearest, type->name);
    weir_nearest_fail(&nearest, "command or block type", &call->error);
    return NULL;
}

json_t *weir_command_help(weir_call *call)
{
    const char *topic = call->words[0];
    if (!topic || strcmp(topic, "commands") == 0)
        return commands_page();
    if (strcmp(topic, "blocks") == 0)
        return blocks_page(call->engine);
    if (strcmp(topic, "stream") == 0)
        return parameters_page(NULL, topic, "The options of a stream.");
    if (strchr(topic, '.'))
        return variable_page(call, topic);

    const weir_command *command = weir_command_named(topic, NULL);
    const weir_block_type *type = weir_block_type_named(call->engine, topic, NULL);
    json_t *parameters = type ? parameters_page(type, topic, type->doc) : NULL;
    if (!command)
        return type ? parameters : unknown_topic(call, topic);
    /* A command and a block type may share a name, as "lua" does. */
    json_t *result = page(topic, command->doc, "usage", json_string(command->usage));
    return type ? weir_json_put(result, "block", parameters) : result;
}
