block_sources += files(
  'csv_out.c',
  'decimal.c',
  'pcm.c',
  'raw_in.c',
  'raw_out.c',
  'reader.c',
  'split.c',
  'wav_in.c',
  'wav_out.c',
  'writer.c',
)

sndfile = dependency('sndfile', version: '>= 1.0.28', required: get_option('sndfile'))
if sndfile.found()
  dependencies += declare_dependency(compile_args: '-DWEIR_SNDFILE', dependencies: sndfile)
endif
