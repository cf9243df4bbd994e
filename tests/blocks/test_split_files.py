"""With `split`, a sink's files are together exactly what one file would have held."""

import json
import tarfile

import numpy as np
import pytest
from scipy.io import wavfile

from support import EVENT, noise, wait_until

VALUES = noise(1050, 2)


def read_sigmf(path):
    if path.suffix == ".sigmf":
        with tarfile.open(path) as archive:
            meta, data = (archive.extractfile(f"{path.stem}/{path.stem}.sigmf-{kind}").read()
                          for kind in ("meta", "data"))
    else:
        meta, data = path.with_suffix(".sigmf-meta").read_bytes(), path.read_bytes()
    (capture,) = json.loads(meta)["captures"]
    assert capture["core:sample_start"] == 0
    assert capture["core:global_index"] == 100 * int(path.stem[-6:])
    return np.frombuffer(data, np.float32)


@pytest.mark.parametrize("sink, extension, read", [
    ("raw_out", "", lambda path: np.fromfile(path, np.float32)),
    ("wav_out", ".wav", lambda path: wavfile.read(path)[1]),
    ("csv_out", ".csv",
     lambda path: np.loadtxt(path, np.float32, delimiter=",", skiprows=1)[:, 1:]),
    ("sigmf_out", ".sigmf-data", read_sigmf),
    ("sigmf_out", ".sigmf", read_sigmf),
])
def test_no_sample_is_lost_between_files(weir, sink, extension, read):
    (weir.directory / "a.b").mkdir()
    script = f'{weir.source(VALUES)}:{sink}{{ path = "a.b/take{extension}", split = 0.1 }}'
    result = weir.run(script, status=None)
    if "configure with" in result.stderr:
        pytest.skip("built without its library")
    assert result.status == 0
    paths = sorted(weir.directory.glob(f"a.b/*{extension}"))
    assert [path.name for path in paths] == [f"take-{n:06}{extension}" for n in range(11)]
    for n, path in enumerate(paths):
        assert np.array_equal(read(path).reshape(-1, 2), VALUES[100 * n:100 * n + 100])


def test_events_are_split_by_their_times_and_quiet_periods_make_no_file(weir):
    pulses = np.zeros(5000, np.float32)
    pulses[[1500, 1999, 2001, 4000]] = 1
    weir.run(weir.source(pulses) + ':threshold{ level = 0.5 }:raw_out{ path = "e", split = 1 }')
    assert [np.fromfile(path, EVENT)["sample"].tolist()
            for path in sorted(weir.directory.glob("e-*"))] == [[1500, 1999], [2001], [4000]]


def test_a_later_file_that_exists_is_refused_at_the_start(weir):
    later, other = weir.directory / "take-000007.raw", weir.directory / "take-7.raw"
    later.write_bytes(b"precious" * 1000)
    other.write_bytes(b"precious")
    script = weir.source(VALUES) + ':raw_out{ path = "take.raw", split = 0.1 }'
    assert "take-000007.raw' exists" in weir.run(script, status=1).stderr
    assert not (weir.directory / "take-000000.raw").exists()
    weir.run(script, "--overwrite")
    assert (later.read_bytes(), other.read_bytes()) == (VALUES[700:800].tobytes(), b"precious")


def test_an_input_among_the_later_files_is_never_overwritten(weir):
    script = weir.source(VALUES) + ':raw_out{ path = "take", split = 0.1 }'
    (weir.directory / "take-000002").symlink_to("s.in")
    assert "will not overwrite" in weir.run(script, "--overwrite", status=1).stderr
    assert (weir.directory / "s.in").read_bytes() == VALUES.tobytes()


def test_a_file_that_appears_meanwhile_is_not_overwritten(weir):
    process = weir.start('''stream("s"):raw_in{ path = "-", type = "u8", rate = 10 }
                              :raw_out{ path = "take", split = 1 }''', "--overwrite")
    process.stdin.write(b"x")
    process.stdin.flush()
    first, second = weir.directory / "take-000000", weir.directory / "take-000001"
    wait_until(lambda: first.exists() and first.stat().st_size)
    second.write_text("precious")
    assert "take-000001': File exists" in weir.finish(process, 1, b"x" * 30).stderr
    assert (first.read_text(), second.read_text()) == ("x" * 10, "precious")


def test_standard_output_cannot_be_split(weir):
    script = 'stream("s"):siggen{}:raw_out{ path = "-", split = 1 }'
    assert "needs a name" in weir.check(script, status=1).stderr
