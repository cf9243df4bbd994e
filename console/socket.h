/* Unix-domain sockets that only their owner can use, and the directory that holds them. */
#ifndef WEIR_CONSOLE_SOCKET_H
#define WEIR_CONSOLE_SOCKET_H

#include <sys/stat.h>
#include <sys/un.h>

#include <weir/base.h>

typedef struct {
    int socket;
    struct sockaddr_un address;
    /* Where the file is and which it is, so that neither a chdir() nor a successor at the same
     * path makes us remove another's. */
    int directory;
    struct stat file;
} weir_door;

/* Listens at `path`, or at a new name in the default directory if it is NULL. */
bool weir_door_open(weir_door *door, const char *path, weir_error *error);
void weir_door_close(weir_door *door);

/* A connected descriptor that does not block, or -1 with errno set. */
int weir_socket_connect(const char *path, weir_error *error);

/* Whether the other end is this user, or root. */
bool weir_socket_trusted(int socket);

#endif
