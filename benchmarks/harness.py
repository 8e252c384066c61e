"""Times a call of ours beside a peer's, interleaved so that both meet the same machine."""

import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Case:
    name: str
    ours: Callable[[], Any]
    peer_name: str
    peer: Callable[[], Any]
    target: float | None = 2  # the least ratio of the peer's time to ours
    truth: Callable[[], Any] | None = None  # what both should return


@dataclass(frozen=True)
class Row:
    name: str
    peer: str
    ours_ms: float
    peer_ms: float
    ratio: float
    target: float | None
    ours_error: float | None
    peer_error: float | None


Group = Callable[[], Iterator[Case]]
GROUPS: dict[str, Group] = {}


def group(cases: Group) -> Group:
    """Registers a generator of cases under its name."""
    GROUPS[cases.__name__] = cases
    return cases


Table = Callable[[], Iterator[list[object]]]
TABLES: dict[str, Table] = {}


def table(rows: Table) -> Table:
    """Registers a generator of rows, of which the first is the heading."""
    TABLES[rows.__name__] = rows
    return rows


def import_all(folder: str) -> None:
    for module in sorted((Path(__file__).parent / folder).glob("*.py")):
        importlib.import_module(f"{folder}.{module.stem}")


def seconds_per_call(call: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def relative_error(result: Any, truth: Any) -> float:
    """The largest, against a value's own size or a thousandth of the typical size."""
    size = np.abs(np.asarray(truth, float))
    return float(np.max(np.abs(result - truth) / np.maximum(size, 1e-3 * np.median(size))))


def measure(case: Case, seconds: float) -> Row:
    """The median over alternating turns. A turn is one call, or 10 ms of a quick one."""
    sides = case.ours, case.peer
    errors: list[float | None] = [None, None]
    if case.truth:
        truth = case.truth()
        errors = [relative_error(side(), truth) for side in sides]
    warm = [min(seconds_per_call(side, 1) for _ in range(2)) for side in sides]
    calls = [max(1, int(0.01 / once)) for once in warm]
    turns: tuple[list[float], list[float]] = [], []
    deadline = time.perf_counter() + seconds
    while len(turns[0]) < 5 or time.perf_counter() < deadline:
        for side, count, times in zip(sides, calls, turns, strict=True):
            times.append(seconds_per_call(side, count))
    ours, peer = map(statistics.median, turns)
    return Row(case.name, case.peer_name, 1e3 * ours, 1e3 * peer, peer / ours, case.target, *errors)
