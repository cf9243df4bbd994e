/* Drives an engine in another process through its console socket. All [control], and one thread at
 * a time for each client. docs/console.md has the commands and their results. */
#ifndef WEIR_CLIENT_H
#define WEIR_CLIENT_H

#include <weir/base.h>

typedef struct weir_client weir_client;

/* Connects to the socket at `path`. NULL means the only engine that weir_sockets_find() gives: the
 * error is WEIR_NOT_FOUND if there is none, and WEIR_CONFLICT if there are several. */
WEIR_API weir_client *weir_client_open(const char *path, weir_error *error);

/* Abandons an open transaction. Edits that were committed still land. */
WEIR_API void weir_client_close(weir_client *client);

/* Runs one command, such as "set station/tune.center 250e3", and waits for its result: one line of
 * JSON, which lasts until the client's next call. A refused command gives NULL and the engine's
 * error. Replies to earlier weir_client_send() calls that arrive meanwhile are discarded. */
WEIR_API const char *weir_client_call(weir_client *client, const char *command, weir_error *error);

/* Its texts last until the client's next call. */
typedef struct {
    uint64_t request; /* as weir_client_send() numbered it */
    bool last;        /* false for an update, which more replies will follow */
    const char *json; /* the result or the update; NULL if the command was refused */
    weir_error error; /* why it was */
    const char *line; /* the whole reply, as the protocol has it */
} weir_reply;

/* Sends a command without waiting, and returns the request's number, or 0. With `follow`, a timed
 * commit gives an update when it is accepted, and watch, scope and spectrum give updates until the
 * next command. */
WEIR_API uint64_t weir_client_send(weir_client *client, const char *command, bool follow,
                                   weir_error *error);

/* Waits up to `timeout` seconds (INFINITY is allowed) for the next reply. False with WEIR_TIMEOUT
 * if none came; after any other error the connection is over. */
WEIR_API bool weir_client_receive(weir_client *client, double timeout, weir_reply *reply,
                                  weir_error *error);

/* A descriptor for poll(), which the client owns. After a receive that timed out, it becomes
 * readable when there is more to receive. */
WEIR_API int weir_client_descriptor(const weir_client *client);

/* The paths of this user's live engines in the default directory (see weir_serve()), in order.
 * The array ends at NULL; the caller frees it. */
WEIR_API char **weir_sockets_find(weir_error *error);
WEIR_API void weir_sockets_free(char **paths);

#endif
