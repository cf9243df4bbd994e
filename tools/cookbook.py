"""Runs the five jobs on their generators, and draws docs/cookbook/*.svg from the files written."""

import argparse
import json
import math
import pathlib
import subprocess
import tempfile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile

ROOT = pathlib.Path(__file__).resolve().parent.parent
JOBS = ROOT / "examples" / "jobs"
WIDTH, HEIGHT = 360, 190  # of a panel
LEFT, RIGHT, TOP, BOTTOM = 44, 350, 26, 152  # of its frame
COLOURS = ("#0b62a4", "#c8540a")
MOST_POINTS = 600

Values = NDArray[np.float64]


class Panel(NamedTuple):
    title: str
    unit: str  # of x
    x: Values
    ys: list[Values]
    dots: bool = False


def ticks(low: float, high: float) -> Values:
    decade = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(decade * factor for factor in (1, 2, 5, 10) if (high - low) / decade / factor <= 6)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1, dtype=np.float64) * step


def thin(x: Values, y: Values) -> tuple[Values, Values]:
    """Keeps the extremes of each stretch, so that no peak goes missing."""
    if len(x) <= MOST_POINTS:
        return x, y
    stretches = np.array_split(np.arange(len(x)), MOST_POINTS // 2)
    kept = np.unique([(part[y[part].argmin()], part[y[part].argmax()]) for part in stretches])
    return x[kept], y[kept]


def draw(panel: Panel) -> list[str]:
    low, high = min(y.min() for y in panel.ys), max(y.max() for y in panel.ys)
    y_range = (low - (high - low) / 20, high + (high - low) / 20)
    x_range = (panel.x.min(), panel.x.max())

    def across(x: Values) -> Values:
        return np.interp(x, x_range, (LEFT + 4, RIGHT - 4))

    def down(y: Values) -> Values:
        return np.interp(y, y_range, (BOTTOM, TOP))

    parts = [f'<text x="{LEFT}" y="16" font-weight="bold">{panel.title}</text>',
             f'<text x="{(LEFT + RIGHT) // 2}" y="182" text-anchor="middle">{panel.unit}</text>']
    for value, x in zip(ticks(*x_range), across(ticks(*x_range))):
        parts += [f'<path d="M{x:.1f} {TOP}V{BOTTOM}" stroke="#ddd"/>',
                  f'<text x="{x:.1f}" y="166" text-anchor="middle">{value:g}</text>']
    for value, y in zip(ticks(*y_range), down(ticks(*y_range))):
        parts += [f'<path d="M{LEFT} {y:.1f}H{RIGHT}" stroke="#ddd"/>',
                  f'<text x="{LEFT - 4}" y="{y + 4:.1f}" text-anchor="end">{value:g}</text>']
    for values, colour in zip(panel.ys, COLOURS):
        xs, ys = thin(panel.x, values)
        points = [f"{x:.1f} {y:.1f}" for x, y in zip(across(xs), down(ys))]
        path = "h0M".join(points) + "h0" if panel.dots else " ".join(points)
        parts.append(f'<path d="M{path}" fill="none" stroke="{colour}" stroke-linecap="round" '
                     f'stroke-linejoin="round" stroke-width="{4 if panel.dots else 1}"/>')
    return parts


def picture(panels: list[Panel]) -> str:
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH * len(panels)}" '
             f'height="{HEIGHT}" font-family="sans-serif" font-size="11">',
             '<rect width="100%" height="100%" fill="white"/>']
    for index, panel in enumerate(panels):
        lines += [f'<g transform="translate({index * WIDTH})">', *draw(panel), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def table(path: pathlib.Path) -> Values:
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)


def last_spectrum(path: pathlib.Path) -> Values:
    """Rows of a frequency and each channel's value."""
    rows = table(path)
    return rows[rows[:, 0] == rows[-1, 0], 1:]


def burst(path: pathlib.Path, dtype: str, width: int) -> tuple[Values, Values]:
    """The times and items of a recording with one capture."""
    meta = json.loads(path.with_suffix(".sigmf-meta").read_text())
    items = np.fromfile(path.with_suffix(".sigmf-data"), dtype).reshape(-1, width).astype(float)
    samples = meta["captures"][0]["core:global_index"] + np.arange(len(items))
    return samples / meta["global"]["core:sample_rate"], items


def radio_monitor(files: pathlib.Path) -> list[Panel]:
    band = last_spectrum(files / "spectrum.csv")
    sounds = [wavfile.read(files / f"{name}.wav")[1][4800:5040] / 32768
              for name in ("first", "second")]
    return [Panel("spectrum.csv, dB/Hz", "kHz from the centre", band[:, 0] / 1e3, [band[:, 1]]),
            Panel("first.wav (blue) and second.wav", "ms", np.arange(4800, 5040) / 48, sounds)]


def spectrometer(files: pathlib.Path) -> list[Panel]:
    sky = last_spectrum(files / "spectra.csv")
    times, items = burst(files / "dump", "i1", 4)
    return [Panel("spectra.csv, dB", "MHz", sky[:, 0] / 1e6, [10 * np.log10(sky[:, 1])]),
            Panel("dump.sigmf-data, one real part", "s", times, [items[:, 0]])]


def closed_loop(files: pathlib.Path) -> list[Panel]:
    times, items = burst(files / "probe", "i2", 384)
    spikes = table(files / "spikes.csv")[:40]
    return [Panel("probe.sigmf-data, channels 2 (blue) and 4", "ms", times[:150] * 1e3,
                  [items[:150, 1], items[:150, 3]]),
            Panel("spikes.csv, channel", "ms", spikes[:, 0] * 1e3, [spikes[:, 2]], dots=True)]


def bearing_monitor(files: pathlib.Path) -> list[Panel]:
    envelope = last_spectrum(files / "envelope.csv")[10:500]
    times, items = burst(files / "alarms", "f4", 8)
    return [Panel("envelope.csv, dB/Hz: channels 3 (blue) and 1", "Hz", envelope[:, 0],
                  [envelope[:, 3], envelope[:, 1]]),
            Panel("alarms.sigmf-data, channel 3", "s", times, [items[:, 2]])]


def test_rig(files: pathlib.Path) -> list[Panel]:
    amplitudes = table(files / "lockin.csv")[-1, 1:]
    noise = last_spectrum(files / "spectrum-16.csv")[1:-1]
    return [Panel("lockin.csv, thousandths of full scale", "channel", np.arange(1.0, 17),
                  [amplitudes * 1e3], dots=True),
            Panel("spectrum-16.csv, dB/Hz", "kHz", noise[:, 0] / 1e3, [noise[:, 1]])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, default=ROOT / "build")
    parser.add_argument("--output", type=pathlib.Path, default=ROOT / "docs" / "cookbook")
    options = parser.parse_args()
    build = options.build.resolve()
    options.output.mkdir(exist_ok=True)
    for job, seconds in ((radio_monitor, 1), (spectrometer, 2), (closed_loop, 0.1),
                         (bearing_monitor, 5), (test_rig, 1.1)):
        script = JOBS / f"{job.__name__}.lua"
        command = ([build / "examples" / "jobs" / "closed_loop", script] if job is closed_loop
                   else [build / "cli" / "weir", "run", script, "pace=false"])
        with tempfile.TemporaryDirectory() as directory:
            subprocess.run([*command, f"seconds={seconds}"], cwd=directory, check=True,
                           capture_output=True)
            svg = picture(job(pathlib.Path(directory)))
        (options.output / f"{job.__name__}.svg").write_text(svg)


if __name__ == "__main__":
    main()
