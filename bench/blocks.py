"""Prints each block's throughput at 1, 8 and 384 channels, in millions of input values a second.

A figure is the block's own `read` over its own `busy`, on one worker, so it leaves out the source
and the sink around it. A source's is of the values that it writes.
"""

import argparse
import json
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile
from typing import NamedTuple

CHANNELS = (1, 8, 384)
PERIOD_VALUES = 1 << 15  # of repeating noise, which stay in the cache
FILE_VALUES = 1 << 23  # pass through a block that reads or writes a file


class Case(NamedTuple):
    block: str
    settings: str = ""  # Lua, which can use `signal`, `channels`, `rate` and `weights`
    type: str = "f32"
    source: bool = False
    sink: bool = False
    reads: str = ""  # the sink that writes this source's file first


FILE = 'path = "data"'
CASES = [
    Case("siggen", "frequency = 1234.5, channels = channels, rate = rate", source=True),
    Case("discard", sink=True),
    Case("raw_in", f"{FILE}, channels = channels, rate = rate", source=True, reads="raw_out"),
    Case("raw_out", FILE, sink=True),
    Case("wav_in", FILE, "i16", source=True, reads="wav_out"),
    Case("wav_out", FILE, "i16", sink=True),
    Case("csv_in", FILE, source=True, reads="csv_out"),
    Case("csv_out", FILE, sink=True),
    Case("sigmf_in", FILE, source=True, reads="sigmf_out"),
    Case("sigmf_out", FILE, sink=True),
    Case("convert", 'type = "f32"', "i16"),
    Case("gain", "factor = 0.5"),
    Case("offset", "value = 0.5"),
    Case("select", "channels = {1}"),
    Case("add", "with = signal"),
    Case("multiply", "with = signal"),
    *(Case(block, type="cf32") for block in ("magnitude", "real", "imag", "phase")),
    Case("db"),
    Case("burn", "cost = 0"),
    Case("merge", "with = signal"),
    Case("matrix", "weights = weights"),
    Case("reference", 'method = "mean"'),
    Case("reference", 'method = "median"'),
    Case("delay", "seconds = 0.001"),
    Case("hold", "rate = 4 * rate"),
    Case("integrate", "seconds = 0.1"),
    Case("stats", 'measure = "rms"'),
    Case("stats", 'measure = "peak"'),
    Case("fir", "lowpass = 5000, length = 64"),
    Case("mean", "length = 64"),
    Case("ddc", "center = 7000, decimate = 10", "cf32"),
    Case("resample", "rate = 44100"),
    Case("iir", "bandpass = {300, 6000}"),
    Case("deemphasis"),
    Case("agc"),
    Case("squelch", "level = 0.6, release = 0.5"),
    Case("fm_demod", type="cf32"),
    *(Case(block, "size = 1024", "cf32") for block in ("fft", "pfb")),
    Case("psd", "size = 1024, average = 16", "cf32"),
    Case("threshold", "level = 0.999"),
    Case("capture", "trigger = signal:threshold{ level = 0.999, holdoff = 0.5 }"),
    Case("lua", 'code = "2 * x"'),
]


def script(case: Case, channels: int) -> str:
    """The block under test is s/block."""
    length = f"seconds = {FILE_VALUES // channels} / rate" if FILE in case.settings else ""
    signal = "" if case.source else f"""
        local signal = stream("s"):siggen{{ wave = "noise", type = "{case.type}", rate = rate,
          channels = channels, period = {PERIOD_VALUES // channels}, {length} }}"""
    start = 'stream("s")' if case.source else "signal"
    return f"""
        local channels, rate, weights = {channels}, 48000, {{}}
        for row = 1, channels do
          weights[row] = {{}}
          for column = 1, channels do weights[row][column] = 1 / (row + column) end
        end {signal}
        {start}:{case.block}{{ name = "block", {case.settings} }}
        {"" if case.sink else ":discard{}"}"""


def throughput(weir: list[str], case: Case, channels: int, directory: pathlib.Path) -> float:
    if case.reads:
        throughput(weir, Case(case.reads, FILE, case.type, sink=True), channels, directory)
    (directory / "block.lua").write_text(script(case, channels))
    subprocess.run([*weir, "block.lua", "--report", "report.json"], cwd=directory, check=True,
                   capture_output=True, text=True)
    report = json.loads((directory / "report.json").read_text())
    items = report["s/block.written" if case.source else "s/block.read"]
    busy = report["s/block.busy"]
    return float(items * channels / busy / 1e6) if busy else float("inf")


def without_case(program: str) -> list[str]:
    listing = subprocess.check_output([program, "blocks"], text=True)
    measured = {case.block for case in CASES}
    return [name for name in re.findall(r"^  (\w+) ", listing, re.M) if name not in measured]


def main() -> None:
    built = pathlib.Path(__file__).parent.parent / "build" / "weir"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blocks", nargs="*", help="block types; all by default")
    parser.add_argument("--weir", type=pathlib.Path, default=built, help="the program")
    parser.add_argument("--isa", help="instruction set; the widest by default")
    parser.add_argument("--seconds", type=float, default=0.3, help="length of each run")
    parser.add_argument("--runs", type=int, default=3, help="runs in each median")
    parser.add_argument("--directory", default="/dev/shm", help="where files go")
    options = parser.parse_args()
    if unknown := set(options.blocks) - {case.block for case in CASES}:
        parser.error(f"no settings for {', '.join(sorted(unknown))}")

    weir = [str(options.weir.resolve()), "run", "--workers", "1", "--overwrite",
            "--for", str(options.seconds), *(("--isa", options.isa) if options.isa else ())]
    failed = False
    print(f"{'block':11}{'input':6}" + "".join(f"{n:>6} ch" for n in CHANNELS) + "  settings")
    with tempfile.TemporaryDirectory(dir=options.directory) as name:
        for case in CASES:
            if options.blocks and case.block not in options.blocks:
                continue
            try:
                figures = [statistics.median(throughput(weir, case, channels, pathlib.Path(name))
                                             for _ in range(options.runs)) for channels in CHANNELS]
            except subprocess.CalledProcessError as error:
                print(f"{case.block}: {error.stderr.strip()}", file=sys.stderr)
                failed = True
                continue
            columns = "".join(f"{figure:9.0f}" for figure in figures)
            print(f"{case.block:11}{case.type:6}{columns}  {case.settings}".rstrip(), flush=True)
    if not options.blocks:
        print("not measured:", ", ".join(without_case(weir[0])))
    sys.exit(failed)


if __name__ == "__main__":
    main()
