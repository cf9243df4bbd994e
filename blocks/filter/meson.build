block_sources += files('window.c')
