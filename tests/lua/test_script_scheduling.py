"""pool(), policy() and on("overload")."""

import json
import re

import pytest
from support import ROOT

GRAPH = """
stream("s", { pool = pool("p", { max = 2 }) }):siggen{ pace = true }:gain{}:discard{}
"""


def test_a_pool_gets_its_minimum_and_does_its_streams_work(weir):
    report = weir.run('stream("s", { pool = "p" }):siggen{ seconds = 1 }:discard{}\n'
                      'pool("p", { min = 2, max = 2, spare = 0.5 })', "--workers", 3).report
    assert [report[f"pool/p.{name}"] for name in ("workers", "spare")] == [2, 0.5]
    assert report["pool/p.batches"] == report["s.batches"] > 0


@pytest.mark.parametrize("script, message", [
    ('pool("p", { mni = 1 })', "did you mean 'min'"),
    ('pool("p", { min = 3, max = 2 })', "above 'max'"),
    ('pool("a b")', "not a name"),
    ('pool("host", { min = 1 })', "engine's own"),
    ('pool("p", 2)', "table"),
    ('pool({ min = 1 })', "string expected"),
    ('policy("fair")', "function expected"),
])
def test_mistakes_have_a_line_and_a_cause(weir, script, message):
    assert re.search(f"script.lua:2: .*{message}", weir.check("\n" + script, status=1).stderr)


def test_a_policy_sees_the_counts_and_moves_workers_without_edits(weir):
    result = weir.run(GRAPH + """
        local asked = 0
        policy(function(pools, workers)
          if pools.p.workers == 0 then
            assert(pools.p.borrowing or pools.p.finished == 0)
            asked = asked + 1
            workers[3].pool = "p"
          elseif workers[3].finished > 0 and pools.p.operations > 0 and pools.p.busy > 0 then
            assert(pools.p.max == 2 and pools.default.workers == 2 and pools.p.queued >= 0)
            print("seen", asked, #workers, workers[1].pool, workers[3].pool)
            stop()
          end
        end)""", "--workers", 3, "--journal", "journal.lua")
    assert "seen\t1\t3\tdefault\tp" in result.stderr and "error" not in result.stderr
    assert result.report["worker/3.pool"] == "p"
    assert "edit" not in (weir.directory / "journal.lua").read_text()


def test_a_policy_cannot_break_a_maximum(weir):
    report = weir.run(GRAPH + """
        policy(function(pools, workers)
          if pools.p.workers > 0 then return stop() end
          for _, worker in ipairs(workers) do worker.pool = "p" end
        end)""", "--workers", 4).report
    assert report["pool/p.workers"] == 2


@pytest.mark.parametrize("mistake, message", [
    ('workers[2].pool = "defualt"', "no pool 'defualt'; did you mean 'default'"),
    ("workers[2] = nil", r"workers\[2\].pool must be"),
    ('error("boom")', "boom"),
])
def test_a_failing_policy_is_reported_once_and_moves_nothing(weir, mistake, message):
    result = weir.run(GRAPH + """
        local calls = 0
        policy(function(_, workers)
          calls = calls + 1
          if calls == 3 then stop() end
          workers[1].pool = "p"
          %s
        end)""" % mistake, "--workers", 2)
    assert len(re.findall(message, result.stderr)) == 1
    assert result.report["pool/p.workers"] == 0


def test_the_example_policy_moves_a_worker_to_the_busy_pool(weir):
    (weir.directory / "end.lua").write_text(
        'every(0.02, function() if get("pool/east.workers") == 2 then stop() end end)')
    result = weir.run(ROOT / "examples" / "policy.lua", "end.lua", "heavy=0.1", "--workers", 3)
    assert "-> east" in result.stderr


def test_overload_is_announced_before_anything_is_lost(weir):
    result = weir.run("""
        stream("s", { buffer = 4 }):siggen{ rate = 1e4, pace = true }:burn{ cost = 1e-3 }:discard{}
        on("overload", function(notice)
          print(("%q"):format(notice.block), get("s.dropped"))
          set("s/burn.cost", 0)
          stop()
        end)""", "--workers", 1)
    block, dropped = re.search(r'^(".*")\t(\d+)$', result.stderr, re.M).groups()
    assert (json.loads(block), dropped) == ("s/burn", "0")
