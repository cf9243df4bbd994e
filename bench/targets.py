"""The workloads, and the target of each figure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

from sides import Result, Weir


@dataclass
class Figure:
    """One row of the table. A target is either `times` as good as the peer, or a `bound`."""

    label: str
    field: str  # of Weir's result
    peer_field: str | None = None
    lower_is_better: bool = False
    times: float | None = None
    bound: float | None = None
    combine: Callable[[list[float]], float] = median  # the rounds


@dataclass
class Workload:
    weir: Callable[[Weir], Result]
    figures: list[Figure]
    peers: tuple[str, ...] = ()  # workloads of peers/run; of several latencies, the lowest counts
    has_workers: bool = True


lower = partial(Figure, lower_is_better=True)
P99 = partial(lower, "p99, us", "p99_us", "p99_us")

THROUGHPUT_TIMES = {
    "math8": 3, "fir64": 2.5, "fir64r": 4, "fir256x5": 2, "wbfm": 5, "spectrum": 2, "daq": 20,
    "resample": 20, "many": 5,
}
FILES_TIMES = 2  # or as fast as a copy


def scaling_bound(workers: int) -> float:
    """Speed-up of one heavy stream: 0.9 N on two workers, falling to 0.8 N on sixteen."""
    return workers * max(0.8, 0.9 - (workers - 2) * 0.1 / 14)


WORKLOADS = {
    **{
        name: Workload(partial(Weir.throughput, workload=name),
                       [Figure("MS/s", "value", "value", times=times)], (name,))
        for name, times in THROUGHPUT_TIMES.items()
    },
    "many-start": Workload(Weir.many, [
        lower("memory, MiB", "rss_mib", "untuned_rss_mib", times=4),
        lower("until all flow, s", "all_flowing_s", "all_flowing_s", times=10),
        lower("memory, 10,000 / 1,000 streams", "rss_mib_growth", bound=12),
        lower("start, 10,000 / 1,000 streams", "all_flowing_s_growth", bound=12),
    ], ("many",)),
    "latency-loaded": Workload(lambda weir: weir.latency(4, "asleep"), [
        P99(times=2),
        Figure("bulk, MS/s", "bulk_msps", "bulk_msps", times=2),
    ], ("latency-loaded", "latency-loaded-starpu")),
    "latency": Workload(lambda weir: weir.latency(0, "asleep"), [
        P99(times=1),
        lower("cores used", "cores", bound=0.1),
    ], ("latency",)),
    "latency-spin": Workload(lambda weir: weir.latency(0, "spin"), [P99(times=2)],
                             ("latency-starpu",)),
    "latency-host": Workload(lambda weir: weir.latency(0, "host"), [P99(times=10)],
                             ("latency-starpu",), has_workers=False),
    "swap": Workload(Weir.swap, [
        *(lower(f"{what}, {stream} stream", f"{stream}_{what}", f"{stream}_{what}", bound=0,
                combine=max) for stream in ("swapped", "untouched") for what in ("lost", "breaks")),
        lower("stall, us", "stall_p50_us", "stall_p50_us"),
        lower("stall / between swaps", "stall_ratio", bound=1.25),
    ], ("swap",)),
    "edits": Workload(lambda weir: weir.driver("edits", 1000), [
        Figure("per second", "value", bound=1000),
        lower("parameter p99, us", "set_p99_us", bound=1000),
        lower("filter p99, us", "swap_p99_us", bound=1000),
        lower("items lost", "lost", bound=0, combine=max),
    ]),
    "tasks": Workload(Weir.tasks, [
        Figure("per second", "value", "value", times=5),
        Figure("efficiency at 1 us", "efficiency_1us", "efficiency_1us", bound=0.8),
        Figure("efficiency at 10 us", "efficiency_10us", "efficiency_10us", bound=0.95),
    ], ("tasks",), has_workers=False),
    **{
        name: Workload(partial(Weir.driver, name=driver), [
            lower(f"{pool}: {what} of {count:,}, ns", f"{pool}_{what}_{count}_ns")
            for pool in ("workers", "host") for what in ("push", "trip") for count in (1, 64, 65536)
        ], has_workers=False)
        for name, driver in {"push": "push", "push-c++": "push_cxx"}.items()
    },
    "ring": Workload(Weir.ring, [Figure("million items/s", "value", "value", times=2)], ("ring",),
                     has_workers=False),
}
