"""Runs each job of examples/jobs/ in real time at its stated rate, and prints what it costs.

`cores` is the whole process's CPU time over the length of the signal, so it includes start-up, file
writing and the generator that stands in for the device. `blocks` is the sum of the streams' `load`,
without the generator's. The target is under one core.
"""

import argparse
import json
import pathlib
import resource
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parent.parent
GENERATORS = {  # the streams that stand in for each job's device
    "radio_monitor": ("air", "noise"),
    "spectrometer": ("antenna", "line", "burst"),
    "closed_loop": (),
    "bearing_monitor": ("machine", "noise"),
    "test_rig": ("rig", "noise"),
}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(job: str, build: pathlib.Path, seconds: float, directory: pathlib.Path) -> bool:
    """Prints the job's row. False if it failed or lost items."""
    script, report = ROOT / "examples" / "jobs" / f"{job}.lua", directory / "report.json"
    command = ([f"{build}/examples/jobs/{job}", str(script)] if job == "closed_loop"
               else [f"{build}/cli/weir", "run", str(script), "--report", str(report)])
    before = processor_seconds()
    done = subprocess.run([*command, f"seconds={seconds}"], cwd=directory, capture_output=True,
                          text=True)
    cores = (processor_seconds() - before) / seconds
    blocks, remark = "-", "; ".join(done.stdout.splitlines())
    if report.exists():
        variables = json.loads(report.read_text())
        streams = [name.removesuffix(".priority") for name in variables
                   if name.endswith(".priority")]
        load = sum(variables[f"{name}.load"] for name in streams if name not in GENERATORS[job])
        lost = sum(variables[f"{name}.dropped"] for name in streams)
        blocks, remark = f"{load:.3f}", f"{lost:.0f} items lost"
    print(f"{job:16}{cores:7.3f}{blocks:>8}  {remark}", flush=True)
    if done.returncode:
        print(done.stderr, end="", file=sys.stderr)
    return not done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(GENERATORS)}; all by default")
    parser.add_argument("--build", type=pathlib.Path, default=ROOT / "build")
    parser.add_argument("--seconds", type=float, default=10, help="length of each run")
    parser.add_argument("--directory", help="where files go; the closed loop writes 23 MB a second")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(GENERATORS):
        parser.error(f"there is no job {', '.join(sorted(unknown))}")

    print(f"{'job':16}{'cores':>7}{'blocks':>8}")
    passed = True
    for job in options.jobs or GENERATORS:
        with tempfile.TemporaryDirectory(dir=options.directory) as name:
            passed &= measure(job, options.build.resolve(), options.seconds, pathlib.Path(name))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
