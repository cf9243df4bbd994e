lua_sources = files()
