block_sources += files('capture.c', 'threshold.c')
