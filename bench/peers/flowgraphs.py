"""GNU Radio throughput flowgraphs, built from native blocks only.

`run` starts this file once per trial; it measures one setting and prints JSON.
"""

import argparse
import contextlib
import json
import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from gnuradio import analog, blocks, fft, gr
from gnuradio import filter as filt

F32, CF32, I16 = gr.sizeof_float, gr.sizeof_gr_complex, gr.sizeof_short
NOISE_BYTES = 256 * 1024
Block: TypeAlias = gr.basic_block
Port = tuple[Block, int]


@dataclass
class Graph:
    """A top block that remembers its chains and sinks, for tuning and counting."""

    buffer_kib: int
    top: gr.top_block = field(default_factory=gr.top_block)
    stages: list[Block] = field(default_factory=list)
    sinks: list[tuple[Block, float]] = field(default_factory=list)

    def enlarge(self, stage: Block, port: int) -> None:
        # Name the port: without it the call is ignored by blocks such as copy and
        # null_source, which allow any number of outputs.
        if self.buffer_kib:
            size = stage.output_signature().sizeof_stream_item(port)
            stage.set_min_output_buffer(port, self.buffer_kib * 1024 // size)

    def chain(self, *stages: Block) -> None:
        for stage in stages:
            self.enlarge(stage, 0)
        self.stages += stages
        if len(stages) > 1:
            self.top.connect(*stages)

    def stream(self, *stages: Block, inputs_per_output: float = 1) -> None:
        """Connect the stages in series and discard what the last one produces."""
        self.chain(*stages)
        sink = blocks.null_sink(stages[-1].output_signature().sizeof_stream_item(0))
        self.top.connect(stages[-1], sink)
        self.stages.append(sink)
        self.sinks.append((sink, inputs_per_output))

    def samples_done(self) -> float:
        """Input samples whose results have reached a sink."""
        return sum(sink.nitems_read(0) * ratio for sink, ratio in self.sinks)


def noise(dtype: type, item_size: int) -> Block:
    """Repeat uniform noise from memory. file_source copies in bulk, vector_source per item."""
    scale = 32767 if dtype is np.int16 else 1
    count = NOISE_BYTES // np.dtype(dtype).itemsize
    data: np.ndarray = (np.random.default_rng(1).uniform(-1, 1, count) * scale).astype(dtype)
    descriptor = os.memfd_create("noise")
    os.write(descriptor, data.tobytes())
    return blocks.file_source(item_size, f"/proc/self/fd/{descriptor}", True)


def low_pass(count: int, cutoff: float, gain: float = 1) -> list[float]:
    """Hamming-windowed sinc; the cutoff is a fraction of the sample rate."""
    taps = np.sinc(2 * cutoff * (np.arange(count) - (count - 1) / 2)) * np.hamming(count)
    return list(taps * gain / taps.sum())


def fir(form: str, decimation: int, taps: list[float]) -> Block:
    """`form` names a filter class, and after a colon a length to pad the taps to with zeros.

    fft_filter sizes its transform from the tap count, and is least efficient at a power of two.
    """
    name, _, length = form.partition(":")
    return getattr(filt, name)(decimation, taps + [0.0] * (int(length or 0) - len(taps)))


def copy10(graph: Graph, _form: str) -> None:
    graph.stream(blocks.null_source(F32), *(blocks.copy(F32) for _ in range(10)))


def math8(graph: Graph, _form: str) -> None:
    stages = []
    for _ in range(4):
        stages += [blocks.multiply_const_ff(0.999), blocks.add_const_ff(0.001)]
    graph.stream(blocks.null_source(F32), *stages)


def fir64(graph: Graph, form: str) -> None:
    graph.stream(blocks.null_source(CF32), fir(form, 1, low_pass(64, 0.2)))


def fir64r(graph: Graph, form: str) -> None:
    graph.stream(blocks.null_source(F32), fir(form, 1, low_pass(64, 0.2)))


def fir256x5(graph: Graph, form: str) -> None:
    graph.stream(blocks.null_source(CF32), *(fir(form, 1, low_pass(256, 0.2)) for _ in range(5)))


def wbfm(graph: Graph, form: str) -> None:
    rate, shift, quadrature_rate = 2.4e6, 250e3, 240e3
    taps = low_pass(101, 100e3 / rate)
    step = 2 * math.pi * shift / rate
    first, _, second = form.partition("+")
    if first == "rotator":
        tuner = [blocks.rotator_cc(-step), fir(second, 10, taps)]
    elif second == "rotator":
        band_pass = list(taps * np.exp(1j * step * np.arange(101)))
        tuner = [fir(first, 10, band_pass), blocks.rotator_cc(-10 * step)]
    else:
        tuner = [filt.freq_xlating_fir_filter_ccf(10, taps, shift, rate)]
    k = math.tan(1 / (2 * quadrature_rate * 75e-6))
    graph.stream(
        noise(np.float32, CF32),
        *tuner,
        analog.quadrature_demod_cf(quadrature_rate / (2 * math.pi * 75e3)),
        filt.iir_filter_ffd([k / (1 + k)] * 2, [1, (k - 1) / (1 + k)], False),
        filt.fir_filter_fff(5, low_pass(101, 15e3 / quadrature_rate)),
        inputs_per_output=50,
    )


def spectrum(graph: Graph, _form: str) -> None:
    size, frames = 1024, 16
    graph.stream(
        noise(np.float32, CF32 * size),
        fft.fft_vcc(size, True, fft.window.hann(size), False),
        blocks.complex_to_mag_squared(size),
        blocks.integrate_ff(frames, size),
        blocks.nlog10_ff(10, size, -10 * math.log10(frames)),
        inputs_per_output=size * frames,
    )


def butterworth_biquads() -> list[tuple[list[float], list[float]]]:
    """Numerators and denominators of an 8th-order low-pass at 0.1 of the sample rate."""
    k = math.tan(math.pi * 0.1)
    sections = []
    for index in range(4):
        damping = 2 * math.sin(math.pi * (2 * index + 1) / 16)
        norm = 1 + damping * k + k * k
        sections.append((
            [k * k / norm * weight for weight in (1, 2, 1)],
            [1, 2 * (k * k - 1) / norm, (1 - damping * k + k * k) / norm],
        ))
    return sections


def daq(graph: Graph, form: str) -> None:
    channels = 64
    sections = butterworth_biquads()
    layout, recursion = form.split("+")
    if recursion == "one_8th_order_iir":
        b, a = [1.0], [1.0]
        for section_b, section_a in sections:
            b, a = list(np.convolve(b, section_b)), list(np.convolve(a, section_a))
        sections = [(b, a)]

    def split(port: Port, splitter: Block, ways: int) -> list[Port]:
        graph.top.connect(port, splitter)
        graph.stages.append(splitter)
        for way in range(ways):
            graph.enlarge(splitter, way)
        return [(splitter, way) for way in range(ways)]

    # One converter ahead of the split saves 63 threads.
    width = 1 if layout == "deinterleave" else channels
    convert = blocks.short_to_float(width, 32768)
    graph.chain(noise(np.int16, I16 * width), convert)
    if layout == "deinterleave":
        ports = split((convert, 0), blocks.deinterleave(F32), channels)
    elif layout == "split_64":
        ports = split((convert, 0), blocks.vector_to_streams(F32, channels), channels)
    else:
        groups = split((convert, 0), blocks.vector_to_streams(8 * F32, 8), 8)
        ports = [port for group in groups
                 for port in split(group, blocks.vector_to_streams(F32, 8), 8)]
    for port in ports:
        stages = [filt.iir_filter_ffd(b, a, False) for b, a in sections]
        graph.top.connect(port, stages[0])
        graph.stream(*stages, filt.fir_filter_fff(8, low_pass(64, 0.05)), inputs_per_output=8)


def resample(graph: Graph, form: str) -> None:
    taps = low_pass(160 * 32, 0.45 / 160, gain=160)
    if form == "rational_resampler":
        resampler = filt.rational_resampler_fff(160, 147, taps)
    else:
        resampler = filt.pfb_arb_resampler_fff(160 / 147, taps, 160)
    graph.stream(blocks.null_source(F32), resampler, inputs_per_output=147 / 160)


def many(graph: Graph, form: str) -> None:
    taps = low_pass(32, 0.2)
    for _ in range(200):
        graph.stream(blocks.null_source(F32), blocks.multiply_const_ff(0.999), fir(form, 1, taps))


BUILDERS: dict[str, Callable[[Graph, str], None]] = {
    build.__name__: build
    for build in (copy10, math8, fir64, fir64r, fir256x5, wbfm, spectrum, daq, resample, many)
}


def start(graph: Graph, scheduling: str) -> None:
    """Start the graph. Block threads inherit the policy of the thread that starts them."""
    if scheduling.endswith("pinned"):
        cores = sorted(os.sched_getaffinity(0))
        for index, stage in enumerate(graph.stages):
            stage.set_processor_affinity([cores[index * len(cores) // len(graph.stages)]])
    if scheduling.startswith("batch"):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    graph.top.start()
    # This thread only reads counters; hundreds of busy threads would make it late.
    with contextlib.suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))


def wait_until_flowing(graph: Graph, patience: float) -> bool:
    """Wait for data at every sink; False if that takes longer than `patience` seconds."""
    deadline = time.perf_counter() + patience
    for sink, _ in graph.sinks:
        while sink.nitems_read(0) == 0:
            if time.perf_counter() > deadline:
                return False
            time.sleep(0.002)
    return True


def status(name: str) -> int:
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=BUILDERS)
    parser.add_argument("seconds", type=float)
    parser.add_argument("form")
    parser.add_argument("buffer_kib", type=int, help="0 keeps GNU Radio's default")
    parser.add_argument("scheduling", choices=("normal", "batch", "batch-pinned"))
    args = parser.parse_args()

    cores = os.sched_getaffinity(0)
    launched = time.perf_counter()
    graph = Graph(args.buffer_kib)
    BUILDERS[args.workload](graph, args.form)
    # Started on two cores, 800 threads can take over ten seconds to all get going.
    start_on_one_core = args.workload == "many"
    if start_on_one_core:
        os.sched_setaffinity(0, [min(cores)])
    start(graph, args.scheduling)
    started = time.perf_counter()
    flowing = time.perf_counter() if wait_until_flowing(graph, max(args.seconds, 3)) else None
    if start_on_one_core:
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), cores)
    time.sleep(args.seconds / 5)

    def snapshot() -> np.ndarray:
        return np.array([graph.samples_done(), time.perf_counter(), time.process_time()])

    before = snapshot()
    time.sleep(args.seconds)
    samples, wall, cpu = snapshot() - before
    print(json.dumps({
        "value": samples / wall / 1e6,
        "wall_s": wall,
        "cpu_s": cpu,
        "rss_mib": status("VmHWM") / 1024,
        "threads": status("Threads"),
        "startup_s": started - launched,
        "all_flowing_s": flowing and flowing - launched,
        "streams_flowing": sum(sink.nitems_read(0) > 0 for sink, _ in graph.sinks),
    }), flush=True)
    os._exit(0)  # Joining hundreds of busy threads takes seconds and measures nothing.


if __name__ == "__main__":
    main()
