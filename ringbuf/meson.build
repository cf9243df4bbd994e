ringbuf_sources = files()
