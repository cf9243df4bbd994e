cli_console_sources = files()
cli_console_dependencies = [dependency('libedit'), dependency('jansson')]
