"""SigMF recordings keep their values, their times and their notes."""

import datetime
import io
import json
import resource
import tarfile

import numpy as np
import pytest

from support import lua, noise, wait_until

DATATYPES = [kind + real + order for kind in "rc"
             for real in ["i8", "u8", "i16", "u16", "i32", "u32", "f32", "f64"]
             for order in ([""] if real[1:] == "8" else ["_le", "_be"])]
RAMP = np.arange(1, 1001, dtype="<i2")
PLAY = 'stream("s"):sigmf_in{ path = "in" }'
RAW = ':raw_out{ path = "-" }'


@pytest.fixture
def archives(weir):
    checked = weir.check('stream("s"):siggen{}:sigmf_out{ path = "x.sigmf" }', status=None)
    if "-Darchive" in checked.stderr:
        pytest.skip("built without libarchive")


@pytest.fixture(params=["out", "out.sigmf"])
def target(request):
    if request.param.endswith(".sigmf"):
        request.getfixturevalue("archives")
    return request.param


def core(**fields):
    return {f"core:{name}": value for name, value in fields.items()}


def metadata(captures=(), annotations=(), **fields):
    fields = {"datatype": "ri16_le", "sample_rate": 1000, "version": "1.2.0"} | fields
    return json.dumps({"global": core(**fields), "captures": captures, "annotations": annotations})


def record(weir, data=RAMP, *lists, **fields):
    (weir.directory / "in.sigmf-meta").write_text(metadata(*lists, **fields))
    (weir.directory / "in.sigmf-data").write_bytes(bytes(data))


def pack(path, members, mode="w", **options):
    with tarfile.open(path, mode, **options) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def load(weir, name="out"):
    """The metadata and the samples' bytes, read without Weir."""
    path = weir.directory / name
    if name.endswith(".sigmf"):
        with tarfile.open(path) as archive:
            meta, data = (archive.extractfile(f"{path.stem}/{path.stem}.sigmf-{kind}").read()
                          for kind in ("meta", "data"))
    else:
        meta, data = (path.with_suffix(f".sigmf-{kind}").read_bytes() for kind in ("meta", "data"))
    return json.loads(meta), data


@pytest.mark.parametrize("datatype", DATATYPES)
def test_every_datatype_is_read_and_written(weir, datatype):
    real, _, order = datatype[1:].partition("_")
    bits = int(real[1:])
    stored = np.dtype(f"{'>' if order == 'be' else '<'}{real[0]}{bits // 8}")
    values = np.frombuffer(np.random.default_rng(0).bytes(6 * 12_000 * stored.itemsize), stored)
    if real[0] == "f":
        values = noise(len(values), dtype=stored)
    record(weir, values, datatype=datatype, num_channels=3)
    wide = "cf64" if datatype[0] == "c" else "f64"
    result = weir.run(f'''local s = {PLAY} s:raw_out{{ path = "-", type = "{wide}" }}
                          s:sigmf_out{{ path = "out", datatype = "{datatype}" }}''')
    scale = 1 if real[0] == "f" else 2.0 ** (bits - 1)
    assert np.array_equal(np.frombuffer(result.data), values / scale - (real[0] == "u"))
    meta, data = load(weir)
    assert data == values.tobytes()
    assert core(datatype=datatype, num_channels=3, sample_rate=1000).items() <= \
        meta["global"].items()


