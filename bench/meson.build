# Weir's side of the benchmarks; bench/run runs them. The peers' drivers are built by peers/run.
foreach driver : ['edits', 'latency', 'ring', 'startup', 'swap', 'tasks']
  executable(driver, driver + '.c', dependencies: weir_static_dep)
endforeach
