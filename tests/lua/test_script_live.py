"""Reload, export, the journal and more code, on a running engine."""

import json
import signal

import numpy as np
import pytest

from support import wait_until

ONE = """local one = stream("s"):siggen{ name = "in", wave = "zero", rate = 1000, pace = true }
  :offset{ name = "one", value = 1 }
"""
OUT = ':raw_out{ name = "out", path = "out.f32" }\n'
NAMED = ONE + 'one:gain{ name = "a", factor = 2 }:gain{ name = "b", factor = 3 }' + OUT


class Live:
    def __init__(self, weir, script, *arguments):
        self.weir = weir
        self.process = weir.start(script, *arguments)
        wait_until(lambda: self.process.poll() is not None or self.call("get engine.seconds", None)
                   .get("engine.seconds"))

    def call(self, command, status=0):
        result = self.weir.command("console", "--json", input=command.encode(), status=status)
        return json.loads(result.stdout or "{}")

    def value(self, variable):
        value = self.call(f"get {variable}")[variable]
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    def lua(self, code):
        return self.call(f"lua {code}")["output"]

    def export(self):
        return self.weir.command("console", "export").stdout

    def reload(self, script, status=0):
        self.weir.script_file(script)
        return self.call("reload", status)

    def advance(self):
        """Waits until items that are newer than every edit so far have been recorded."""
        now = self.value("s/in.written")
        wait_until(lambda: self.value("s/out.read") > now + 20)

    def finish(self):
        self.advance()
        self.process.send_signal(signal.SIGINT)
        return self.weir.finish(self.process)

    def levels(self):
        self.finish()
        values = np.fromfile(self.weir.directory / "out.f32", np.float32)
        return values[np.flatnonzero(np.diff(values, prepend=np.nan) != 0)].tolist()


def changed(receipt):
    return {change["block"] for change in receipt["changes"]}


def timed(at, factor):
    return f'edit({{ at = {at} }}, function() set("s/a.factor", {factor}) end)\n'


def test_reload_touches_only_the_difference_and_console_edits_stay(weir):
    live = Live(weir, NAMED)
    live.advance()
    assert live.reload("-- a comment\n" + NAMED)["edit"] is None
    live.call("set s/b.factor 5")
    live.advance()
    assert changed(live.reload(NAMED.replace("factor = 2", "factor = 4"))) == {"s/a"}
    live.advance()
    live.reload(NAMED.replace(", factor = 2", ""))
    assert live.levels() == [6, 10, 20, 5]


def test_reload_adds_replaces_rewires_and_removes(weir):
    tap = 'stream("t", { from = "s/a", priority = 2 }):discard{}\n'
    live = Live(weir, NAMED + tap)
    live.advance()
    live.reload(ONE + 'local b = one:offset{ name = "b", value = 3 }\n'
                'b:add{ with = b:gain{ factor = 10 } }' + OUT + 'stream("u", { from = b })')
    script = live.export()
    assert 'stream("t"' not in script and 'name = "a"' not in script and 'stream("u"' in script
    assert live.levels() == [6, 44]


def test_unnamed_blocks_keep_their_names(weir):
    live = Live(weir, ONE + "one:gain{ factor = 2 }:gain{ factor = 3 }" + OUT)
    live.reload(ONE + "first = one:gain{ factor = 5 }\n"
                "first:gain{ factor = 2 }:gain{ factor = 4 }" + OUT)
    assert live.value("s/gain.factor") == 2
    assert [live.value(f"s/gain{n}.factor") for n in (2, 3)] == [4, 5]
    assert live.lua('get(first .. ".factor")') in ("5\n", "{ 5 }\n")
    live.reload(ONE + "one:gain{ factor = 4 }" + OUT)
    assert list(live.call("get s/gain*.factor")) == ["s/gain2.factor"]
    assert live.levels()[-1] == 4


@pytest.mark.parametrize("mistake", [
    "one:gian{}", "one:fir{ lowpass = 900, length = 11 }", "=", timed(500, '"x"'),
    'edit({ at = 500 }, function() one:fir{ lowpass = 900, length = 11 } end)',
])
def test_a_wrong_script_leaves_graph_timed_edits_and_handlers(weir, mistake):
    live = Live(weir, NAMED + timed(900, 8) + 'on("end", function() print("old handler") end)')
    before = live.export()
    error = live.reload(NAMED.replace("= 2", "= 7") + mistake, status=1)["error"]
    assert error.startswith("script.lua:4: ")
    assert live.export() == before and "at = 900" in before
    assert "old handler" in live.finish().stderr


def test_reload_replaces_handlers_and_misses_no_event(weir):
    script = """local events = stream("s")
          :siggen{ name = "in", wave = "square", frequency = 100, rate = 1000, pace = true }
          :threshold{ level = 0.5 }
        point("s/in"):discard{ name = "out" } events:csv_out{ path = "events.csv" }
        on(events, function(event) print("NAME", event.sample) end)"""
    live = Live(weir, script.replace("NAME", "old"))
    live.advance()
    live.reload(script.replace("NAME", "new"))
    seen = [line.split() for line in live.finish().stderr.splitlines()
            if line.startswith(("old", "new"))]
    names = [name for name, _ in seen]
    assert names == sorted(names, reverse=True) and set(names) == {"old", "new"}
    written = np.loadtxt(weir.directory / "events.csv", delimiter=",", skiprows=1)[:, 1]
    assert [int(sample) for _, sample in seen] == written.tolist()