def test_gaps_frequencies_times_and_annotations_survive_a_copy(weir, target):
    captures = [
        core(sample_start=0, global_index=0, datetime="2021-12-31T23:59:59.250001Z", frequency=1e9),
        core(sample_start=300, global_index=800, datetime="2022-01-01T00:00:00.050001Z",
             frequency=1e9),
        core(sample_start=400, global_index=900, datetime="2022-01-01T00:00:00.150001Z",
             frequency=433.92e6),
        core(sample_start=700, global_index=1200, datetime="2022-01-01T08:00:00.000000Z"),
    ]
    annotations = [core(sample_start=start, sample_count=1, label=f'"é\\{n}')
                   | {"weir:value": n / 4}
                   for n, start in enumerate([0, 299, *[300] * 9, 999])]
    record(weir, RAMP, captures, annotations)
    result = weir.run(f'local s = {PLAY} s{RAW} s:sigmf_out{{ path = "{target}" }}', status=3)
    assert result.data == bytes(RAMP[:300]) + bytes(1000) + bytes(RAMP[300:])
    meta, data = load(weir, target)
    assert (meta["captures"], meta["annotations"], data) == (captures, annotations, bytes(RAMP))
    assert meta["global"]["core:extensions"] == [
        {"name": "weir", "version": "1.0.0", "optional": True}]
    assert weir.run(PLAY.replace("}", ", gaps = false }") + RAW).data == bytes(RAMP)


def test_a_retune_begins_a_capture_in_the_same_file(weir):
    weir.run('''stream("s"):siggen{ type = "cf32", rate = 1e5, seconds = 1 }
                  :ddc{ center = 1e4, decimate = 10 }
                  :sigmf_out{ path = "out", frequency = 100e6, center = 1e4,
                              datetime = "2020-02-29T01:00:00+01:00" }
                edit({ at = 0.25 }, function() set("s/ddc.center", -2e4) end)''')
    meta, data = load(weir)
    assert len(data) == 8 * 10_000
    assert meta["captures"] == [
        core(sample_start=0, global_index=0, frequency=100.01e6,
             datetime="2020-02-29T00:00:00.000000Z"),
        core(sample_start=2500, global_index=2500, frequency=99.98e6,
             datetime="2020-02-29T00:00:00.250000Z")]


def test_the_clock_dates_a_source_that_has_no_time(weir):
    before = datetime.datetime.now(datetime.timezone.utc)
    weir.run('stream("s"):siggen{ seconds = 0.01 }:sigmf_out{ path = "out.sigmf-data" }')
    stamp = load(weir)[0]["captures"][0]["core:datetime"].replace("Z", "+00:00")
    assert before <= datetime.datetime.fromisoformat(stamp) <= datetime.datetime.now(before.tzinfo)


def bursts(count):
    return [core(sample_start=2 * n, global_index=5 * n) for n in range(count)]


def test_thousands_of_bursts_each_have_their_own_time(weir, target):
    record(weir, bytes(12_000), bursts(3000), sample_rate=3)
    weir.run(f'{PLAY}:sigmf_out{{ path = "{target}", datetime = "1970-01-01T00:00:00Z" }}',
             status=3)
    captures = load(weir, target)[0]["captures"]
    assert [np.datetime64(c.pop("core:datetime")[:-1], "ns").astype(int) for c in captures] == \
        [round(5e9 * n / 3) for n in range(3000)]
    assert captures == bursts(3000)
    again = weir.run(f'stream("s"):sigmf_in{{ path = "{target}" }}{RAW}', status=3)
    assert len(again.data) == 2 * (5 * 2999 + 2)


def test_a_killed_recorder_leaves_all_that_it_had_written(weir, target):
    record(weir, np.arange(400, dtype="<i2"), bursts(200))
    process = weir.start(f'''stream("s"):sigmf_in{{ path = "in", loop = true, pace = true }}
                               :sigmf_out{{ path = "{target}" }}''')

    def is_long():
        try:
            return len(load(weir, target)[1]) > 300
        except (OSError, ValueError, KeyError, tarfile.TarError):
            return False

    wait_until(is_long)
    process.kill()
    process.wait()
    meta, data = load(weir, target)
    items = len(data) // 2
    assert items > 150 and np.array_equal(np.frombuffer(data, "<i2"), np.arange(items) % 400)
    assert [c["core:global_index"] for c in meta["captures"][:75]] == list(range(0, 375, 5))
    assert weir.run(f'stream("s"):sigmf_in{{ path = "{target}", gaps = false }}{RAW}').data == data


