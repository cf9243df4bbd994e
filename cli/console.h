/* weir console: talks to a running engine. */
#ifndef WEIR_CLI_CONSOLE_H
#define WEIR_CLI_CONSOLE_H

/* `argv[0]` is "console". Returns the exit status. */
int weir_console_command(int argc, char **argv);

#endif
