"""--report and --journal: what they hold, and what they never replace."""

import json
import os

import pytest

COPY = 'require("library") stream("s"):raw_in{ path = "in.f32", rate = 10 }' \
       ':raw_out{ path = "out.f32" }'
BOTH = pytest.mark.parametrize("option", ["--report", "--journal"])


@pytest.fixture
def files(tmp_path):
    """Lays out a script and its input; gives a function that reads every file there."""
    (tmp_path / "copy.lua").write_text(COPY)
    (tmp_path / "library.lua").write_text("return {}")
    (tmp_path / "in.f32").write_bytes(bytes(range(40)))
    return lambda: {path.name: path.read_bytes() for path in tmp_path.iterdir()}


def test_the_report_is_flat_json_with_typed_values(weir):
    report = weir.run('''stream("s", { priority = 7 }):siggen{ rate = 100, seconds = 0.25 }
        :fir{ taps = { 0.1, 2 } }:iir{ sos = { { 1, 0, 0, 1, 0.5, 0 } } }
        :raw_out{ path = 'a"\\n\\xff' }''', "--workers", 3).report
    assert report["engine.workers"] == 3
    assert report["s.priority"] == 7
    assert report["s/siggen.wave"] == "sine"
    assert report["s/siggen.pace"] is False
    assert report["s/fir.taps"] == [0.1, 2]
    assert report["s/iir.sos"] == [[1, 0, 0, 1, 0.5, 0]]
    assert report["s/raw_out.path"] == 'a"\n?'
    assert repr(report["s/raw_out.read"]) == "25"


def test_the_report_can_go_to_standard_output_unless_data_does(weir, files):
    report = json.loads(weir.command("run", "copy.lua", "--report", "-").stdout)
    assert report["s/raw_out.read"] == 10
    script = weir.script_file('stream("s"):siggen{ seconds = 1 }:raw_out{ path = "-" }')
    assert weir.command("run", script, "--report", "-", status=1).data == b""


def test_an_earlier_report_is_replaced_unasked(weir, files, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"engine.seconds": 1, "old": "x" * 99999}))
    weir.command("run", "copy.lua", "--report", "r.json")
    assert "old" not in json.loads(files()["r.json"])


@BOTH
def test_another_file_needs_overwrite(weir, files, tmp_path, option):
    (tmp_path / "notes").write_text('{"precious": 1}')
    before = files()
    assert "--overwrite" in weir.command("run", "copy.lua", option, "notes", status=1).stderr
    assert files() == before
    weir.command("run", "copy.lua", option, "notes", "--overwrite")
    assert b"precious" not in files()["notes"]


@BOTH
@pytest.mark.parametrize("path", ["copy.lua", "library.lua", "in.f32", "./out.f32", "link",
                                  "absent/file", "."])
@pytest.mark.parametrize("earlier_output", [False, True])
def test_a_bad_path_is_refused_and_nothing_changes(weir, files, tmp_path, option, path,
                                                   earlier_output):
    os.link(tmp_path / "in.f32", tmp_path / "link")
    if earlier_output:
        (tmp_path / "out.f32").write_text("an earlier recording")
    before = files()
    assert path in weir.command("run", "copy.lua", option, path, "--overwrite", status=1).stderr
    assert files() == before


@BOTH
@pytest.mark.parametrize("path", ["later.in", "./later.out"])
def test_the_files_of_a_timed_edit_are_kept_too(weir, files, tmp_path, option, path):
    (tmp_path / "later.in").write_bytes(bytes(400))
    (tmp_path / "later.lua").write_text("""
        edit({ at = 0.2 }, function() set("s/raw_in.path", "later.in") end)
        edit({ at = 0.5 }, function() set("s/raw_out.path", "later.out") end)""")
    before = files()
    result = weir.command("run", "copy.lua", "later.lua", option, path, "--overwrite", status=1)
    assert f"already reads or writes {path}" in result.stderr
    assert files() == before


def test_report_and_journal_cannot_share_a_file(weir, files):
    before = files()
    weir.command("run", "copy.lua", "--report", "x", "--journal", "./x", "--overwrite", status=1)
    assert files() == before


@pytest.mark.parametrize("existing", [False, True])
@pytest.mark.parametrize("mistake", ["wrong.lua", "--socket=in.f32"])
def test_a_refused_run_creates_and_truncates_nothing(weir, files, tmp_path, existing, mistake):
    (tmp_path / "wrong.lua").write_text('stream("t"):sigen{}')
    for name in ["r.json", "j.lua", "out.f32"] * existing:
        (tmp_path / name).write_text("from yesterday")
    before = files()
    weir.command("run", "copy.lua", mistake, "--report", "r.json", "--journal", "j.lua",
                 "--overwrite", status=1)
    assert files() == before


@BOTH
def test_a_full_disk_is_an_error(weir, files, option):
    result = weir.command("run", "copy.lua", option, "/dev/full", "--overwrite", status=1)
    assert "No space left" in result.stderr
