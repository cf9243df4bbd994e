block_sources += files('arena.c', 'foreign.c', 'lua.c', 'sandbox.c')
