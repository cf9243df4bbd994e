block_sources += files(
  'add.c',
  'burn.c',
  'convert.c',
  'db.c',
  'gain.c',
  'imag.c',
  'magnitude.c',
  'multiply.c',
  'offset.c',
  'pairwise.c',
  'per_channel.c',
  'per_value.c',
  'phase.c',
  'real.c',
  'select.c',
)
kernel_sources += files('../kernels/arithmetic.c', '../kernels/convert.c', '../kernels/spread.c')
