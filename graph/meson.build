graph_sources = files()
