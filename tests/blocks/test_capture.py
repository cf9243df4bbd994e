"""capture passes exactly the items around its triggers, whatever the timing."""

import datetime
import json

import numpy as np
import pytest

from support import noise, wait_until

RATE = 1000
RECORD = ':sigmf_out{ name = "out", path = "take", datetime = "2030-01-01T00:00:00Z" }'


def pulses(length, samples):
    signal = np.zeros(length, np.float32)
    signal[samples] = 1
    return signal


def graph(weir, signal, triggers, settings, rate=RATE):
    """The signal and its triggers come from separate files, so either may be far ahead."""
    return f"""
        local alarm = {weir.source(pulses(len(signal), triggers), rate, "t")}
          :threshold{{ name = "alarm", level = 0.5 }}
        {weir.source(signal, rate)}:capture{{ trigger = alarm, {settings} }}{RECORD}\n"""


def recorded(weir, signal):
    """The metadata and the (start, end) of each burst, whose items must be the signal's."""
    meta = json.loads((weir.directory / "take.sigmf-meta").read_text())
    data = np.fromfile(weir.directory / "take.sigmf-data", signal.dtype)
    data = data.reshape(-1, *signal.shape[1:])
    captures = meta["captures"] if len(data) else []
    parts = np.split(data, [capture["core:sample_start"] for capture in captures[1:]])
    spans = []
    for capture, part in zip(captures, parts):
        start = capture["core:global_index"]
        np.testing.assert_array_equal(part, signal[start:start + len(part)])
        spans.append((start, start + len(part)))
    return meta, spans


def merged(triggers, before, after, length):
    kept = np.zeros(length + 2, int)
    for sample in triggers:
        kept[1 + max(sample - before, 0):1 + min(sample + after, length)] = 1
    return list(map(tuple, np.flatnonzero(np.diff(kept)).reshape(-1, 2).tolist()))


def test_each_burst_has_its_own_time_and_its_trigger_as_an_annotation(weir):
    signal = (noise(10_000, 3) * 1000).astype(np.int16)
    result = weir.run(graph(weir, signal, [2000, 5000, 5250, 9950], "before = 0.1, after = 0.2"))
    meta, spans = recorded(weir, signal)
    assert spans == [(1900, 2200), (4900, 5450), (9850, 10_000)]
    times = [datetime.datetime.fromisoformat(c["core:datetime"]) for c in meta["captures"]]
    assert [t.second + t.microsecond / 1e6 for t in times] == [1.9, 4.9, 9.85]
    assert [(a["core:sample_start"], a["core:label"]) for a in meta["annotations"]] == [
        (100, "trigger"), (400, "trigger"), (650, "trigger"), (950, "trigger")]
    assert result.report["s.dropped"] == 0
    assert "reaches back" not in result.stderr


def test_a_capture_that_reaches_before_the_start_keeps_what_exists_and_says_so(weir):
    signal = noise(5000)
    result = weir.run(graph(weir, signal, [300, 4000], "before = 1, after = 0.1"))
    assert recorded(weir, signal)[1] == [(0, 400), (3000, 4100)]
    assert "the capture at 0.3 s has 0.3 s before it, not 1" in result.stderr


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("before, count", [(0, 300), (700, 900), (400_000, 2)])
def test_any_number_of_triggers_and_any_reach_give_the_union(weir, workers, before, count):
    signal = noise(2_000_000)
    triggers = 2 * np.random.default_rng(count).choice(999_999, count, replace=False) + 1
    weir.run(graph(weir, signal, triggers, f"before = {before}e-6, after = 3e-4", 1e6),
             "--workers", workers)
    assert recorded(weir, signal)[1] == merged(triggers, before, 300, len(signal))


def test_a_trigger_at_another_rate_pairs_by_time(weir):
    signal = noise(500_000) / 100
    signal[250_123] = 1
    weir.run(f"""local s = {weir.source(signal, 100_000)}
        local alarm = s:stats{{ measure = "peak", seconds = 0.5 }}:threshold{{ level = 0.5 }}
        s:capture{{ trigger = alarm, before = 1, after = 0.5 }}{RECORD}""")
    assert recorded(weir, signal)[1] == [(150_000, 300_000)]


