/* Replies as tables and plots. Nothing in them reaches the output as a control sequence. */
#ifndef WEIR_CLI_CONSOLE_RENDER_H
#define WEIR_CLI_CONSOLE_RENDER_H

#include <jansson.h>
#include <stdio.h>

/* Prints a whole reply of the protocol that is not an error. */
void render_reply(FILE *out, const json_t *reply);

/* Prints a table of the results of `info`. */
void render_engines(FILE *out, const json_t *engines);

/* Prints a result of `status`. Rates are those since `before`, an earlier one; or with NULL, since
 * the start. */
void render_status(FILE *out, json_t *status, const json_t *before);

/* Draws a result of type "plot", to fit the terminal on standard output if there is one. */
void render_plot(FILE *out, const json_t *frame);

#endif
