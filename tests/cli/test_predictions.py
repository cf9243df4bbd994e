"""weir check --fit and weir bench, which run a copy of the graph; and weir run --trace."""

import collections
import json

import pytest
from support import instruction_sets, noise

# It reads a file and writes two, one of which exists.
FILES = """
local input = stream("s")
  :raw_in{ path = "in", type = "ci16", channels = 3, rate = 1e4, pace = true }
input:raw_out{ path = "kept", overwrite = true }
stream("t", { from = input, pool = pool("p", { min = 1 }), buffer = 60 })
  :fir{ lowpass = 1e3, length = 31 }:magnitude{}:burn{ cost = 1e-6 }:csv_out{ path = "new" }
stream("port"):app_in{ rate = 5e3, channels = 2 }:gain{}:app_out{}
"""


def burner(cost, source="pace = true"):
    return (f'stream("s"):siggen{{ rate = 1e4, {source} }}:gain{{}}:burn{{ cost = {cost} }}'
            ':discard{}')


@pytest.fixture
def files(weir):
    noise(600).tofile(weir.directory / "in")
    (weir.directory / "kept").write_text("precious")
    yield
    assert (weir.directory / "kept").read_text() == "precious"
    assert not (weir.directory / "new").exists()


def fit(weir, script, *arguments, status=0):
    result = weir.check(script, "--fit", "--for", 0.2, "--json", *arguments, status=status)
    return json.loads(result.stdout)


def test_fit_runs_every_stream_and_touches_no_file(weir, files):
    found = fit(weir, FILES, "--workers", 2)
    assert found["fits"] and found["workers"] == 2
    assert list(found["streams"]) == ["s", "t", "port"]
    assert all(stream["live"] and stream["complete"] for stream in found["streams"].values())
    assert found["streams"]["s"]["load"] == 0  # its stand-in is not the graph's cost
    assert found["load"] == pytest.approx(sum(s["load"] for s in found["streams"].values()))


def test_fit_refuses_a_load_above_the_workers(weir):
    found = fit(weir, burner(4e-4), "--workers", 1, status=3)
    assert not found["fits"] and found["load"] > 2  # at least half of cost x rate
    assert found["streams"]["s"]["heaviest"] == "s/burn"
    assert "does not fit" in weir.check(burner(4e-4), "--fit", "--for", 0.1, "--workers", 1,
                                        status=3).stdout


def test_what_can_wait_always_fits(weir):
    found = fit(weir, burner(4e-4, "seconds = 1"), "--workers", 1)
    assert found["fits"] and found["load"] > 2 and not found["streams"]["s"]["live"]


def test_fit_says_which_costs_it_has_not_seen(weir):
    script = ('stream("s"):siggen{ rate = 1000, pace = true }:integrate{ seconds = 3600 }:gain{}'
              ':discard{}')
    assert "longer --for" in weir.check(script, "--fit", "--for", 0.05).stderr


def test_a_copy_that_fails_gives_no_figure(weir):
    script = ('stream("s"):siggen{}:lua{ code = "function process() error(\'boom\') end" }'
              ':discard{}')
    for command in (["bench"], ["check", "--fit"]):
        result = weir.command(*command, weir.script_file(script), status=1)
        assert "boom" in result.stderr and result.stdout == ""
    assert "no block" in weir.command("bench", weir.script_file(""), status=1).stderr


def test_bench_tries_each_instruction_set_and_number_of_workers(weir, files):
    arguments = ["bench", weir.script_file(FILES), "--for", 0.002, "--workers", 3]
    rows = json.loads(weir.command(*arguments, "--json").stdout)
    assert [(row["isa"], row["workers"]) for row in rows] == [
        (isa, workers) for isa in instruction_sets() for workers in (1, 2, 3)]
    for row in rows:
        assert row["items_per_second"] == pytest.approx(row["real_time"] * 15e3)
    table = weir.command(*arguments, "--isa", "baseline").stdout.splitlines()
    assert [line.split()[:2] for line in table[1:]] == [["baseline", n] for n in "123"]


def test_bench_cannot_beat_a_known_load(weir):
    row, = json.loads(weir.command("bench", weir.script_file(burner(1e-5)), "--for", 0.05, "--json",
                                   "--workers", 1, "--isa", "baseline").stdout)
    assert 0 < row["real_time"] < 20  # twice 1 / (cost x rate)


TWO = """
for _, name in ipairs{ "a", "b" } do
  stream(name):siggen{ rate = 1e6, seconds = 0.5 }:gain{}:discard{}
end
"""

# Keeps the run going until well after those two have ended.
CLOCK = """
stream("clock"):siggen{ pace = true }:discard{}
local ended
every(0.01, function()
  if get("a/discard.read") + get("b/discard.read") < 1e6 then return end
  ended = ended or get("clock.time")
  if get("clock.time") > ended + 0.3 then stop() end
end)
"""


def test_the_trace_holds_every_batch_once(weir):
    result = weir.run(TWO + CLOCK, "--trace", "trace.json", "--workers", 2)
    assert "edit" not in result.stderr
    turns = [e for e in json.loads((weir.directory / "trace.json").read_text()) if e["ph"] == "X"]
    batches, ends = collections.Counter(), collections.defaultdict(float)
    for turn in turns:
        batches[turn["name"]] += turn["args"]["batches"]
        assert turn["ts"] >= ends[turn["tid"]] - 0.002  # a worker does one thing at a time
        ends[turn["tid"]] = turn["ts"] + turn["dur"]
    for name in "ab":
        assert batches[name] == result.report[f"{name}.batches"] > 0
    assert set(ends) <= {1, 2}


def test_the_trace_costs_no_file(weir):
    path = weir.directory / "trace.json"
    weir.run(TWO + "error('no')", "--trace", path, status=1)
    weir.run(TWO, "--trace", path, "--socket", "missing/socket", status=1)
    assert not path.exists()
    path.write_text("precious")
    assert "--overwrite" in weir.run(TWO, "--trace", path, status=1).stderr
    assert path.read_text() == "precious"
    assert "is a script" in weir.run(TWO, "--trace", "script.lua", "--overwrite", status=1).stderr
    weir.run(TWO, "--trace", path, "--overwrite")
    assert json.loads(path.read_text())
    assert "cannot write" in weir.run(TWO, "--trace", "/dev/full", status=1).stderr
