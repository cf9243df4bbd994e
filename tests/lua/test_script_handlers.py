"""every(), on() and stop()."""

import numpy as np

ENDLESS = """stream("s"):siggen{ name = "in", wave = "zero", rate = 1000, pace = true }
  :offset{ value = 1 }:gain{ name = "g" }:raw_out{ path = "out.f32" }
"""


def levels(weir):
    values = np.fromfile(weir.directory / "out.f32", np.float32)
    return values[np.flatnonzero(np.diff(values, prepend=np.nan) != 0)].tolist()


def pulses(weir, count):
    """A threshold that gives an event at every odd sample."""
    signal = np.tile(np.float32([0, 2]), count)
    return weir.source(signal) + ':threshold{ name = "t", level = 1 }\n'


def test_every_event_is_handled_in_order_before_the_end(weir):
    result = weir.run(pulses(weir, 200_000) + """local count = 0
        on("s/t", function(event)
          assert(event.sample == 2 * count + 1 and math.abs(event.time - event.sample / 1e3) < 1e-9)
          assert(event.channel == 1 and event.value == 2 and event.block == "s/t")
          count = count + 1
        end)
        on("end", function() print("handled", count) end)""")
    assert "handled\t200000" in result.stderr
    assert "failed" not in result.stderr


def test_a_block_that_a_timed_edit_adds_can_have_a_handler(weir):
    result = weir.run(weir.source(np.tile(np.float32([0, 2]), 500)) + """:discard{}
        local count = 0
        edit({ at = 0.8 }, function()
          on(point("s/in"):threshold{ level = 1 }, function() count = count + 1 end)
        end)
        on("end", function() print("handled", count) end)""")
    assert "handled\t100" in result.stderr


def test_a_failing_handler_is_reported_once_and_called_again(weir):
    result = weir.run(pulses(weir, 50) + """local count = 0
        on("s/t", function() count = count + 1 error("broken") end)
        on("end", function() print("handled", count) error("last words") end)""")
    assert result.stderr.count("script.lua:3: broken") == 1
    assert "handled\t50" in result.stderr
    assert "script.lua:4: last words" in result.stderr


def test_the_handler_of_errors_hears_others_but_not_itself(weir):
    result = weir.run(ENDLESS + """local heard = 0
        every(0.01, function() os.exit(0) end)
        on("error", function(notice)
          heard = heard + 1
          stop()
          error("heard " .. heard .. ": " .. notice.message)
        end)""")
    assert "heard 1: script.lua:4: os.exit" in result.stderr
    assert "heard 2" not in result.stderr


def test_a_timer_edits_the_running_graph_and_stops_it(weir):
    weir.run(ENDLESS + """local changed = 0
        every(0.005, function()
          if get("s/g.read") < changed + 20 then return end
          if get("s/g.factor") == 3 then return stop() end
          set("s/g.factor", get("s/g.factor") + 1)
          changed = get("s/in.written")
        end)""")
    assert levels(weir) == [1, 2, 3]


def test_a_handler_can_catch_a_refused_edit_which_changes_nothing(weir):
    result = weir.run(ENDLESS + """every(0.02, function()
          print(pcall(edit, function()
            set("s/g.factor", 5)
            insert_after("s/g", "fir", { lowpass = 900, length = 11 })
          end))
          print("factor", get("s/g.factor"))
          stop()
        end)""")
    assert "false\tscript.lua:6: " in result.stderr
    assert "factor\t1" in result.stderr
    assert 5 not in levels(weir)


def test_a_handler_builds_a_stream_and_compares_a_trial(weir):
    result = weir.run(ENDLESS + """local begun
        every(0.01, function()
          if not begun then
            begun = trial("s/g", "gain", { factor = 4 })
            stream("late", { from = "s/g" }):gain{ factor = 7 }:raw_out{ path = "late.f32" }
          elseif compare("s/g").items > 0 and get("late/raw_out.read") > 0 then
            local c = compare("s/g")
            print(("rms %g %g %g"):format(c.live_rms, c.trial_rms, c.difference_rms))
            stop()
          end
        end)""")
    assert "rms 1 4 3" in result.stderr
    assert set(np.fromfile(weir.directory / "late.f32", np.float32)) == {7}


def test_check_calls_no_handler(weir):
    result = weir.check(pulses(weir, 5) + """every(0.001, function() print("called") end)
        on("s/t", function() print("called") end)
        on("end", function() print("called") end)""")
    assert "called" not in result.output


def test_a_gap_reaches_its_handler(weir):
    result = weir.run("""local fast = stream("s"):siggen{ rate = 1e6, pace = true }
        stream("slow", { from = fast, latency = 1e-6, buffer = 0.001, overflow = "drop" })
          :fir{ lowpass = 1e3, length = 1e6 }:discard{}
        on("gap", function(gap) print("gap in", gap.block, gap.count > 0) stop() end)""",
                      "--workers", 1, "--for", 20, status=None)
    assert "gap in\tslow/fir\ttrue" in result.stderr


def test_the_end_waits_for_events_that_are_still_on_their_way(weir):
    script = pulses(weir, 50) + """local count = 0
        on("s/t", function() count = count + 1 end)
        on("end", function() print("handled", count) end)"""
    for _ in range(20):
        assert "handled\t50\n" in weir.run(script).stderr


def test_a_handler_does_not_keep_a_failed_graph_running(weir):
    result = weir.run("""local events = stream("s"):siggen{ frequency = 100, rate = 1000 }
          :threshold{ level = 0.5 }
        events:csv_out{ path = "/dev/full" }
        on(events, function() end)
        on("end", function() print("ended") end)""", status=1, timeout=20)
    assert "ended" in result.stderr
