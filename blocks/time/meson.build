block_sources += files('delay.c', 'hold.c', 'integrate.c', 'ratio.c', 'stats.c', 'summary.c')
kernel_sources += files('../kernels/tally.c')
