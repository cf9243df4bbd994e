block_sources += files('link.c', 'sequence.c', 'udp_in.c', 'udp_out.c')
