"""Each case against itself: with threads, on more pixels, with missing ones, and under load."""

import multiprocessing
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from harness import GROUPS, Case, seconds_per_call
from variants import SIZES, USUAL, Input

CORES = len(os.sched_getaffinity(0))


def with_threads(group: str, workers: int, given: Input, target: float) -> Iterator[Case]:
    for case in GROUPS[group].cases(given) if workers <= CORES else ():
        ours, serial = (partial(case.ours, workers=n) for n in (workers, 1))
        yield Case(case.name, ours, "one thread", serial, target)


def beside_input(group: str, given: Input, other: Input, target: float) -> Iterator[Case]:
    peers = {case.name: case.ours for case in GROUPS[group].cases(other)}
    for case in GROUPS[group].cases(given):
        yield replace(case, peer_name="itself", peer=peers[case.name], target=target, truth=None)


def on_more_pixels(group: str) -> Iterator[Case]:
    """Ten times the pixels, against ten calls."""
    for case in beside_input(group, Input((1708, 3036)), Input((540, 960)), 10 / 15):
        yield replace(case, peer=partial(seconds_per_call, case.peer, 10))


def keep_busy(workers: int, calls: int) -> None:
    seconds_per_call(partial(forked_call, workers=workers), calls)


def under_load(group: str) -> Iterator[Case]:
    """A process on each core, with a worker for each core, against one worker."""
    global forked_call
    for case in GROUPS[group].cases(USUAL):
        forked_call, calls = case.ours, 1 + int(0.04 / seconds_per_call(case.ours, 1))
        with multiprocessing.get_context("fork").Pool(CORES) as pool:
            ours, serial = (
                partial(pool.starmap, keep_busy, [(n, calls)] * CORES) for n in (CORES, 1)
            )
            yield Case(case.name, ours, "one worker", serial, 0.8)


def with_mask(group: str) -> Iterator[Case]:
    masked = "flat" in GROUPS[group].inputs  # only images have masks
    cases = beside_input(group, Input(missing="mask"), USUAL, 0.5) if masked else ()
    return (case for case in cases if "mask" in getattr(case.ours, "keywords", ["mask"]))


COLUMNS = {
    "2 threads": partial(with_threads, workers=2, given=USUAL, target=1.7),
    "8 threads, 4K": partial(with_threads, workers=8, given=SIZES["4K"], target=6),
    "10x pixels": on_more_pixels,
    "mask": with_mask,
    "NaN": partial(
        beside_input, given=Input(dtype="float32", missing="NaN"), other=Input(dtype="float32"),
        target=0.5,
    ),
    "load": under_load,
}  # fmt: skip


def scale_cases(groups: list[str], only: list[str]) -> Iterator[tuple[str, Case]]:
    for column in only or COLUMNS:
        for group in groups:
            if "4K" in GROUPS[group].inputs:
                yield from ((column, case) for case in COLUMNS[column](group))