def test_a_file_that_cannot_grow_still_opens(weir, target):
    process = weir.start(f'''stream("s"):raw_in{{ path = "-", type = "u8", rate = 1000 }}
                               :sigmf_out{{ path = "{target}" }}''')
    wait_until(lambda: list(weir.directory.glob("out.*")))
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (900_000, 900_000))
    assert "File too large" in weir.finish(process, 1, b"\x07" * 2_000_000).stderr
    assert set(load(weir, target)[1]) == {7}


def test_neither_file_of_a_recording_is_replaced_unasked(weir):
    (weir.directory / "out.sigmf-meta").write_text("precious")
    record(weir)
    assert "overwrite" in weir.run(PLAY + ':sigmf_out{ path = "out" }', status=1).stderr
    assert not (weir.directory / "out.sigmf-data").exists()
    weir.run(PLAY + ':sigmf_out{ path = "in" }', "--overwrite", status=1)
    assert load(weir, "in") == (json.loads(metadata()), bytes(RAMP))


def test_headers_and_trailers_of_a_foreign_dataset_are_passed(weir):
    captures = [core(sample_start=500, header_bytes=3), core(sample_start=510, header_bytes=5)]
    record(weir, b"", captures, dataset="take.bin", trailing_bytes=4, offset=500)
    (weir.directory / "take.bin").write_bytes(
        b"one" + bytes(RAMP[:10]) + b"two.." + bytes(RAMP[10:]) + b"tail")
    assert weir.run(PLAY + RAW).data == bytes(RAMP)
    process = weir.start(PLAY.replace("}", ", loop = true }") + RAW)
    assert process.stdout.read(6000) == bytes(RAMP) * 3


def test_an_edit_goes_on_from_the_same_item(weir):
    record(weir, RAMP, [core(sample_start=0), core(sample_start=100, global_index=110),
                        core(sample_start=600, global_index=900)])
    result = weir.run(f'''{PLAY}{RAW}
        edit({{ at = 0.3 }}, function() set("s/sigmf_in.gaps", false) end)''', status=3)
    assert result.data == bytes(RAMP[:100]) + bytes(20) + bytes(RAMP[100:])


def test_a_recording_that_is_cut_short_gives_what_it_holds(weir):
    record(weir, RAMP, [core(sample_start=0), core(sample_start=2000, global_index=9000)])
    result = weir.run(PLAY + RAW)
    assert result.data == bytes(RAMP) and "cut short" in result.stderr


@pytest.mark.parametrize("text, words", [
    ("{", "not JSON"),
    ("[]", "global must be"),
    (metadata(datatype="ri16"), "core:datatype"),
    (metadata(datatype="cf16_le"), "core:datatype"),
    (metadata(datatype="rcu8"), "core:datatype"),
    (metadata(sample_rate=None), "give rate"),
    (metadata(sample_rate="1000"), "without quotes"),
    (metadata(num_channels=1.5), "whole number"),
    (metadata(Num_Channels=2), "core:num_channels must be spelt"),
    (metadata(dataset="../in.sigmf-data"), "same directory"),
    (metadata(metadata_only=True), "no samples"),
    (metadata(extensions=[{"name": "packed", "version": "1", "optional": False}]), "'packed'"),
    (metadata([core(sample_start=9), core(sample_start=3)]), "in order"),
    (metadata([core(sample_start=0), core(sample_start=9, global_index=3)]), "gaps = false"),
    (metadata([{}]), "core:sample_start"),
], ids=range(15))
def test_bad_metadata_is_refused_with_its_cause(weir, text, words):
    record(weir)
    (weir.directory / "in.sigmf-meta").write_text(text)
    assert words in weir.run(PLAY + RAW, status=1).stderr


