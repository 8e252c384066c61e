"""Ours against itself: threads, sizes, masks, and a busy machine."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import Case, group
from inputs import FULL_HD, SIGMA, frames
from numpy.typing import NDArray

import equivar as ev

Call = Callable[..., object]
CORES = len(os.sched_getaffinity(0))


def calls(
    shape: tuple[int, int] = FULL_HD, dtype: str = "uint8", holes: bool = False
) -> dict[str, Call]:
    a, b = frames(shape=shape, dtype=dtype)
    colour = frames(1, shape, dtype, colour=True)[0]
    gaussian, statistic = (
        ev.Gaussian.fit(colour),
        ev.patch_test(a, b, sigma=SIGMA, light_sigma=0.1).statistic.copy(),
    )
    if holes:
        missing = np.random.default_rng(0).random(shape) < 0.01
        a[missing] = colour[missing] = statistic[missing] = np.nan
    return {
        "patch_test": partial(ev.patch_test, a, b, sigma=SIGMA, light_sigma=0.1),
        "window_sum": partial(ev.window_sum, a, 7),
        "squared_mahalanobis": partial(gaussian.squared_mahalanobis, colour),
        "p_value": partial(ev.p_value, statistic, 49),
        "detect_change": partial(ev.detect_change, a, b),
        "histogram": partial(ev.histogram, a, 256, (0, 256)),
        "local_entropy": partial(ev.local_entropy, a, 9),
        "flow_sums": partial(ev.flow_sums, a, b),
        "optical_flow": partial(ev.optical_flow, a, np.roll(b, (2, 5), (0, 1))),
        "track_points": partial(ev.track_points, a, b, ev.select_points(a, a.size // 1000)),
    }


@group
def threads() -> Iterator[Case]:
    for workers, shape, target in (2, FULL_HD, 1.7), (8, (2160, 3840), 6):
        for name, call in calls(shape).items() if workers <= CORES else ():
            ours, serial = partial(call, workers=workers), partial(call, workers=1)
            yield Case(f"{name}, {workers} threads", ours, "one thread", serial, target)


@group
def sizes() -> Iterator[Case]:
    small, large = calls((540, 960)), calls((1708, 3036))
    for name in small:
        yield Case(f"{name}, ten times the pixels", large[name], "960x540", small[name], 1 / 15)


@group
def missing_pixels() -> Iterator[Case]:
    mask: NDArray = np.random.default_rng(0).random(FULL_HD) < 0.9
    for name, call in calls().items():
        if name != "p_value":
            yield Case(f"{name}, a mask", partial(call, mask=mask), "none", call, 0.5)
    whole, holed = calls(dtype="float32"), calls(dtype="float32", holes=True)
    for name in whole:
        yield Case(f"{name}, 1% NaN", holed[name], "none", whole[name], 0.5)


def prepare_process() -> None:
    global process_calls
    process_calls = calls()


def keep_busy(name: str, workers: int | None) -> None:
    for _ in range(30):
        process_calls[name](workers=workers)


@group
def load() -> Iterator[Case]:
    """Each core has a process that makes 30 calls."""
    with multiprocessing.get_context("spawn").Pool(CORES, prepare_process) as pool:
        for name in calls((64, 64)):
            ours, serial = (
                partial(pool.starmap, keep_busy, [(name, n)] * CORES) for n in (None, 1)
            )
            yield Case(f"{name}, every core busy", ours, "workers=1", serial, 0.8)
