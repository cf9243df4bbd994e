block_sources += files('discard.c', 'oscillator.c', 'siggen.c')
kernel_sources += files('../kernels/wave.c')
