"""The throughput workloads in SciPy, and the check that Weir's scripts compute just that."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import signal

SCRIPTS = Path(__file__).resolve().parent / "workloads"
ITEMS = 70_001  # longer than any script's period
TOLERANCE = 1e-4  # RMS error, as a fraction of the RMS
Signal = NDArray[Any]


def low_pass(x: Signal, length: int, cutoff: float, decimate: int = 1) -> Signal:
    """The cutoff is a fraction of the rate."""
    return signal.lfilter(signal.firwin(length, cutoff, fs=1), 1, x, axis=0)[::decimate]


def math8(x: Signal) -> Signal:
    for _ in range(4):
        x = x * 0.999 + 0.001
    return x


def fir256x5(x: Signal) -> Signal:
    for _ in range(5):
        x = low_pass(x, 256, 0.2)
    return x


def wbfm(x: Signal) -> Signal:
    rate = 240e3  # after the first filter
    x = low_pass(x * np.exp(-2j * np.pi * 250e3 / 2.4e6 * np.arange(len(x))), 101, 1 / 24, 10)
    x = np.append(0, np.angle(x[1:] * x[:-1].conj())) * rate / (2 * np.pi * 75e3)
    x = signal.lfilter(*signal.butter(1, 1 / (2 * np.pi * 75e-6), fs=rate), x)
    return low_pass(x, 101, 15e3 / rate, 5)


def spectrum(x: Signal) -> Signal:
    """The frames left over at the end make a shorter average."""
    rows = [signal.welch(x[i:i + 16384], 2.4e6, "hann", 1024, 0, detrend=False,
                         return_onesided=False)[1] for i in range(0, len(x) - 1023, 16384)]
    return 10 * np.log10(np.fft.fftshift(rows, axes=1))


def daq(x: Signal) -> Signal:
    sections = signal.butter(8, 0.1, fs=1, output="sos")
    return low_pass(signal.sosfilt(sections, x.reshape(-1, 64) / 32768, axis=0), 64, 0.05, 8)


def resample(x: Signal) -> Signal:
    taps = 160 * signal.firwin(5120, 0.45 / 160, fs=1)
    return signal.upfirdn(taps, x, 160, 147)[:-(-len(x) * 160 // 147)]


class Definition(NamedTuple):
    dtype: type  # of the input
    compute: Callable[[Signal], Signal]
    arguments: tuple[str, ...] = ()  # that keep the check short


DEFINITIONS = {
    "math8": Definition(np.float32, math8),
    "fir64": Definition(np.complex64, lambda x: low_pass(x, 64, 0.2)),
    "fir64r": Definition(np.float32, lambda x: low_pass(x, 64, 0.2)),
    "fir256x5": Definition(np.complex64, fir256x5),
    "wbfm": Definition(np.complex64, wbfm),
    "spectrum": Definition(np.complex64, spectrum),
    "daq": Definition(np.int16, daq),
    "resample": Definition(np.float32, resample),
    "many": Definition(np.float32, lambda x: low_pass(x * 0.999, 32, 0.2), ("streams=5",)),
}


def relative_error(definition: Definition, source: Path) -> float:
    given: Signal = np.fromfile(source, definition.dtype)
    expected = definition.compute(given.astype(np.result_type(given, np.float64))).ravel()
    actual = np.fromfile(source.with_suffix(".out"), "c8" if np.iscomplexobj(expected) else "f4")
    if actual.shape != expected.shape:
        return np.inf
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def agrees(program: Path, workload: str) -> bool:
    """Runs the workload's script briefly, recording both ends of each stream."""
    definition = DEFINITIONS[workload]
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run([program, "run", "--quiet", "--no-socket", SCRIPTS / f"{workload}.lua",
                        f"record={directory}", f"items={ITEMS}", *definition.arguments], check=True)
        errors = [relative_error(definition, source) for source in Path(directory).glob("*.in")]
    return bool(errors) and all(error < TOLERANCE for error in errors)
