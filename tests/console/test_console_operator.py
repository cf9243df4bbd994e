"""An engine that explains itself: why, status, metrics and weir top; and pools as it runs."""

import re

import pytest
from support import TIMEOUT, wait_until

LIVE = 'local input = stream("in"):siggen{ rate = 1e5, pace = true }\n'
TAP = LIVE + 'stream("s", { from = input, buffer = 0.05 })'


def why(engine, stream, state):
    """The answer, once the stream is in that state."""
    answers = []
    wait_until(lambda: answers.append(engine.ask(f"why {stream}")) or answers[-1]["state"] == state)
    return answers[-1]["block"], " ".join(answers[-1]["sentences"])


def test_why_names_the_heaviest_block_of_a_healthy_stream(launch):
    engine = launch(TAP + ":gain{}:burn{ cost = 5e-7 }:discard{}")
    wait_until(lambda: why(engine, "s", "keeping_up")[0] == "s/burn")
    assert re.match(r"s (keeps up|is not)", engine.console("why", "s").stdout)
    assert "did you mean 'in'" in engine.ask.error("why inn")


def test_why_names_the_bottleneck_and_its_remedy(launch):
    engine = launch(TAP + ':gain{}:burn{ cost = 3e-5 }:discard{}\n'
                    'stream("after", { from = "s/burn" }):discard{}', "--workers", "1")
    wait_until(lambda: "engine.workers" in why(engine, "s", "behind")[1])
    assert why(engine, "s", "behind")[0] == "s/burn"
    wait_until(lambda: "`why s`" in why(engine, "after", "behind")[1])


def test_why_names_the_stream_that_takes_the_workers(launch):
    engine = launch(TAP + ':gain{}:discard{}\n'
                    'stream("hog", { priority = 8 }):siggen{}:burn{ cost = 1e-6 }:discard{}',
                    "--workers", "1")
    wait_until(lambda: re.search("hog takes .* priority 8", why(engine, "s", "behind")[1]))
    block, text = why(engine, "hog", "unpaced")
    assert block == "hog/burn" and "not live" in text


def test_why_names_the_limit_of_a_pool(launch):
    engine = launch(LIVE + 'stream("s", { from = input, pool = pool("p", { min = 1, max = 1 }) })'
                    ':burn{ cost = 3e-5 }:discard{}', "--workers", "2")
    wait_until(lambda: "Raise pool/p.max" in why(engine, "s", "behind")[1])


def test_why_finds_a_stuck_sink_in_another_stream(launch):
    engine = launch('local input = stream("s"):siggen{}\ninput:discard{}\n'
                    'stream("pipe", { from = input }):raw_out{ path = "-" }')
    block, text = why(engine, "s", "stuck")
    assert block == "pipe/raw_out" and 'overflow = "drop"' in text
    wait_until(lambda: re.search(r"pipe +STUCK .* raw_out", engine.console("status").stdout))


def test_why_finds_a_port_that_nobody_reads(launch):
    engine = launch('stream("s"):siggen{}:app_out{}')
    assert why(engine, "s", "stuck")[0] == "s/app_out"


def test_why_finds_a_failed_block(launch):
    engine = launch(LIVE + 'input:discard{}\n'
                    'stream("s", { from = input }):raw_out{ path = "/dev/full" }')
    assert why(engine, "s", "failed")[0] == "s/raw_out"
    why(engine, "in", "keeping_up")
    assert re.search(r"s +FAILED .* raw_out\n +in ", engine.console("status").stdout)


def test_why_finds_a_silent_source(fed):
    assert why(fed, "s", "idle")[0] == "s/raw_in"


