"""What every file sink promises: it harms no file, leaves its own whole, and reports trouble."""

import os
import pathlib
import re
import resource
import signal

import numpy as np
import pytest
from scipy.io import wavfile

from support import noise, wait_until

ENDLESS = 'stream("s"):siggen{ wave = "noise", channels = 3 }'
SHORT = 'stream("s"):siggen{ seconds = 0.01 }'


@pytest.fixture(params=["raw_out", "wav_out", "csv_out"])
def sink(request):
    if request.param == "wav_out":
        request.getfixturevalue("wav_support")
    return request.param


def test_an_existing_file_is_replaced_only_on_request(weir, sink):
    path, precious = weir.directory / "out", b"precious" * 100_000
    path.write_bytes(precious)
    assert "overwrite" in weir.run(f'{SHORT}:{sink}{{ path = "out" }}', status=1).stderr
    assert path.read_bytes() == precious

    weir.run(f'{SHORT}:{sink}{{ path = "fresh" }}')
    for option, flags in [("", ["--overwrite"]), ("overwrite = true", [])]:
        path.write_bytes(precious)
        weir.run(f'{SHORT}:{sink}{{ path = "out", {option} }}', *flags)
        assert path.read_bytes() == (weir.directory / "fresh").read_bytes()


@pytest.mark.parametrize("alias", ["s.in", "symbolic", "hard"])
def test_an_input_is_never_overwritten(weir, sink, alias):
    values = noise(100)
    source = weir.source(values)
    os.symlink("s.in", weir.directory / "symbolic")
    os.link(weir.directory / "s.in", weir.directory / "hard")
    result = weir.run(f'{source}:{sink}{{ path = "{alias}" }}', "--overwrite", status=1)
    assert alias in result.stderr
    assert (weir.directory / "s.in").read_bytes() == values.tobytes()


def test_two_sinks_cannot_share_a_file(weir, sink):
    weir.run(f'local s = {SHORT} s:raw_out{{ path = "out" }} s:{sink}{{ path = "./out" }}',
             "--overwrite", status=1)
    assert not (weir.directory / "out").exists()


def test_a_refused_script_creates_and_empties_nothing(weir, sink):
    (weir.directory / "old").write_bytes(b"precious")
    weir.run(f'''local s = {SHORT}
                 s:{sink}{{ path = "old" }}
                 s:{sink}{{ path = "new" }}
                 s:{sink}{{ path = "missing/out" }}''', "--overwrite", status=1)
    assert (weir.directory / "old").read_bytes() == b"precious"
    assert not (weir.directory / "new").exists()


def test_an_interrupt_leaves_a_whole_file(weir, sink):
    path = weir.directory / "out"
    process = weir.start(f'{ENDLESS}:{sink}{{ path = "out" }}')
    wait_until(lambda: path.exists() and path.stat().st_size > 1000)
    process.send_signal(signal.SIGINT)
    items = weir.finish(process).report["s/siggen.written"]
    if sink == "csv_out":
        text = path.read_bytes()
        assert (text.count(b"\n"), text.count(b","), text[-1:]) == (items + 1, 3 * items + 3, b"\n")
    elif sink == "wav_out":
        assert wavfile.read(path, mmap=True)[1].shape == (items, 3)
    else:
        assert path.stat().st_size == 12 * items


def test_a_full_disk_ends_only_its_own_branch(weir, sink):
    values = noise(1_000_000)
    result = weir.run(f'''local s = {weir.source(values)}
                          s:{sink}{{ path = "/dev/full" }}
                          s:raw_out{{ path = "out" }}''', status=1)
    assert "/dev/full: No space left on device" in result.stderr
    assert (weir.directory / "out").read_bytes() == values.tobytes()


def test_a_file_that_cannot_grow_keeps_its_beginning(weir, sink):
    values = noise(1_000_000)
    process = weir.start(f'''stream("s"):raw_in{{ path = "-", rate = 1000 }}
                             :{sink}{{ path = "out" }}''')
    wait_until((weir.directory / "out").exists)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (400_000, 400_000))
    assert "out: File too large" in weir.finish(process, 1, values.tobytes()).stderr
    if sink == "wav_out":
        kept = wavfile.read(weir.directory / "out")[1]
        assert len(kept) > 99_900 and np.array_equal(kept, values[:len(kept)])


def test_a_closed_pipe_ends_an_endless_run_with_a_message(weir, sink):
    outlet, inlet = os.pipe()
    os.close(outlet)
    with open(inlet, "wb") as pipe:
        result = weir.run(f'{ENDLESS}:{sink}{{ path = "-" }}', status=1, stdout=pipe)
    assert "standard output: Broken pipe" in result.stderr


def test_a_file_keeps_time_across_a_gap(weir, sink):
    values = np.arange(400_000) % 100 + 1
    values.astype(np.uint8).tofile(weir.directory / "in")
    process = weir.start(f'''
        local s = stream("s"):raw_in{{ path = "in", type = "u8", rate = 2e6, pace = true }}
        s:raw_out{{ path = "whole" }}
        stream("stuck", {{ from = s, buffer = 0.01 }}):{sink}{{ path = "-" }}''')
    whole = weir.directory / "whole"
    wait_until(lambda: whole.exists() and whole.stat().st_size == len(values))
    result = weir.finish(process, status=3)
    lost = result.report["stuck.dropped"]
    assert lost > 0
    if sink == "csv_out":
        times, kept = np.loadtxt(result.stdout.splitlines(), delimiter=",", skiprows=1).T
        assert len(times) == len(values) - lost
        assert np.array_equal(np.rint(128 * kept + 128), values[np.rint(times * 2e6).astype(int)])
    else:
        kept = np.frombuffer(result.data, np.uint8, offset=44 if sink == "wav_out" else 0)
        assert np.count_nonzero(kept == 128) == lost
        assert np.array_equal(kept[kept != 128], values[kept != 128])


def test_memory_does_not_grow_with_the_input(weir, sink):
    process = weir.start(f'''stream("s"):raw_in{{ path = "-", rate = 1e6, channels = 8 }}
                             :fir{{ taps = {{ 1, 1 }} }}:{sink}{{ path = "/dev/null" }}''')

    def peak_after(mebibytes):
        for _ in range(mebibytes):
            process.stdin.write(bytes(1 << 20))
        status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1])

    early, late = peak_after(32), peak_after(96)
    weir.finish(process)
    assert late - early < 4096
