"""Each command does what the manual says, to a running engine."""

import re

import numpy as np
import pytest

from support import ROOT, wait_until


def blocks(engine, stream="s"):
    (listed,) = engine.ask(f"ls {stream}")["streams"]
    return {block["name"]: block for block in listed["blocks"]}


def recording_past(engine, sample):
    wait_until(lambda: engine.ask.value("s/out.read") > sample)
    engine.stop()
    return np.fromfile(engine.weir.directory / "s.out", np.float32)


def cut(receipt, block="s/g"):
    return next(change["sample"] for change in receipt["changes"] if change["block"] == block)


def number(engine, variable):
    return np.ravel(engine.ask.value(variable)).item()


def test_receipts_name_the_samples_at_which_the_recording_changes(engine):
    wait_until(lambda: engine.ask.value("s/out.read") > 0)
    steps = [(0, 2), (cut(engine.ask("set s/g.factor -3")), -3),
             (cut(engine.ask("replace s/g offset value=4")), 5), (cut(engine.ask("undo")), -3)]
    output = recording_past(engine, steps[-1][0])
    expected = np.empty_like(output)
    for sample, level in steps:
        expected[sample:] = level
    assert np.array_equal(output, expected)


def test_timed_commit_lands_on_its_sample_while_its_client_goes_on(fed):
    fed.ask("begin")
    assert fed.ask("set s/g.factor 7") == {"recorded": "s/g.factor"}
    fed.ask.send("commit at=1.234", id="timed")
    (waiting,) = fed.ask("pending")["edits"]
    assert waiting["at"] == 1.234 and waiting["operations"][0]["target"] == "s/g"
    fed.feed(2000)
    reply = fed.ask.receive()
    assert (reply["id"], reply["result"]["edit"]) == ("timed", waiting["edit"])
    assert cut(reply["result"]) == 1234
    assert recording_past(fed, 1999).tolist() == [2] * 1234 + [7] * 766


def test_another_client_cancels_a_timed_commit(engine):
    author = engine.connect()
    author("begin")
    author("set s/g.factor 7")
    edit = author.call("commit at=1000", follow=True)["update"]["edit"]
    assert engine.ask(f"cancel {edit}") == {"cancelled": edit}
    assert "error" in author.receive()
    assert engine.ask("pending") == {"edits": []}


def test_commit_that_can_never_land_gets_an_error(engine):
    author = engine.connect()
    author("begin")
    author("set s/g.factor 7")
    assert "update" in author.call("commit at=1000", follow=True)
    engine.stop()
    assert "error" in author.receive()


def test_commit_need_not_wait(engine):
    engine.ask("begin")
    engine.ask("set s/g.factor 7")
    edit = engine.ask("commit at=1000 wait=false")["edit"]
    assert [waiting["edit"] for waiting in engine.ask("pending")["edits"]] == [edit]


def test_transaction_is_one_edit_across_streams(engine):
    for command in ["begin", "set s/g.factor 7", "lua set('other/fir.lowpass', 50)"]:
        assert engine.ask.call(command)["transaction"] == "open"
    assert number(engine, "s/g.factor") == 2
    assert {"s/g", "other/fir"} <= {change["block"] for change in engine.ask("commit")["changes"]}


@pytest.mark.parametrize("mistake", ["set s/g.facter 1", "sett s/g 1", "lua error()", "undo"])
def test_refusal_fails_the_whole_transaction(engine, mistake):
    engine.ask("begin")
    engine.ask("set s/g.factor 7")
    assert engine.ask.call(mistake)["transaction"] == "failed"
    assert "nothing was changed" in engine.ask.error("commit")
    assert number(engine, "s/g.factor") == 2
    assert engine.ask("set s/g.factor 3")["changes"]


def test_mistyped_query_leaves_the_transaction_sound(engine):
    engine.ask("begin")
    engine.ask("set s/g.factor 7")
    assert engine.ask.call("get s/g.facter")["transaction"] == "open"
    assert engine.ask("abort") == {"aborted": True}
    assert number(engine, "s/g.factor") == 2


def test_rewiring(engine):
    engine.ask("insert_before s/g gain name=before")
    engine.ask("insert_after s/g offset value=1")
    engine.ask("branch s/g discard")
    inputs = {name: block["inputs"] for name, block in blocks(engine).items()}
    assert inputs == {"s/in": [], "s/one": ["s/in"], "s/before": ["s/one"], "s/g": ["s/before"],
                      "s/offset": ["s/g"], "s/out": ["s/offset"], "s/discard": ["s/g"]}
    engine.ask("connect s/discard s/in")
    engine.ask("remove s/before")
    engine.ask("remove other")
    assert blocks(engine)["s/discard"]["inputs"] == ["s/in"]
    assert blocks(engine)["s/g"]["inputs"] == ["s/one"]
    assert engine.ask("info")["streams"] == ["s"]
    verbs = [edit["operations"][0]["verb"] for edit in engine.ask("history 3")["edits"]]
    assert verbs == ["set", "remove", "remove"]