def test_a_capture_runs_on_through_an_edit_and_later_ones_have_the_new_lengths(weir):
    signal = noise(10_000)
    weir.run(graph(weir, signal, [2900, 7000], "before = 0.1, after = 0.5") + """
        edit({ at = 3 }, function() set("s/capture.before", 2) set("s/capture.after", 0.1) end)""")
    assert recorded(weir, signal)[1] == [(2800, 3400), (5000, 7100)]


def test_an_edit_upstream_costs_no_foresight(weir):
    signal = noise(10_000)
    weir.run(graph(weir, signal, [3100], "before = 1, after = 0.5")
             + 'edit({ at = 3 }, function() insert_after("s/in", "gain", {}) end)')
    assert recorded(weir, signal)[1] == [(2100, 3600)]


def test_a_new_trigger_takes_over_at_its_cut_and_can_reach_back_across_it(weir):
    signal = noise(10_000)
    weir.run(graph(weir, signal, [1000, 6000], "before = 0.5, after = 0.1") + f"""
        local other = {weir.source(pulses(10_000, [2000, 3100]), RATE, "u")}
          :threshold{{ level = 0.5 }}
        edit({{ at = 3 }}, function() set("s/capture.trigger", other) end)""")
    assert recorded(weir, signal)[1] == [(500, 1100), (2600, 3200)]


def test_removing_it_keeps_what_was_triggered_before_the_cut(weir):
    signal = noise(10_000)
    weir.run(graph(weir, signal, [2000, 5100], "before = 0.5, after = 0.1")
             + 'edit({ at = 5 }, function() remove("s/capture") end)')
    assert recorded(weir, signal)[1] == [(1500, 2100), (5000, 10_000)]


def test_more_gaps_than_its_queue_can_note_do_not_stall_it(weir):
    signal = noise(40_000)
    script = graph(weir, signal, range(10, 40_000, 10), "after = 0.005")
    weir.run(script.replace(RECORD, ':capture{ trigger = alarm, before = 9 }' + RECORD))
    assert recorded(weir, signal)[1] == [(start, start + 5) for start in range(10, 40_000, 10)]


@pytest.mark.parametrize("command", [("fire", "s/capture"), ("lua", 'fire("s/capture")')])
def test_fire_triggers_at_the_newest_item(weir, command):
    signal = noise(5000)
    process = weir.start('stream("s"):raw_in{ name = "in", path = "-", rate = 1000 }'
                         ':capture{ before = 1, after = 0.5 }' + RECORD)
    process.stdin.write(signal[:3000].tobytes())
    process.stdin.flush()
    wait_until(lambda: weir.value("s/capture.read") == 2000)
    weir.command("console", *command)
    weir.finish(process, input=signal[3000:].tobytes())
    meta, spans = recorded(weir, signal)
    assert spans == [(2000, 3500)]
    assert [(a["core:sample_start"], a["core:label"]) for a in meta["annotations"]] == [
        (1000, "fire")]


def test_waiting_for_a_live_trigger_is_no_overload(weir):
    result = weir.run("""stream("s", { buffer = 0.5 })
        :siggen{ rate = 1e5, seconds = 1.2, pace = true }:capture{ before = 1 }:discard{}""")
    assert "keeping up" not in result.stderr
    assert result.report["s/capture.read"] == 120_000


@pytest.mark.parametrize("script, message", [
    ("s:capture{ trigger = s }:discard{}", "its trigger, s/siggen, gives a signal"),
    ("s:threshold{ level = 0 }:capture{}:discard{}", "takes a signal"),
    ("s:capture{ before = 86400 }:discard{}", "the limit is 4"),
    ("fire(s:capture{})", "from a handler or the console"),
    ("s:discard{} on('end', function() fire(s) end)", "it is a siggen, not a capture"),
    ("local c = s:capture{} on('end', function() fire(c) end)", "its input has ended"),
])
def test_mistakes_are_named(weir, script, message):
    assert message in weir.run('local s = stream("s"):siggen{ seconds = 0.1 } ' + script,
                               status=None).stderr