def test_reload_skips_past_edits_and_exchanges_waiting_ones(weir):
    live = Live(weir, NAMED + timed(0.01, 4) + timed(800, 5) + timed(900, 6))
    live.advance()
    assert live.reload(NAMED + timed(0.01, 4) + timed(800, 5) + timed(900, 6))["edit"] is None
    live.reload(NAMED + timed(0.01, 9) + timed(0.015, 9) + timed(800, 5) + timed(950, 7))
    script = live.export()
    assert "at = 800" in script and "at = 950" in script and "at = 900" not in script
    assert live.levels() == [6, 12]


def test_reload_meets_blocks_that_were_added_replaced_or_removed_by_hand(weir):
    live = Live(weir, NAMED)
    live.call("insert_after s/b gain name=c factor=5")
    live.call("replace s/b offset value=1")
    live.call("remove s/a")
    live.reload(ONE + 'one:gain{ name = "b", factor = 7 }:gain{ name = "c", factor = 2 }' + OUT)
    assert live.levels()[-1] == 14


def test_reload_follows_trials_and_the_engines_variables(weir):
    def script(factor):
        return (NAMED + f'trial("s/a", "gain", {{ factor = {factor} }})'
                f'set("engine.spin", {factor}e-5)')

    live = Live(weir, script(5))
    assert live.reload(script(5))["edit"] is None
    live.reload(script(7))
    assert live.value("engine.spin") == 7e-5
    wait_until(lambda: live.lua('compare("s/a").trial_rms') == "7\n")
    live.reload(NAMED)
    live.call("compare s/a", status=1)


def test_reload_runs_required_files_again(weir):
    (weir.directory / "level.lua").write_text("return 2")
    live = Live(weir, ONE + 'one:gain{ name = "a", factor = require "level" }' + OUT, "--watch")
    (weir.directory / "level.lua").write_text("return 30")
    wait_until(lambda: live.value("s/a.factor") == 30)


def test_an_export_builds_the_same_graph_exactly(weir):
    path = 'odd "name"\\ \n\x1b]] é.f32'
    live = Live(weir, ONE + f"""local a = one:gain{{ factor = 0.1 + 0.2 }}
        a:iir{{ sos = {{{{ 1/3, -0.0, 5e-324, 1, 0, 0 }}}} }}:add{{ with = a }}{OUT}
        stream("t", {{ from = a, priority = 1 }}):raw_out{{ path = [===[{path}]===] }}
        edit({{ at = 1000 / 3 }}, function() remove("t") end)""")
    live.call("insert_before s/add offset value=1e-7")
    script = live.export()
    assert live.reload(script)["changes"] == []
    assert live.export() == script
    live.finish()
    assert "0.30000000000000004" in script and "\x1b" not in script
    (weir.directory / path).unlink()
    assert Live(weir, script, "--overwrite").export() == script
    assert (weir.directory / path).exists()


def test_a_journal_replays_console_handler_timed_and_reloaded_edits(weir):
    script = """stream("s"):siggen{ name = "in", wave = "noise", rate = 8000, pace = true }
          :fir{ name = "f", lowpass = 500, length = 101 }:gain{ name = "a" }""" + OUT + """
        every(0.03, function() set("s/a.factor", get("s/a.factor") + 0.1) end)
        edit({ at = 0.01 }, function() set("s/f.lowpass", 700) end)"""
    live = Live(weir, script, "--journal", "journal.lua")
    live.advance()
    live.call("replace s/f iir lowpass=300 order=4")
    live.call("set s.priority 7")
    live.reload(script + 'stream("t", { from = "s/a" }):mean{ length = 9 }'
                ':raw_out{ path = "tap.f32" }')
    live.finish()
    recorded = {name: (weir.directory / name).read_bytes() for name in ("out.f32", "tap.f32")}
    assert all(recorded.values())

    weir.script_file(script)
    weir.command("run", "script.lua", "journal.lua", "--overwrite")
    assert {name: (weir.directory / name).read_bytes() for name in recorded} == recorded


def test_in_a_replay_event_handlers_run_but_their_edits_are_not_made_twice(weir):
    script = """local source = stream("s"):siggen{ frequency = 20, rate = 1000, seconds = 0.3,
          pace = true }
        source:gain{ name = "g" }:raw_out{ path = "out.f32" }
        on(source:threshold{ level = 0.5 }, function(event)
          insert_after("s/g", "offset", { name = "o" .. event.sample, value = 1 })
          print("event")
        end)"""
    first = weir.run(script, "--journal", "journal.lua")
    recorded = (weir.directory / "out.f32").read_bytes()
    second = weir.command("run", "script.lua", "journal.lua", "--overwrite")
    assert (weir.directory / "out.f32").read_bytes() == recorded
    assert np.frombuffer(recorded, np.float32).max() > 1.5
    assert second.stderr.count("event\n") == first.stderr.count("event\n") == 6


def test_a_journal_never_replaces_a_script(weir):
    weir.run(NAMED, "--journal", "script.lua", "--overwrite", status=1)
    assert (weir.directory / "script.lua").read_text() == NAMED


def test_code_sees_the_scripts_globals_and_is_all_or_nothing(weir):
    live = Live(weir, NAMED + "level = 4")
    assert live.lua('print("a") return level, { 1, "b", { x = true } }') == \
        'a\n4\t{ 1, "b", { x = true } }\n'
    assert "lua:1: " in live.call('lua set("s/a.factor", 9) error("no")', status=1)["error"]
    live.advance()
    live.call('lua set("s/a.factor", level) set("s/b.factor", level)')
    assert live.levels() == [6, 16]
