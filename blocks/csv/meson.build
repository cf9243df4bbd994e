block_sources += files('csv_in.c')

libcsv = cc.find_library('csv', has_headers: 'csv.h', required: get_option('csv'))
if libcsv.found()
  block_sources += files(
    'labels.c',
    'layout.c',
    'number.c',
    'rows.c',
    'sheet.c',
    'survey.c',
    'table.c',
  )
  dependencies += declare_dependency(compile_args: '-DWEIR_CSV', dependencies: libcsv)
endif
