"""GNU Radio reads what Weir sends and writes, and the other way round."""

import os

import numpy as np
import pytest

from devices import await_listening, free_port, socket_row
from support import noise, wait_until

gr = pytest.importorskip("gnuradio.gr", reason="GNU Radio is not installed")
from gnuradio import blocks, network  # noqa: E402

SEQUENCE_HEADER = 1
SIZE = 1472
SIGNAL = noise(60 * (SIZE - 8) // 8, dtype=np.complex64)
SOUND = (noise(5003, 2) * 5000).astype(np.int16)


def flowgraph(*connections):
    graph = gr.top_block()
    for connection in connections:
        graph.connect(*connection)
    graph.ends = connections  # which the graph does not keep alive itself
    return graph


def test_weir_receives_its_packets(weir):
    port = free_port()
    process = weir.start(f"""stream("s")
        :udp_in{{ port = {port}, type = "cf32", rate = 1e6, counter = {{ bytes = 8 }}, eof = true }}
        :raw_out{{ path = "s.out" }}""")
    await_listening(process, port)
    sink = network.udp_sink(gr.sizeof_gr_complex, 1, "127.0.0.1", port, SEQUENCE_HEADER, SIZE, True)
    flowgraph((blocks.vector_source_c(SIGNAL), sink)).run()
    weir.finish(process)
    assert (weir.directory / "s.out").read_bytes() == SIGNAL.tobytes()


def test_it_receives_weirs_packets_and_misses_none(weir, capfd):
    port = free_port()
    source = network.udp_source(gr.sizeof_gr_complex, 1, port, SEQUENCE_HEADER, SIZE, True, False,
                                False)
    sink = blocks.vector_sink_c()
    graph = flowgraph((source, sink))
    graph.start()
    try:
        wait_until(lambda: socket_row(os.getpid(), port))
        weir.run(weir.source(SIGNAL, 1e6) +
                 f":udp_out{{ port = {port}, size = {SIZE}, counter = {{ bytes = 8 }} }}")
        wait_until(lambda: len(sink.data()) >= SIGNAL.size)
    finally:
        graph.stop()
        graph.wait()
    assert np.array_equal(sink.data(), SIGNAL)
    assert "missed" not in "".join(capfd.readouterr()).lower()


def test_raw_files_pass_both_ways(weir):
    theirs, ours = weir.directory / "theirs.cf32", weir.directory / "ours.cf32"
    writer = blocks.file_sink(gr.sizeof_gr_complex, str(theirs))
    writer.set_unbuffered(True)
    flowgraph((blocks.vector_source_c(SIGNAL), writer)).run()
    weir.run(f"""stream("s"):raw_in{{ path = "{theirs.name}", type = "cf32", rate = 1e6 }}
                   :gain{{ factor = 2 }}:raw_out{{ path = "{ours.name}" }}""")
    sink = blocks.vector_sink_c()
    flowgraph((blocks.file_source(gr.sizeof_gr_complex, str(ours)), sink)).run()
    assert np.array_equal(sink.data(), 2 * SIGNAL)


@pytest.mark.parametrize("name", ["i16", "f32"])
def test_it_reads_weirs_wav_files(weir, wav_support, name):
    weir.run(weir.source(SOUND, 44100) + f':wav_out{{ path = "s.wav", type = "{name}" }}')
    source = blocks.wavfile_source(str(weir.directory / "s.wav"))
    sinks = [blocks.vector_sink_f(), blocks.vector_sink_f()]
    flowgraph(*(((source, channel), sink) for channel, sink in enumerate(sinks))).run()
    assert (source.sample_rate(), source.channels()) == (44100, 2)
    assert np.array_equal(np.transpose([sink.data() for sink in sinks]), SOUND / 32768)


@pytest.mark.parametrize("encoding", ["FORMAT_PCM_16", "FORMAT_PCM_24", "FORMAT_FLOAT"])
def test_weir_reads_its_wav_files(weir, wav_support, encoding):
    sink = blocks.wavfile_sink(str(weir.directory / "s.wav"), 2, 44100, blocks.FORMAT_WAV,
                               getattr(blocks, encoding))
    flowgraph(*((blocks.vector_source_f(SOUND[:, channel] / 32768), (sink, channel))
                for channel in range(2))).run()
    sink.close()
    script = 'stream("s"):wav_in{ path = "s.wav" }:raw_out{ path = "s.out", type = "i16" }'
    assert "44.1 kHz" in weir.check(script).stdout
    weir.run(script)
    values = np.fromfile(weir.directory / "s.out", np.int16).reshape(-1, 2)
    # libsndfile writes with a full scale of 32,767.
    assert values.shape == SOUND.shape and np.abs(values - SOUND).max() <= 1
