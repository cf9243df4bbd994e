"""wav_in and wav_out: every encoding, damaged files, pipes and large files."""

import ctypes
import ctypes.util
import json
import os
import signal
import socket
import struct

import numpy as np
import pytest
from scipy.io import wavfile

from support import noise, wait_until

RAMP = np.arange(-3000, 3000, dtype=np.int16)
READ = '''stream("s"):wav_in{ name = "in", path = param("path", "in.wav", "input"),
                              iq = param("iq", false, "complex") }'''

pytestmark = pytest.mark.usefixtures("wav_support")


def chunk(name, body, size=None, order="<"):
    return name + struct.pack(order + "I", len(body) if size is None else size) + body \
        + bytes(len(body) % 2)


def wav(data, tag=1, channels=2, rate=8000, bits=16, align=None, size=None, before=b"", after=b"",
        order="<"):
    align = channels * bits // 8 if align is None else align
    layout = struct.pack(order + "HHIIHH", tag, channels, rate, rate * align, align, bits)
    body = chunk(b"fmt ", layout, None, order) + before + chunk(b"data", data, size, order) + after
    return chunk(b"RIFF" if order == "<" else b"RIFX", b"WAVE" + body,
                 None if size is None else min(size + 36, 2**32 - 1), order)


def read(weir, content, piped=False, extra="", status=0):
    """The values of a WAV file at full scale 1, and the messages."""
    (weir.directory / "in.wav").write_bytes(content)
    result = weir.run(READ + ':raw_out{ path = "-", type = "f64" }' + extra,
                      *["path=-"] * piped, input=content, status=status)
    return np.frombuffer(result.data), result.stderr


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float32", "float64"])
@pytest.mark.parametrize("shape", [(0, 2), (1001, 1), (50_001, 3)])
def test_a_copy_keeps_type_rate_and_values(weir, dtype, shape):
    values = np.random.default_rng(0).uniform(0, 255, shape).astype(dtype)
    wavfile.write(weir.directory / "in.wav", 44100, values)
    result = weir.run(READ + ':wav_out{ path = "out.wav" }')
    rate, copy = wavfile.read(weir.directory / "out.wav")
    assert (rate, copy.dtype, copy.tobytes()) == (44100, values.dtype, values.tobytes())
    again = weir.run(READ + ':raw_out{ path = "-" }', "path=out.wav")
    assert again.data == values.tobytes()
    assert "weir: s/" not in result.stderr + again.stderr


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("width", range(2, 9))
def test_integers_of_any_width_and_byte_order_are_read(weir, width, order):
    top = 1 << 8 * width - 1
    values = [-top, -top // 3, -1, 0, 1, top - 1]
    endian = "little" if order == "<" else "big"
    data = b"".join(value.to_bytes(width, endian, signed=True) for value in values)
    assert list(read(weir, wav(data, bits=8 * width, order=order))[0]) == [v / top for v in values]


def test_the_public_corpus_is_read_or_refused_as_it_should_be(weir, recordings):
    files = json.loads((recordings / "expected.json").read_text())
    files = {name: known for name, known in files.items() if name.endswith(".wav")}
    assert files
    for name, known in files.items():
        refused = known["outcome"] == "refuse"
        values, messages = read(weir, (recordings / name).read_bytes(), status=int(refused))
        assert ("in.wav" in messages) == (known["outcome"] != "read"), name
        if not refused:
            values = values.reshape(known["frames"], known["channels"])
            assert list(values[0]) == pytest.approx(known["first"], rel=1e-12, abs=0), name
            assert list(values[-1]) == pytest.approx(known["last"], rel=1e-12, abs=0), name
            assert list(values.sum(axis=0)) == pytest.approx(known["sum"], rel=1e-9), name


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("options", [
    {"before": chunk(b"LIST", b"odd"), "after": chunk(b"id3 ", b"a tag")},
    {"size": 0}, {"size": 0x7FFFF000}, {"size": 0xFFFFFFFF},
], ids=["other chunks", "never finished", "from sox", "from ffmpeg"])
def test_all_the_data_and_nothing_else_is_read(weir, options, piped):
    values, messages = read(weir, wav(RAMP.tobytes(), **options), piped)
    assert np.array_equal(values, RAMP / 32768)
    assert "weir: s/in" not in messages


def test_an_empty_recording_does_not_play_its_tags(weir):
    assert len(read(weir, wav(b"", after=chunk(b"id3 ", b"a tag")))[0]) == 0


@pytest.mark.parametrize("piped", [False, True])
def test_a_file_cut_short_is_read_with_a_warning(weir, piped):
    values, messages = read(weir, wav(RAMP.tobytes())[:44 + 402], piped)
    assert np.array_equal(values, RAMP[:200] / 32768)
    assert "weir: s/in" in messages and "100 of its 3000 items" in messages


def test_data_that_the_header_leaves_out_is_reported(weir):
    values, messages = read(weir, wav(RAMP.tobytes(), size=400))
    assert len(values) == 200
    assert "11600 bytes more than its header says" in messages


@pytest.mark.parametrize("content, cause", [
    (b"", "too short"),
    (b"time,ch1\n" * 100, "not recognised"),
    (wav(bytes(8))[:36], "'data' chunk"),
    (wav(bytes(8), channels=0), "no channels"),
    (wav(bytes(8), rate=0), "a rate of 0"),
    (wav(bytes(8), tag=3), "floating-point values of 16 bits"),
    (wav(bytes(8), bits=24, align=8), "contradicts itself"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_broken_file_is_refused_with_its_cause(weir, content, cause):
    assert cause in read(weir, content, status=1)[1]


def test_a_header_may_come_in_pieces_through_a_socket(weir):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = weir.start(READ + ':raw_out{ path = "-" }', "path=-", stdin=theirs)
        for byte in wav(RAMP[:10].tobytes()):
            ours.send(bytes([byte]))
    assert weir.finish(process).data == RAMP[:10].tobytes()


def test_checking_a_script_takes_nothing_from_a_pipe(weir):
    content = wav(RAMP.tobytes())
    outlet, inlet = os.pipe()
    with open(inlet, "wb") as pipe:
        pipe.write(content)
    with open(outlet, "rb") as pipe:
        weir.check(READ + ":discard{}", "path=-", stdin=pipe)
        assert pipe.read() == content


@pytest.mark.parametrize("tag, bits", [(1, 8), (7, 8)], ids=["PCM", "mu-law"])
def test_a_loop_switched_on_and_off_plays_whole_passes(weir, tag, bits):
    content = wav(bytes(range(250)) * 4, tag=tag, bits=bits, channels=1, rate=1000)
    once, _ = read(weir, content)
    thrice, _ = read(weir, content, extra='''
        edit({ at = 0.3 }, function() set("s/in.loop", true) end)
        edit({ at = 2.5 }, function() set("s/in.loop", false) end)''')
    assert len(once) == 1000
    assert np.array_equal(thrice, np.tile(once, 3))


def test_complex_channels_are_written_and_read_as_pairs(weir):
    values = noise(100, 2, np.complex64)
    weir.run(weir.source(values) + ':wav_out{ path = "in.wav" }')
    assert np.array_equal(wavfile.read(weir.directory / "in.wav")[1], values.view(np.float32))
    result = weir.run(READ + ':select{ channels = { 2 } }:raw_out{ path = "-" }', "iq=true")
    assert result.data == values[:, 1].tobytes()


def test_iq_needs_pairs(weir):
    (weir.directory / "in.wav").write_bytes(wav(bytes(6), channels=3))
    assert "even number" in weir.run(READ + ":discard{}", "iq=true", status=1).stderr


def test_signed_bytes_are_written_unsigned(weir):
    weir.run(weir.source(np.array([-128, 0, 127, 1], np.int8)) + ':wav_out{ path = "out.wav" }')
    assert list(wavfile.read(weir.directory / "out.wav")[1]) == [0, 128, 255, 129]


def test_a_fractional_rate_is_rounded_with_a_warning(weir):
    result = weir.run(weir.source(RAMP, 1023.54) + ':wav_out{ path = "out.wav" }')
    assert wavfile.read(weir.directory / "out.wav")[0] == 1024
    assert "1024 Hz for 1023.54 Hz" in result.stderr


@pytest.mark.parametrize("source, sink, cause", [
    ("siggen{ channels = 1025 }", "", "at most 1024 channels"),
    ("siggen{ rate = 5e9 }", "", "rate of a WAV file"),
    ("siggen{ rate = 0.1, frequency = 0 }", "", "rate of a WAV file"),
    ("siggen{}:psd{ size = 16 }", "", "spectra"),
    ("siggen{}", 'type = "i8"', "u8"),
])
def test_what_wav_cannot_hold_is_refused(weir, source, sink, cause):
    result = weir.run(f'stream("s"):{source}:wav_out{{ path = "out.wav", {sink} }}', status=1)
    assert cause in result.stderr
    assert not (weir.directory / "out.wav").exists()


def test_a_pipe_gets_a_header_of_unknown_length(weir):
    result = weir.run(weir.source(RAMP.reshape(-1, 2), 8000) + ':wav_out{ path = "-" }')
    assert result.data == wav(RAMP.tobytes(), size=0xFFFFFFFF)


def test_a_killed_recording_opens_with_what_it_was_given(weir):
    path = weir.directory / "out.wav"
    process = weir.start('''stream("s"):raw_in{ path = "-", type = "i16", rate = 8000 }
                            :wav_out{ path = "out.wav" }''')
    os.write(process.stdin.fileno(), RAMP.tobytes())
    wait_until(lambda: path.exists() and b"data" + struct.pack("<I", RAMP.nbytes)
               in path.read_bytes())
    process.kill()
    weir.finish(process, status=-9)
    assert np.array_equal(wavfile.read(path)[1], RAMP)


def frames_in(path):
    """By libsndfile, because this SciPy may not know RF64."""
    library = ctypes.CDLL(ctypes.util.find_library("sndfile"))
    library.sf_open.restype = ctypes.c_void_p
    info = (ctypes.c_int64 * 4)()
    library.sf_close(ctypes.c_void_p(library.sf_open(bytes(path), 0x10, info)))
    return info[0]


def test_sizes_that_wrapped_at_4_gib_do_not_end_the_file(weir):
    with open(weir.directory / "in.wav", "wb") as file:
        file.write(wav(b"", size=4000))
        file.truncate(44 + 2**32 + 4000)  # a hole, which takes no space
    process = weir.start(READ + ':raw_out{ path = "-" }')
    assert process.stdout.read(8000) == bytes(8000)
    process.send_signal(signal.SIGINT)
    weir.finish(process)


@pytest.mark.skipif(not os.environ.get("WEIR_LARGE"), reason="writes 4.3 GB: set WEIR_LARGE=1")
def test_a_recording_past_4_gib_opens_whole(weir):
    path = weir.directory / "in.wav"
    try:
        weir.run('''stream("s"):siggen{ wave = "ramp", rate = 1e6, frequency = 1e3, period = 1000,
                                        seconds = 1080 }:wav_out{ path = "in.wav" }''', timeout=600)
        assert frames_in(path) == 1_080_000_000
        assert weir.run(READ + ":discard{}").report["s/in.written"] == 1_080_000_000
    finally:
        path.unlink()
