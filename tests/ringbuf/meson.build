test(
  'ringbuf/test_torture',
  executable('test_torture', 'test_torture.c', dependencies: c_test_dependencies),
  timeout: 120,
)
