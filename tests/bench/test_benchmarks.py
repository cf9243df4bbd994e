"""The benchmarks compute what they claim to, and judge their figures rightly."""

import sys

import pytest
from support import PROGRAM, ROOT

sys.path.append(str(ROOT / "bench"))
import compare  # noqa: E402
import reference  # noqa: E402
import sides  # noqa: E402
from targets import Figure  # noqa: E402


@pytest.mark.parametrize("workload", reference.DEFINITIONS)
def test_a_workload_equals_scipy(workload):
    assert reference.agrees(PROGRAM, workload)


def test_a_workload_that_skips_a_block_is_caught(monkeypatch):
    honest = reference.DEFINITIONS["math8"]
    monkeypatch.setitem(reference.DEFINITIONS, "math8",
                        honest._replace(compute=lambda x: honest.compute(x) * 0.999))
    assert not reference.agrees(PROGRAM, "math8")


@pytest.mark.parametrize("figure, ratio, verdict", [
    (Figure("", "x", "x", times=2), "2", "met"),
    (Figure("", "x", "x", times=2.5), "2", "MISSED"),
    (Figure("", "x", "x", lower_is_better=True, times=1), "0.5", "MISSED"),
    (Figure("", "x", lower_is_better=True, bound=20), "", "met"),
    (Figure("", "x", lower_is_better=True, bound=20, combine=max), "", "MISSED"),
])
def test_medians_are_held_against_the_target(figure, ratio, verdict):
    peer, weir = ([{"x": x} for x in values] for values in ([10, 1, 11], [90, 20, 19]))
    row = compare.row_of("", figure, peer, weir, [])
    assert (row.ratio, row.verdict) == (ratio, verdict)


@pytest.fixture
def brief():
    build = next(path for path in PROGRAM.parents[:2] if (path / "build.ninja").exists())
    return sides.Weir(build, 0.05, None)


def test_the_swap_driver_sees_every_count_in_order(brief):
    result = brief.driver("swap")
    assert [result[f"{stream}_{fault}"] for stream in ("swapped", "untouched")
            for fault in ("lost", "breaks")] == [0] * 4


def test_the_other_drivers_give_figures(brief):
    assert brief.driver("edits", 10)["value"] > 0
    assert brief.driver("latency", 1, "normal", "asleep")["p99_us"] > 0
    assert brief.driver("startup", reference.SCRIPTS / "many.lua", "streams=10")["rss_mib"] > 0
    assert sides.result_of(brief.build / "bench" / "ring", 0.01, 65536, 1)["value"] > 0
    assert brief.driver("push").keys() == brief.driver("push_cxx").keys()
    assert brief.driver("tasks", 1)["wall_s"] > 0
