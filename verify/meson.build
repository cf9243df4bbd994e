# These stand in for malloc(), so they run before a sanitizer has started.
interposers = static_library(
  'interposers',
  files('failing.c', 'guard.c', 'interpose.c'),
  c_args: ['-fno-sanitize=all', '-fno-builtin'],
  include_directories: includes,
  override_options: ['b_lto=false', 'b_coverage=false'],
)
guard_dep = declare_dependency(
  include_directories: includes,
  link_whole: interposers,
  dependencies: [dependency('threads'), cc.find_library('dl', required: false)],
)

# Whoever links this links the library too, shared or static.
verify_dep = declare_dependency(
  link_with: static_library(
    'verify',
    files('checks.c', 'compare.c', 'ends.c', 'fence.c', 'probe.c', 'run.c', 'verify.c'),
    include_directories: includes,
  ),
  dependencies: [guard_dep, cc.find_library('m')],
)
