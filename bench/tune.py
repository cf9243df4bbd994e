#!/usr/bin/python3
"""Starts the tuner from the worst settings, and compares what it finds with the best of a grid."""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from sides import HERE, result_of

TARGET = 0.9
WORKLOADS = ["math8", "fir64r", "many"]
BAD_START = {"batch_time": 1e-8, "spin": 0, "workers": 1}
SEARCH_SECONDS = 12


def run(weir: Path, workload: str, settings: dict[str, Any], seconds: float) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.writelines(f"set('engine.{name}', {value})\n" for name, value in settings.items())
        script.flush()
        report: dict[str, Any] = result_of(
            weir, "run", HERE / "workloads" / f"{workload}.lua", script.name, "--no-socket",
            "--quiet", "--report", "-", "--for", seconds)
    return report


def speed(weir: Path, workload: str, settings: dict[str, Any], rounds: int) -> float:
    """Millions of items a second."""
    reports = [run(weir, workload, settings, 0.5) for _ in range(rounds)]
    return float(statistics.median(
        sum(value for name, value in report.items() if name.endswith("/out.read"))
        / report["engine.seconds"] / 1e6 for report in reports))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    weir = options.build / "weir"
    grid = [{"batch_time": time, "workers": workers} for time, workers
            in itertools.product([1e-6, 4e-6, 1e-4], {1, len(os.sched_getaffinity(0))})]
    print(f"{'MS/s':8}{'start':>8}{'tuned':>8}{'by hand':>9}{'share':>7}")
    for workload in WORKLOADS:
        found = run(weir, workload, {**BAD_START, "tune": "true"}, SEARCH_SECONDS)
        tuned = speed(weir, workload, {name: found[f"engine.{name}"] for name in BAD_START},
                      options.rounds)
        best = max(speed(weir, workload, settings, options.rounds) for settings in grid)
        print(f"{workload:8}{speed(weir, workload, BAD_START, 1):8.0f}{tuned:8.0f}{best:9.0f}"
              f"{tuned / best:7.0%}{'' if tuned >= TARGET * best else '  missed'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
