/* Redraws a live view in place. Between frames the terminal's display modes are as we found them,
 * so a signal needs no handler. */
#include "cli/console/screen.h"

#include "cli/console/render.h"
#include "cli/output.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UP_LINES "\033[%dA"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

struct winsize screen_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
        return (struct winsize){ .ws_row = 24, .ws_col = 80 };
    return size;
}

static void take_keyboard(screen *self)
{
    if (self->keyboard || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
        tcgetattr(STDIN_FILENO, &self->saved) != 0)
        return;
    struct termios single_keys = self->saved;
    single_keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    single_keys.c_cc[VMIN] = 1;
    self->keyboard = tcsetattr(STDIN_FILENO, TCSANOW, &single_keys) == 0;
}

void screen_draw(screen *self, const json_t *reply)
{
    char *text;
    size_t size;
    FILE *frame = or_exit(open_memstream(&text, &size));
    render_reply(frame, reply);
    fclose(frame);
    take_keyboard(self);

    /* A line that wrapped or scrolled away could not be found again. */
    printf("\r" WRAP_OFF);
    if (self->lines > 0)
        printf(UP_LINES, self->lines);
    int room = screen_size().ws_row - 1, hidden = 0;
    self->lines = 0;
    for (char *rest = or_exit(text), *line; (line = strsep(&rest, "\n")) && rest;) {
        if (self->lines < room) {
            printf(CLEAR_LINE "%s\n", line);
            self->lines++;
        } else {
            hidden++;
        }
    }
    printf(CLEAR_BELOW "%s%s" WRAP_ON, hidden ? phrase_of("%d more below. ", hidden).text : "",
           self->keyboard ? "Any key stops." : "");
    free(text);
}

void screen_keep(screen *self)
{
    if (self->lines > 0)
        printf("\r" CLEAR_LINE);
    self->lines = 0;
    fflush(stdout);
}

void screen_close(screen *self)
{
    screen_keep(self);
    if (self->keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &self->saved);
    self->keyboard = false;
}
