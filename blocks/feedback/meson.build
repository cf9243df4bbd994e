block_sources += files(
  'agc.c',
  'deemphasis.c',
  'follower.c',
  'iir.c',
  'recursive.c',
  'sections.c',
  'squelch.c',
)
kernel_sources += files(
  '../kernels/cascade_double.c',
  '../kernels/cascade_single.c',
  '../kernels/level.c',
)
