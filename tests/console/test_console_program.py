"""weir console with one command, or with commands from standard input."""

import json
import re


def test_json_replies_have_the_documented_shape(engine):
    assert engine.json("get", "other/fir.l[eo][nw]*") == [
        {"other/fir.lowpass": 100, "other/fir.length": 11}]
    (receipt,) = engine.json("set", "s/g.factor", "-4e-1")
    assert receipt.keys() == {"edit", "changes"}
    assert receipt["changes"][0].keys() == {"block", "sample", "time", "warmed"}
    assert "-0.4" in engine.console("get", "s/g.factor", "--json").stdout
    (refusal,) = engine.json("get", "s/g.nothing", status=1)
    assert refusal.keys() == {"error"}


def test_wrong_usage_and_absent_engine(weir):
    assert "--socket" in weir.command("console", "--help").stdout
    assert "unknown option" in weir.command("console", "--sockit", "x", status=2).stderr
    assert "expects a path" in weir.command("console", "--socket", status=2).stderr
    result = weir.command("console", "--json", "--socket", "absent", "ls", status=1)
    assert "absent" in json.loads(result.stdout)["error"]


def test_tables_give_units_and_help_comes_from_the_descriptors(engine):
    assert re.search(r"other/fir +fir +f32 at 1 kHz +.*lowpass=100", engine.console("ls").stdout)
    assert re.search(r"\.lowpass +100 Hz +\w", engine.console("show other/fir").stdout)
    assert re.search(r"other.latency +10 ms", engine.console("get other.*").stdout)
    assert re.search(r"rate +48 kHz +items per second", engine.console("help siggen").stdout)


def test_input_goes_on_after_an_error_with_a_line_for_each_command(engine):
    replies = engine.json(input="-- a comment\n\nnonsense\nget s/in.rate", status=1)
    assert "error" in replies[0] and replies[1:] == [{"s/in.rate": 1000}]


def test_commands_after_a_timed_commit_wait_for_it_except_pending(fed):
    console = fed.weir.spawn("console", "--json")
    console.stdin.write(b"begin\nset s/g.factor 5\ncommit at=1\npending\nget s/g.read\n")
    console.stdin.flush()
    _, _, pending = (json.loads(console.stdout.readline()) for _ in range(3))
    fed.feed(2000)
    receipt, variables = (json.loads(console.stdout.readline()) for _ in range(2))
    assert pending["edits"][0]["edit"] == receipt["edit"]
    assert variables["s/g.read"] >= 1000
    fed.weir.finish(console)


def test_input_can_cancel_its_own_timed_commit(engine):
    edit = engine.ask("history")["edits"][-1]["edit"] + 1
    replies = engine.json(input=f"begin\nremove other\ncommit at=1000\ncancel {edit}\n", status=1)
    assert replies[2] == {"cancelled": edit} and "error" in replies[3]


def test_input_that_ends_inside_a_transaction_changes_nothing(engine):
    assert "not committed" in engine.console(input="begin\nremove other\n", status=1).stderr
    assert "other" in engine.ask("info")["streams"]


def test_command_that_cannot_be_sent_fails_its_transaction(engine):
    script = b"begin\nremove other\nlua '\xff'\ncommit\n"
    assert "UTF-8" in engine.weir.command("console", input=script, status=1).stderr
    assert "other" in engine.ask("info")["streams"]


def test_watch_repeats_until_its_count_or_its_reader_ends(engine):
    seconds = [reply["engine.seconds"]
               for reply in engine.json("watch engine.seconds every=0.01 count=3")]
    assert len(seconds) == 3 and seconds == sorted(set(seconds))
    watcher = engine.weir.spawn("console", "watch engine.seconds every=0.01")
    assert b"engine.seconds" in watcher.stdout.readline()
    watcher.stdout.close()
    assert watcher.wait(60) != 0


def test_text_never_becomes_a_control_sequence(engine):
    engine.ask(r'branch s/g raw_out name=evil path="a\27[2J\u{9b}\255\r\n.raw"')
    (engine.weir.directory / "a\x1b[2J.lua").touch()
    for command in ["ls", "show s/evil", "get s/evil.path", "history", "export", "no\x1b[2J",
                    r"lua print('\27]0;title\7\u{9b}')", r"lua error('\27[2J')", "complete load a"]:
        for form in [(), ("--json",)]:
            output = engine.console(*form, command, status=None).output
            assert output and not re.search(r"[\x00-\x08\x0b-\x1f\x80-\x9f]", output), command
