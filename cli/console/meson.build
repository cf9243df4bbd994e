cli_console_sources = files(
  'command.c',
  'connection.c',
  'fields.c',
  'interactive.c',
  'plot.c',
  'render.c',
  'screen.c',
  'status.c',
  'top.c',
)
cli_console_dependencies = [dependency('libedit'), dependency('jansson'), dependency('curses')]