def test_metrics_are_the_variables_in_prometheus_form(fed):
    fed.feed(1234)
    wait_until(lambda: fed.ask.value("s/out.read") == 1234)
    types, samples, family = {}, {}, None
    for line in fed.console("metrics").stdout.splitlines():
        if line.startswith("# TYPE "):
            family, kind = line.split()[2:]
            assert family not in types
            types[family] = kind
        elif not line.startswith("# HELP "):
            name, labels, value = re.fullmatch(r'([a-z0-9_]+)((?:{(?:\w+="[\w-]+",?)+})?) (\S+)',
                                               line).groups()
            assert name == family and name + labels not in samples
            samples[name + labels] = float(value)
    assert samples['weir_block_read_items_total{stream="s",block="g"}'] == 1234
    assert samples['weir_stream_time_seconds{stream="s"}'] == 1.234
    assert samples['weir_pool_workers{pool="default"}'] == samples["weir_engine_workers"]
    assert types["weir_block_read_items_total"] == "counter"
    assert types["weir_block_queued_items"] == "gauge"


def test_top_prints_once_without_a_terminal(engine):
    text = engine.weir.command("top").stdout
    assert re.search(r"^  other +ok +5 .* 0  \w+$", text, re.M)
    assert re.search(r"^  1 +default ", text, re.M)


def test_top_needs_an_engine(weir):
    assert "engine" in weir.command("top", status=1).stderr


@pytest.mark.parametrize("ending", ["q", "\x03", None])
def test_top_follows_the_engine_and_restores_the_terminal(engine, ending):
    terminal = engine.terminal("--every", "0.05", command="top")
    terminal.expect("other")
    engine.ask('lua stream("QQQQQQ"):siggen{ pace = true }:discard{}')
    terminal.expect("QQQQQQ|Q\x1b\\[5b")
    if ending:
        terminal.type(ending)
    else:
        engine.stop()
        terminal.expect("closed the connection")
    assert terminal.process.wait(TIMEOUT) == 0 and terminal.cooked()


POOLED = """
pool("p", { %s })
pool("bare")
stream("s", { pool = "p" }):siggen{ pace = true }:discard{}
"""


def limits(engine, name="p"):
    return [engine.ask.value(f"pool/{name}.{limit}") for limit in ("min", "max", "spare")]


def test_reload_changes_only_what_the_script_changed_of_a_pool(launch):
    engine = launch(POOLED % "min = 1, max = 1, spare = 0.5", "--workers", "4")
    assert engine.ask("reload")["edit"] is None
    engine.ask("set pool/p.spare 0.1")
    engine.weir.script_file(POOLED % "min = 2, max = 3, spare = 0.5" + 'pool("new")')
    engine.ask("reload")
    assert limits(engine) == [2, 3, 0.1] and engine.ask.value("pool/p.workers") == 2
    assert limits(engine, "new") == [0, 1024, 0.25]


def test_export_and_the_journal_keep_pools(launch, weir):
    engine = launch(POOLED % "max = 1", "--journal", "journal.lua")
    engine.ask('lua pool("p", { min = 2, max = 3 }) pool("late")')
    engine.ask("set pool/p.spare 0.125")
    (weir.directory / "export.lua").write_text(engine.ask("export")["script"])
    engine.stop()
    for report in (weir.run(weir.directory / "export.lua", "--for", 0.01).report,
                   weir.run(weir.directory / "script.lua", "journal.lua").report):
        assert [report[f"pool/p.{name}"] for name in ("min", "max", "spare")] == [2, 3, 0.125]
        assert report["s.pool"] == "p" and "pool/late.min" in report and "pool/bare.min" in report


def test_a_reload_without_the_policy_brings_the_default_back(launch):
    graph = POOLED % ""
    engine = launch(graph + "policy(function() calls = (calls or 0) + 1 end)", "--workers", "2")
    wait_until(lambda: engine.ask("lua (calls or 0) > 2")["output"] == "true\n")
    assert engine.ask.value("pool/p.workers") == 0
    engine.weir.script_file(graph)
    engine.ask("reload")
    wait_until(lambda: engine.ask.value("pool/p.workers") == 1)
