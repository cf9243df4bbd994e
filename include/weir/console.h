/* The console's side of an engine: a socket that takes commands. docs/console.md has the protocol.
 *
 * Whoever can connect can do all that a script can, so the socket is for its owner only. */
#ifndef WEIR_CONSOLE_H
#define WEIR_CONSOLE_H

#include <weir/engine.h>

enum {
    WEIR_MAX_REQUEST = 1 << 20, /* bytes in one line from a client */
    WEIR_MAX_CLIENTS = 64,
};

/* [control] Serves commands on a Unix-domain socket, from threads of its own, until weir_close()
 * removes it. An engine has one socket. A NULL `path` picks a new name in the directory where
 * weir_client_open() looks: $WEIR_SOCKET_DIR, or else $XDG_RUNTIME_DIR/weir, or else /tmp/weir-UID.
 * A socket that a dead engine left at `path` is replaced; anything else there is an error. */
WEIR_API bool weir_serve(weir_engine *engine, const char *path, weir_error *error);

/* [control] The socket's path, which lasts as long as the engine; NULL before weir_serve(). */
WEIR_API const char *weir_socket_path(weir_engine *engine);

#endif
