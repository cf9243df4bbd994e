ringbuf_sources = files('ring.c')