def test_trial_is_compared_then_promoted_or_dismissed(engine):
    engine.ask("trial s/g gain factor=5")
    assert blocks(engine)["s/g"]["trial"] == "gain"
    wait_until(lambda: engine.ask("compare s/g")["items"] > 0)
    found = engine.ask("compare s/g")
    assert [found[f"{side}_rms"] for side in ("live", "trial", "difference")] == pytest.approx(
        [2, 5, 3])
    assert re.search(r"difference +3 +3.5 dB", engine.console("compare s/g").stdout)
    engine.ask("promote s/g")
    engine.ask("trial s/g gain factor=9")
    engine.ask("dismiss s/g")
    assert number(engine, "s/g.factor") == 5 and "trial" not in blocks(engine)["s/g"]


def test_values_are_lua_literals(engine):
    engine.ask("replace other/fir fir taps={ 0.1, -2e-3, 0x10 } decimate=2")
    assert engine.ask.value("other/fir.taps") == [0.1, -0.002, 16]
    engine.ask("set other/fir.taps = {0.30000000000000004, 1}")
    assert engine.ask.value("other/fir.taps") == [0.1 + 0.2, 1]
    engine.ask(r'''branch s/g raw_out name=a path="two {words \"'.raw"''')
    engine.ask("branch s/g raw_out name=b path=it's.raw")
    assert {"two {words \"'.raw", "it's.raw"} <= {p.name for p in engine.weir.directory.iterdir()}


def test_lua_load_export_and_reload(engine, tmp_path):
    assert engine.ask("lua 6 * 7") == {"output": "42\n"}
    elsewhere = tmp_path / "client"
    elsewhere.mkdir()
    (elsewhere / "more.lua").write_text("print('hello') set('s/g.factor', 11)")
    loaded = engine.ask.call("load more.lua", directory=str(elsewhere))["result"]
    assert loaded["output"] == "hello\n" and loaded["changes"]

    (tmp_path / "exported.lua").write_text(engine.console("export").stdout)
    assert "11" in (tmp_path / "exported.lua").read_text()
    engine.weir.check(tmp_path / "exported.lua")

    assert engine.ask("reload") == {"edit": None, "changes": []}
    script = tmp_path / "script.lua"
    script.write_text(script.read_text().replace("lowpass = 100", "lowpass = 50"))
    assert [change["block"] for change in engine.ask("reload")["changes"]] == ["other/fir"]


def test_mistakes_are_named(engine):
    for command, complaint in {
        "shw s/g": "did you mean 'show'",
        "show s/gg": "did you mean 's/g'",
        "ls othr": "did you mean 'other'",
        "help gian": "did you mean 'gain'",
        "set s/g.factor": "missing VALUE; usage: set VARIABLE VALUE",
        "set s/g.factor 1 2": "unexpected 2",
        "set s/g.factor loud": "factor",
        "replace s/g gain 3": "unexpected 3",
        "replace s/g gain factor=": "no value after factor=",
        "replace s/g gain factor=1 factor=2": "repeated factor",
        "replace s/g gain factor={1,": "factor: ",
        "replace s/g gain " + " ".join(f"k{i}=1" for i in range(65)): "at most 64",
        "watch s.* evry=1": "unexpected evry=1",
        "watch s.* count=1.5": "count: expected a whole number",
        "scope s/g channel=2": "channel: expected a whole number from 1 to 1",
        "cancel -1": "whole number",
        "commit": "no transaction is open",
        "plugin absent.so": "absent.so",
        "load absent.lua": "absent.lua",
    }.items():
        assert complaint in engine.ask.error(command)


def test_completion_follows_the_usage(engine, tmp_path):
    (tmp_path / "more.lua").touch()
    for text, expected in {
        "ins": {"insert_before", "insert_after"},
        "ls ": {"s", "other"},
        "scope ": {"s/", "other/"},
        "scope s/o": {"s/one", "s/out"},
        "scope s/g channel=1 se": {"seconds="},
        "get s/g": {"s/g."},
        "get s/g.wr": {"s/g.written"},
        "set s/g.wr": set(),
        "set s/in.wave s": {"sine", "square"},
        "replace s/g gai": {"gain"},
        "replace s/g fir taps={1, 2} low": {"lowpass="},
        "replace s/g convert type=cf": {"type=cf32", "type=cf64"},
        "replace s/g add with=s/i": {"with=s/in"},
        "load mo": {"more.lua"},
        "nonsense ": set(),
        "undo ": set(),
    }.items():
        assert set(engine.ask(f"complete {text}")["candidates"]) == expected, text


def test_every_command_has_help_and_is_in_the_manual(engine):
    manual = (ROOT / "docs" / "console.md").read_text()
    for entry in engine.ask("help")["entries"]:
        usage = f"{entry['name']} {entry['usage']}".strip()
        assert engine.ask(f"help {entry['name']}")["doc"] == entry["doc"]
        assert f"| `{usage}` |" in manual
