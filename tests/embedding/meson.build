# These link the shared library, as a host does.
host_dependencies = [
  declare_dependency(include_directories: includes),
  weir_dep,
  cmocka,
  dependency('threads'),
  cc.find_library('m'),
]
host_args = get_option('b_sanitize') == 'none' ? [] : ['-DSANITIZED']
# glibc counts what its per-thread caches hold as memory in use.
exact_heap = {'GLIBC_TUNABLES': 'glibc.malloc.tcache_count=0'}

foreach name, more : {'test_guest': [], 'test_misuse': [], 'test_ports': guard_dep}
  program = executable(name, name + '.c', c_args: host_args, dependencies: [host_dependencies, more])
  test('embedding/' + name, program, env: exact_heap, timeout: 120)
endforeach

if has_cpp
  program = executable(
    'test_cxx',
    'test_cxx.cc',
    dependencies: host_dependencies,
    override_options: cpp_options,
  )
  test('embedding/test_cxx', program, timeout: 120)
endif
