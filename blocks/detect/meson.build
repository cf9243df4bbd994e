block_sources += files('threshold.c')
