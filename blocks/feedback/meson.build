block_sources += files('deemphasis.c', 'iir.c', 'recursive.c', 'sections.c')
kernel_sources += files('../kernels/cascade_double.c', '../kernels/cascade_single.c')
