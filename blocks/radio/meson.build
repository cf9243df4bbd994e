block_sources += files('fm_demod.c')
kernel_sources += files('../kernels/discriminator.c')
