"""Measures a workload's sides in turn, and makes the rows of the table from their medians."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import files
import reference
import sides
import targets
from sides import Result, Unmeasured


@dataclass
class Plan:
    build: Path
    rounds: int
    seconds: float
    with_peers: bool


class Row(NamedTuple):
    workload: str
    figure: str
    peer: str = ""
    weir: str = ""
    ratio: str = ""
    single: str = ""  # with one worker
    single_ratio: str = ""
    target: str = ""
    verdict: str = ""


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def combined(figure: targets.Figure, results: list[Result], field: str | None) -> float | None:
    """None if there is no such figure, as for a peer whose streams never all flowed."""
    values = [result[field] for result in results if field and result[field] is not None]
    return figure.combine(values) if values else None


def advantage(figure: targets.Figure, ours: float | None, theirs: float | None) -> float | None:
    """Above 1 where Weir is the better."""
    if not ours or not theirs:
        return None
    return theirs / ours if figure.lower_is_better else ours / theirs


def row_of(name: str, figure: targets.Figure, peer: list[Result], weir: list[Result],
           single: list[Result]) -> Row:
    theirs = combined(figure, peer, figure.peer_field)
    ours, alone = combined(figure, weir, figure.field), combined(figure, single, figure.field)
    ratio = advantage(figure, ours, theirs)
    target = outcome = ""
    if figure.times is not None:
        target = f"{figure.times:g} x"
        outcome = "" if ratio is None else verdict(ratio >= figure.times)
    elif figure.bound is not None and ours is not None:
        target = f"{'<=' if figure.lower_is_better else '>='} {number(figure.bound)}"
        outcome = verdict(ours <= figure.bound if figure.lower_is_better else ours >= figure.bound)
    return Row(name, figure.label, number(theirs), number(ours), number(ratio), number(alone),
               number(advantage(figure, alone, theirs)), target, outcome)


def scaling_row(name: str, weir: list[Result], single: list[Result]) -> Row:
    workers = weir[0]["workers"]
    speed_up = median(run["value"] for run in weir) / median(run["value"] for run in single)
    figure = targets.Figure(f"speed-up on {workers} workers", "value",
                            bound=targets.scaling_bound(workers))
    return row_of(name, figure, [], [{"value": speed_up}], [])


def file_rows(plan: Plan) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        directory = Path(name)
        for conversion in files.conversions(directory, int(min(plan.seconds, 2) * (1 << 24))):
            ours, theirs, copy = files.measure(conversion, str(plan.build / "weir"), directory,
                                               plan.rounds)
            yield Row("files", f"{conversion.name}, ms", number(theirs * 1e3), number(ours * 1e3),
                      number(theirs / ours),
                      target=f"{targets.FILES_TIMES} x or {number(copy * 1e3)}",
                      verdict=verdict(ours <= max(theirs / targets.FILES_TIMES, copy)))


def rows_of(name: str, plan: Plan) -> Iterator[Row]:
    if name == "files":
        yield from file_rows(plan)
        return
    if name in reference.DEFINITIONS and not reference.agrees(plan.build / "weir", name):
        raise Unmeasured("the output differs from SciPy's")
    workload = targets.WORKLOADS[name]
    weir, single = [], []
    peers: dict[str, list[Result]] = {peer: [] for peer in workload.peers if plan.with_peers}
    for _ in range(plan.rounds):
        weir.append(workload.weir(sides.Weir(plan.build, plan.seconds, None)))
        for peer, results in peers.items():
            results.append(sides.peer(peer, plan.seconds))
        if workload.has_workers:
            single.append(workload.weir(sides.Weir(plan.build, plan.seconds, 1)))
    best: list[Result] = []
    if peers:
        best = min(peers.values(), key=lambda results: median(run["value"] for run in results))
    for figure in workload.figures:
        yield row_of(name, figure, best, weir, single)
    if name == "fir256x5" and weir[0]["workers"] > 1:
        yield scaling_row(name, weir, single)
