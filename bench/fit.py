#!/usr/bin/python3
"""Compares the load that `weir check --fit` predicts with that of the real run, on five graphs."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from sides import HERE, Unmeasured, result_of

TOLERANCE = 0.15

# The input's type, channels and rate, and the blocks between it and a file.
GRAPHS = {
    "receiver": ("cu8", 1, 10e6, ":ddc{ center = 250e3, cutoff = 100e3, decimate = 40 }"
                 ":fm_demod{ deviation = 75e3 }:deemphasis{ tau = 75e-6 }:resample{ rate = 48e3 }"),
    "spikes": ("i16", 384, 30e3, ":iir{ bandpass = { 300, 6000 }, order = 4 }"
               ":reference{ method = 'median' }:threshold{ level = 0.6 }"),
    "spectrum": ("ci16", 1, 20e6, ":psd{ size = 4096, average = 256, overlap = 0.5 }"),
    "audio": ("i16", 64, 96e3, ":fir{ lowpass = 20e3, length = 255 }:resample{ rate = 44100 }"
              ":agc{}:stats{ measure = 'rms', seconds = 0.1 }"),
    "burn": ("i16", 1, 1e5, ":burn{ cost = 3e-6 }"),
}


def write_graph(directory: Path, name: str) -> Path:
    kind, channels, rate, chain = GRAPHS[name]
    signal = np.random.default_rng(0).normal(0, 0.15, 2 * channels * (2**21 // channels))
    counts = signal * 128 + 128 if kind == "cu8" else signal * 32768
    counts.astype(np.uint8 if kind == "cu8" else np.int16).tofile(directory / "in")
    script = directory / "graph.lua"
    script.write_text(
        f"stream('s'):raw_in{{ path = '{directory}/in', type = '{kind}', channels = {channels},"
        f" rate = {rate}, loop = true, pace = true }}{chain}"
        f":raw_out{{ path = '{directory}/out', overwrite = true }}\n")
    return script


def loads(weir: Path, script: Path, seconds: float) -> tuple[float, float]:
    """Predicted and measured, in cores."""
    return (result_of(weir, "check", script, "--fit", "--json", "--for", seconds)["load"],
            result_of(weir, "run", script, "--no-socket", "--report", "-",
                      "--for", seconds)["s.load"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    status = 0
    print(f"{'graph':10}{'predicted':>10}{'measured':>10}{'error':>8}")
    for name in GRAPHS:
        try:
            with tempfile.TemporaryDirectory() as directory:
                script = write_graph(Path(directory), name)
                rounds = [loads(options.build / "weir", script, options.seconds)
                          for _ in range(options.rounds)]
        except Unmeasured as reason:
            print(f"{name:10}not measured: {reason}")
            status = 1
            continue
        predicted = statistics.median(pair[0] for pair in rounds)
        measured = statistics.median(pair[1] for pair in rounds)
        error = predicted / measured - 1
        print(f"{name:10}{predicted:10.2%}{measured:10.2%}{error:+8.0%}",
              "ok" if abs(error) <= TOLERANCE else "MISSED", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
