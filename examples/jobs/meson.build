executable('closed_loop', 'closed_loop.c', dependencies: weir_dep)
