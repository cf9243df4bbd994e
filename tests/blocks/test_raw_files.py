"""raw_in and raw_out: files, pipes, loops and edits."""

import fcntl
import os
import signal
import socket
import termios

import numpy as np
import pytest

from support import TYPE_NAMES, noise, wait_until

RAMP = np.arange(30_000, dtype=np.int16)


def copy(source, options="", extra=""):
    return f'''stream("s"):raw_in{{ name = "in", path = "{source}", type = "i16", channels = 3,
                                    rate = 1000, {options} }}:raw_out{{ path = "out" }} {extra}'''


def written(weir):
    path = weir.directory / "out"
    return path.read_bytes() if path.exists() else b""


def feed(pipe, data):
    """Writes to a pipe, and waits until all of it has been read."""
    os.write(pipe.fileno(), data)
    wait_until(lambda: fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)) == bytes(4))


@pytest.mark.parametrize("dtype", TYPE_NAMES)
def test_every_type_is_copied_bit_for_bit(weir, dtype):
    data = np.random.default_rng(0).bytes(3 * 50_001 * np.dtype(dtype).itemsize)
    source = weir.source(np.frombuffer(data, dtype).reshape(-1, 3))
    weir.run(source + ':raw_out{ path = "out" }')
    assert written(weir) == data


def test_type_rounds_and_clips(weir):
    values = np.array([0.5, -2, 2, 1.6 / 32768], np.float32)
    assert list(weir.process(values, "", dtype=np.int16)) == [16384, -32768, 32767, 2]


def test_complex_input_is_not_written_as_real(weir):
    source = weir.source(noise(4, dtype=np.complex64))
    result = weir.run(source + ':raw_out{ path = "out", type = "i16" }', status=1)
    assert '"ci16"' in result.stderr


@pytest.mark.parametrize("options", ["", "loop = true"])
@pytest.mark.parametrize("size", [0, 5])
def test_a_file_without_a_whole_item_gives_an_empty_file(weir, options, size):
    (weir.directory / "in").write_bytes(bytes(size))
    weir.run(copy("in", options))
    assert (weir.directory / "out").stat().st_size == 0


@pytest.mark.parametrize("source", ["in", "-"])
def test_a_partial_last_item_is_left_out_with_a_warning(weir, source):
    RAMP[:-1].tofile(weir.directory / "in")
    result = weir.run(copy(source), input=RAMP[:-1].tobytes())
    assert written(weir) == RAMP[:-3].tobytes()
    assert "ends with 4 of the 6 bytes of an item" in result.stderr


def test_a_loop_repeats_whole_items_and_warns_once(weir):
    RAMP[:22].tofile(weir.directory / "in")
    process = weir.start(copy("in", "loop = true, pace = true"))
    wait_until(lambda: len(written(weir)) > 600)
    process.send_signal(signal.SIGINT)
    result = weir.finish(process)
    output = np.frombuffer(written(weir), np.int16)
    assert np.array_equal(output, np.resize(RAMP[:21], len(output)))
    assert result.stderr.count("ends with 2 of") == 1


def test_a_pipe_cannot_loop(weir):
    assert "loop needs a regular file" in weir.run(copy("-", "loop = true"), status=1).stderr


def test_a_directory_is_refused(weir):
    assert "directory" in weir.run(copy("."), status=1).stderr
    assert not (weir.directory / "out").exists()


def test_items_split_across_reads_are_put_together(weir):
    process = weir.start(copy("-"))
    data = RAMP[:30].tobytes()
    for start in range(0, len(data), 5):
        feed(process.stdin, data[start:start + 5])
    weir.finish(process)
    assert written(weir) == data


def test_a_quiet_pipe_holds_back_neither_its_items_nor_a_stop(weir):
    process = weir.start(copy("-"))
    feed(process.stdin, RAMP[:7].tobytes())
    wait_until(lambda: written(weir) == RAMP[:6].tobytes())
    process.send_signal(signal.SIGINT)
    wait_until(lambda: process.poll() is not None)
    weir.finish(process)


def test_a_named_pipe_waits_for_its_writer(weir):
    os.mkfifo(weir.directory / "in")
    process = weir.start(copy("in"))
    wait_until((weir.directory / "out").exists)
    (weir.directory / "in").write_bytes(RAMP.tobytes())
    weir.finish(process)
    assert written(weir) == RAMP.tobytes()


def test_redirected_input_is_read_from_where_it_stands(weir):
    RAMP.tofile(weir.directory / "in")
    with open(weir.directory / "in", "rb", buffering=0) as file:
        file.seek(10)
        weir.run(copy("-"), stdin=file)
    assert written(weir) == RAMP[5:-1].tobytes()


def test_standard_output_carries_only_the_items_even_if_it_cannot_wait(weir):
    values = noise(500_000)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.setblocking(False)
        process = weir.start(weir.source(values) + ':raw_out{ path = "-" }', stdout=theirs)
        theirs.close()
        assert ours.makefile("rb").read() == values.tobytes()
    weir.finish(process)


def test_an_edited_source_goes_on_where_it_stood(weir):
    RAMP.tofile(weir.directory / "in")
    weir.run(copy("in", extra='edit({ at = 1.234 }, function() set("s/in.path", "./in") end)'))
    assert written(weir) == RAMP.tobytes()


def test_an_edited_source_loses_nothing_from_a_pipe(weir):
    again = 'set("s/in.path", "/dev/stdin")'
    weir.run(copy("-", extra=f"edit({{ at = 1.234 }}, function() {again} end)"),
             input=RAMP.tobytes())
    assert written(weir) == RAMP.tobytes()


def test_another_file_plays_from_its_start(weir):
    RAMP.tofile(weir.directory / "in")
    (-RAMP).tofile(weir.directory / "next")
    weir.run(copy("in", extra='edit({ at = 1 }, function() set("s/in.path", "next") end)'))
    assert written(weir) == RAMP[:3000].tobytes() + (-RAMP).tobytes()


def test_a_loop_that_is_switched_off_finishes_its_pass(weir):
    RAMP.tofile(weir.directory / "in")
    weir.run(copy("in", "loop = true", 'edit({ at = 25 }, function() set("s/in.loop", false) end)'))
    assert written(weir) == RAMP.tobytes() * 3
