#!/usr/bin/python3
"""Times single heavy streams on 1, 2, 4... workers, up to every allowed core."""

import argparse
import os
import statistics
import sys
from pathlib import Path

from sides import HERE, result_of

WORKLOADS = ["fir256x5", "fir64", "resample", "wbfm", "spectrum", "daq", "many"]


def speed(weir: Path, workload: str, workers: int, seconds: float) -> float:
    """Millions of input items a second."""
    report = result_of(weir, "run", HERE / "workloads" / f"{workload}.lua", "--no-socket",
                       "--quiet", "--report", "-", "--workers", workers, "--for", seconds)
    items = sum(value for name, value in report.items() if name.endswith("/in.written"))
    return float(items / report["engine.seconds"] / 1e6)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    counts = sorted({min(2**power, cores) for power in range(cores.bit_length() + 1)})
    print(f"{'speed-up':10}" + "".join(f"{count:8}" for count in counts))
    for workload in options.workloads:
        speeds = [statistics.median(speed(options.build / "weir", workload, count, options.seconds)
                                    for _ in range(options.rounds)) for count in counts]
        print(f"{workload:10}" + "".join(f"{each / speeds[0]:8.2f}" for each in speeds), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
