"""A mistake gives one message with its file and line, and changes nothing."""

import pytest

OPENING = """local source = stream("s"):siggen{ rate = 1000, seconds = 1 }
source:raw_out{ path = "new.f32" } source:raw_out{ path = "old.f32", overwrite = true }
"""


def assert_refused(weir, result, line, words):
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert f"script.lua:{line}: " in result.stderr
    assert words in result.stderr
    assert not (weir.directory / "new.f32").exists()


@pytest.mark.parametrize("mistake, words", [
    ("source:gian{}", "did you mean 'gain'"),
    ("source:gain{ facter = 2 }", "did you mean 'factor'"),
    ('strem("t")', "did you mean 'stream'"),
    ("source:gain{ factor = math.sqr(2) }", "did you mean 'sqrt'"),
    ('stream("t", { priorty = 1 })', "did you mean 'priority'"),
    ('set("s/sigen.rate", 1)', "did you mean 's/siggen'"),
    ('get("s/siggen.rat")', "rate"),
    ('set("rate", 1)', "no variable"),
    ('on("ends", print)', "did you mean 'end'"),
    ('on("s/sigen", print)', "did you mean 's/siggen'"),
    ('on(source, print)', "not event"),
    ('source:gain{ factor = "two" }', "must be a"),
    ("source:gain{ factor = 0/0 }", "NaN"),
    ("source:gain{ factor = print }", "factor cannot be a function"),
    ("source:gain{ 2 }", "need names"),
    ("source:gain(2)", "go in a table"),
    ("source.gain{}", "colon"),
    ("source:fir{ taps = { 1, nil, 3 } }", "entry 2 is missing"),
    ('source:fir{ taps = { 1, "2" } }', "entry 2 is a string"),
    ("source:iir{ sos = { { 1, 2 }, { 3 } } }", "row 2"),
    ("source:fir{ lowpass = 600, length = 11 }", "s/fir"),
    ('source:raw_out{ path = "a\\0b" }', "zero byte"),
    ('stream("t"):raw_in{ path = "absent", rate = 1 }', "absent"),
    ('stream("engine")', "reserved"),
    ("edit({ time = 1 }, print)", "did you mean 'at'"),
    ("edit({ at = -1 }, print)", "0 seconds or more"),
    ("edit({ at = 1 }, function() edit({ at = 2 }, print) end)", "inside another"),
    ("edit({ at = 0.5 }, function() source:fir{ lowpass = 600, length = 11 } end)", "s/fir"),
    ("edit({ at = 0.5 }, stop)", "cannot be timed"),
    ('pcall(edit, function() source:gain{} error("half done") end)', "half done"),
    ("every(0, print)", "period"),
    ('param("x", {})', "default"),
    ('require "absent"', "module 'absent'"),
    ("os.exit(0)", "stop()"),
    ('os.setlocale("")', "not available"),
    ("coroutine.yield()", "yield"),
    ("error({})", "table"),
    ('error("\\27[2J\\nplain", 0)', "?[2J?plain"),
    ("source = = 1", "unexpected symbol"),
    ("local function f() return 1 + f() end f()", "stack overflow"),
    ('local t, s = {}, ("x"):rep(1e6) for i = 1, 1e9 do t[i] = s .. i end', "256 MiB"),
    ('local s = ("x"):rep(1e9)', "256 MiB"),
    ("journal(2)", "format 2"),
])
def test_a_mistake_is_named(weir, mistake, words):
    (weir.directory / "old.f32").write_text("precious")
    assert_refused(weir, weir.run(OPENING + mistake, status=1), 3, words)
    assert (weir.directory / "old.f32").read_text() == "precious"


@pytest.mark.parametrize("block", ["gian{}", "fir{ lowpass = 600, length = 11 }"])
def test_a_block_in_a_chain_has_its_own_line(weir, block):
    result = weir.run(f"{OPENING}source\n:gain{{}}\n:{block}\n:discard{{}}", status=1)
    assert_refused(weir, result, 5, block[:3])


def test_what_an_edit_holds_counts_as_the_scripts_memory(weir):
    result = weir.run(OPENING + """local taps = {} for i = 1, 1e6 do taps[i] = 0 end
        while true do source:fir{ taps = taps } end""", status=1)
    assert_refused(weir, result, 4, "256 MiB")


def test_no_way_of_catching_errors_outlasts_the_time_limit(weir):
    script = OPENING + "; ".join([
        "local function spin() while true do os.execute('sleep 0.02') end end",
        "local function caught() while true do xpcall(spin, spin) end end",
        "while true do pcall(coroutine.wrap(function() while true do pcall(caught) end end)) end",
    ])
    assert_refused(weir, weir.run(script, status=1), 3, "10 s")


def test_a_missing_or_compiled_script_is_refused(weir):
    assert "absent.lua" in weir.command("run", "absent.lua", status=1).stderr
    assert "binary" in weir.run("\x1bLuaT", status=1).stderr
