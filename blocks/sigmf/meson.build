block_sources += files(
  'archive.c',
  'recording.c',
  'sigmf_in.c',
  'sigmf_out.c',
  'store.c',
  'vocabulary.c',
)

libarchive = dependency('libarchive', version: '>= 3.3', required: get_option('archive'))
if libarchive.found()
  dependencies += declare_dependency(compile_args: '-DWEIR_ARCHIVE', dependencies: libarchive)
endif