@pytest.mark.parametrize("chain, words", [
    (':sigmf_out{ path = "-" }', "pipe"),
    (':sigmf_out{ path = "out", datatype = "i16" }', "datatype must be"),
    (':sigmf_out{ path = "out", datetime = "today" }', "datetime must be"),
    (':sigmf_out{ path = "out", description = "\\xff" }', "description"),
])
def test_a_sink_that_cannot_be_is_refused(weir, chain, words):
    assert words in weir.check('stream("s"):siggen{}' + chain, status=1).stderr


@pytest.mark.parametrize("style", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_archives_are_read_in_place(weir, archives, style):
    long = "é" + "x" * 120
    members = {"a/a.sigmf-data": bytes(RAMP), "a/._a.sigmf-meta": b"junk",
               "a/a.sigmf-meta": metadata().encode()}
    pack(weir.directory / "in.sigmf", members, format=style)
    assert weir.run(PLAY + RAW).data == bytes(RAMP)

    members |= {f"b/{long}.sigmf-meta": metadata().encode(), f"b/{long}.sigmf-data": b"bb"}
    pack(weir.directory / "in.sigmf", members, format=style)
    assert "give recording" in weir.run(PLAY + RAW, status=1).stderr
    assert weir.run(PLAY.replace("}", f", recording = {lua(long)} }}") + RAW).data == b"bb"

    pack(weir.directory / "in.sigmf", members, "w:gz")
    assert "unpack" in weir.run(PLAY + RAW, status=1).stderr


def test_an_archive_that_is_cut_short_gives_what_it_holds(weir, archives):
    path = weir.directory / "in.sigmf"
    pack(path, {"a.sigmf-meta": metadata().encode(), "a.sigmf-data": bytes(RAMP)},
         format=tarfile.USTAR_FORMAT)
    path.write_bytes(path.read_bytes()[:3 * 512 + 100])
    result = weir.run(PLAY + RAW)
    assert result.data == bytes(RAMP[:50]) and "cut short" in result.stderr


def test_the_public_recordings_read_to_their_known_values(weir, recordings):
    files = json.loads((recordings / "expected.json").read_text())
    sources = {"sigmf/sigmf_logo.sigmf-meta": "sigmf_in{ path = %s }",
               "radio/modes1_2M.cu8": 'raw_in{ path = %s, type = "cu8", rate = 2e6 }'}
    others = {name for name, known in files.items()
              if not name.endswith(".wav") and "layout" not in known}
    assert others == set(sources)
    for name, source in sources.items():
        known = files[name]
        result = weir.run(f'stream("s"):{source % lua(recordings / name)}:csv_out{{ path = "-" }}')
        rows = np.loadtxt(result.stdout.splitlines(), np.float32, delimiter=",", skiprows=1)
        values = rows[:, 1:].astype(float)
        if name.endswith(".cu8"):  # the known values put zero at 127.5, and Weir at 128
            values = (128 * values + 0.5) / 127.5
        assert (len(rows), rows[1, 0]) == (known["frames"], np.float32(1 / known["rate"]))
        for found, field in (values[0], "first"), (values[-1], "last"), (values.sum(0), "sum"):
            assert found == pytest.approx(known[field], rel=1e-10), (name, field)


def test_events_are_annotations_at_their_samples(weir):
    weir.run("""
        local wave = stream("s"):siggen{ wave = "ramp", frequency = 1, rate = 1000, seconds = 200 }
        wave:sigmf_out{ path = "out", events = wave:threshold{ level = 0.499 } }
    """)
    meta, data = load(weir)
    assert len(data) == 200_000 * 4
    notes = meta["annotations"]
    # The ramp rises from -1 to 1 in each second, and so passes 0.499 at its 750th item.
    assert [note["core:sample_start"] for note in notes] == list(range(750, 200_000, 1000))
    assert {note["core:label"] for note in notes} == {"event on channel 1"}
    assert [note["weir:value"] for note in notes] == pytest.approx([0.5] * 200, abs=1e-5)
