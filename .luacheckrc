-- Scripts run in Lua 5.4, with the functions that Weir adds.
std = "lua54"
max_line_length = 100
read_globals = {
  "stream", "point", "param", "get", "set", "replace", "insert_before", "insert_after", "connect",
  "remove", "edit", "trial", "compare", "promote", "dismiss", "pool", "plugin", "every", "on",
  "fire", "stop",
}
