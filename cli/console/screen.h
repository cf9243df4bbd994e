/* A live view on the terminal: each frame is drawn over the one before, and the last one stays. */
#ifndef WEIR_CLI_CONSOLE_SCREEN_H
#define WEIR_CLI_CONSOLE_SCREEN_H

#include <jansson.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <termios.h>

/* Start from zero. */
typedef struct {
    int lines;     /* of the frame above the cursor */
    bool keyboard; /* single keys come from standard input, Ctrl-C among them */
    struct termios saved;
} screen;

/* The size of the terminal on standard output, or else 80 by 24. */
struct winsize screen_size(void);

void screen_draw(screen *self, const json_t *reply);

/* Leaves the frame where it is, so that other output can follow it. */
void screen_keep(screen *self);

/* Keeps the frame and gives the keyboard back. */
void screen_close(screen *self);

#endif
