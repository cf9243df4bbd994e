"""weir check and weir blocks."""

import json
import re
import subprocess

from support import ROOT

RECEIVER = r'''
local radio = stream("radio", { priority = 9 }):siggen{ name = "iq", type = "cu8", rate = 2.4e6 }
local tuned = stream("station", { from = radio })
  :ddc{ name = "tune", center = 250e3, decimate = 10, cutoff = 100e3, length = 241 }
tuned:add{ with = tuned }:raw_out{ path = 'a" ]; \\N &lt; \27.raw' }
tuned:psd{ size = 240 }:discard{}
edit({ at = 2.5 }, function() set("station/tune.center", -400e3) end)
'''


def test_check_prints_formats_rates_and_delays_and_writes_nothing(weir, tmp_path):
    text = re.sub(" +", " ", weir.check(RECEIVER).stdout)
    assert "stream radio: priority = 9" in text
    assert "radio/iq siggen cu8 2.4 MHz 0 s" in text
    assert "station/tune ddc cf32 240 kHz 50 us reads radio/iq; " in text
    assert "station/psd psd f32, 240 bins of 1 kHz 1 kHz" in text
    assert "edit at 2.5 s\n set station/tune center = " in text
    assert "\x1b" not in text
    assert text.endswith("valid: 2 streams, 6 blocks, 1 timed edit\n")
    assert [path.name for path in tmp_path.iterdir()] == ["script.lua"]


def test_check_leaves_an_existing_output_alone(weir, tmp_path):
    (tmp_path / "out.raw").write_text("precious")
    weir.check('stream("s"):siggen{}:raw_out{ path = "out.raw", overwrite = true }')
    assert (tmp_path / "out.raw").read_text() == "precious"


def test_check_refuses_what_run_would(weir):
    script = '\nstream("s"):siggen{}:fir{ lowpass = param("edge", 10, "Hz"), length = 9 }:discard{}'
    weir.check(script)
    result = weir.check(script, "edge=30000", status=1)
    assert "script.lua:2" in result.stderr
    assert result.stderr == weir.run(script, "edge=30000", status=1).stderr
    assert result.stdout == ""


def test_graphviz_reads_the_graph_and_paths_stay_text(weir):
    dot = weir.check(RECEIVER + 'print("chatter")', "--dot").data
    graph = json.loads(subprocess.run(["dot", "-Tjson"], input=dot, capture_output=True,
                                      check=True).stdout)
    names = [each["name"] for each in graph["objects"]]
    edges = sorted((names[edge["tail"]], names[edge["head"]]) for edge in graph["edges"])
    assert edges == [("radio/iq", "station/tune"), ("station/add", "station/raw_out"),
                     ("station/psd", "station/discard"), ("station/tune", "station/add"),
                     ("station/tune", "station/add"), ("station/tune", "station/psd")]
    drawn = graph["objects"][names.index("station/raw_out")]["_ldraw_"]
    assert r'a" ]; \N &lt; \x1b.raw' in [step.get("text") for step in drawn]


def test_every_listed_block_is_described(weir):
    names = re.findall(r"^  (\w+) ", weir.command("blocks").stdout, re.MULTILINE)
    assert {"siggen", "fir", "discard"} <= set(names)
    assert re.findall(r"^\w+", weir.command("blocks", *names).stdout, re.MULTILINE) == names


def test_a_description_gives_defaults_units_and_ranges(weir):
    text = weir.command("blocks", "siggen", "stream").stdout
    assert re.search(r"rate +48000 +Hz ", text)
    assert re.search(r"priority +5 .*0 to 9", text)


def test_an_unknown_block_suggests_the_nearest(weir):
    assert "siggen" in weir.command("blocks", "sigen", status=1).stderr


def test_the_block_reference_is_current(weir):
    reference = (ROOT / "docs" / "blocks.md").read_text()
    assert reference == weir.command("blocks", "--markdown").stdout, "run: make docs"
