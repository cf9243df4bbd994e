console_sources = files()
