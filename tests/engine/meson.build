foreach name : ['test_model']
  program = executable(name, name + '.c', 'rig.c', dependencies: c_test_dependencies)
  test('engine/' + name, program, timeout: 120)
endforeach
