/* A conversation with one engine: sends commands and shows the replies as they come. */
#ifndef WEIR_CLI_CONSOLE_CONNECTION_H
#define WEIR_CLI_CONSOLE_CONNECTION_H

#include <jansson.h>
#include <weir/client.h>

#include "cli/console/screen.h"

typedef enum {
    TRANSACTION_NONE,
    TRANSACTION_OPEN,
    TRANSACTION_FAILED,
} transaction_state;

typedef struct {
    weir_client *client;
    bool json;
    int interrupt; /* a signalfd for Ctrl-C; or -1, to let it end the program */

    bool failed;     /* an error has been shown */
    weir_error lost; /* why the conversation is over, if its code is not OK */
    transaction_state transaction;
    json_t *waiting; /* its keys are the requests whose edits have yet to land */
    screen view;
} connection;

typedef enum {
    EVENT_REPLY,
    EVENT_INPUT, /* standard input is readable */
    EVENT_INTERRUPT,
    EVENT_SIGNAL, /* a handler ran: the terminal was resized, or the program was resumed */
    EVENT_LOST,
} connection_event;

/* Waits for a reply, or for something else to happen first. */
connection_event connection_wait(connection *self, bool input, weir_reply *reply);

/* Shows a reply that no command is waiting for: as a rule, a timed edit's receipt. */
void connection_show(connection *self, const weir_reply *reply);

/* Shows an error in the same form as the engine's. */
void connection_complain(connection *self, const weir_error *error);

/* Runs a command to its end, or until its edit is waiting for its time. */
void connection_run(connection *self, const char *command);

/* The result of a command, which is not shown; or NULL. The caller owns it. */
json_t *connection_ask(connection *self, const char *command);

/* Whether the line's first word is `name`. */
bool command_is(const char *line, const char *name);

/* Reads commands from the terminal, with editing, history and completion, until it is left. */
void converse(connection *self);

#endif
