from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import cv2
import numpy as np
from harness import Case, group
from inputs import FULL_HD, frames
from numpy.typing import NDArray

import equivar as ev


def mog2(video: list[NDArray]) -> Callable[[], NDArray]:
    model, stream = cv2.createBackgroundSubtractorMOG2(), cycle(video)
    for _ in range(30):
        model.apply(next(stream))
    return lambda: model.apply(next(stream))


def changed(a: NDArray, b: NDArray) -> NDArray:
    return ev.detect_change(a, b, channel_axis=-1 if a.ndim == 3 else None).changed


def objects(video: list[NDArray]) -> Callable[[], NDArray]:
    model = ev.BackgroundModel(channel_axis=-1 if video[0].ndim == 3 else None)
    stream = cycle(video)
    for _ in range(30):
        model.update(next(stream))
    return lambda: model.update(next(stream)).foreground


def with_walker(video: list[NDArray]) -> list[NDArray]:
    """An object of a fiftieth of the frame, in a new place each time."""
    height, width = video[0].shape[:2]
    for i, frame in enumerate(video):
        left = i * width // (len(video) + 1)
        frame[height // 3 : 2 * height // 3, left : left + width // 16] //= 4
    return video


@group
def background_model() -> Iterator[Case]:
    for name, options in (
        ("colour", {"colour": True}),
        ("colour, steady light", {"colour": True, "gain": 1}),
        ("grey", {}),
        ("colour, 640x480", {"colour": True, "shape": (480, 640)}),
    ):
        video = with_walker(frames(16, **options))
        yield Case(f"BackgroundModel, {name}", objects(video), "OpenCV MOG2", mog2(video))


@group
def detect_change() -> Iterator[Case]:
    video = frames(6)
    a, b = video[:2]
    peer = mog2(video)
    yield Case("detect_change, grey", partial(changed, a, b), "OpenCV MOG2", peer)
    y, x = np.mgrid[: FULL_HD[0], : FULL_HD[1]]
    lit = (b * (0.9 + 0.1 * np.sin(x / 400) * np.cos(y / 300))).round().astype(np.uint8)
    yield Case("detect_change, grey, a light field", partial(changed, a, lit), "OpenCV MOG2", peer)
    shaken = cv2.warpAffine(lit, np.float32([[1, 0, 0.3], [0, 1, 0.2]]), FULL_HD[::-1])
    name = "detect_change, grey, a light field and shake"
    yield Case(name, partial(changed, a, shaken), "OpenCV MOG2", peer)
    for name, video in ("colour", frames(6, colour=True)), ("640x480", frames(6, (480, 640))):
        yield Case(
            f"detect_change, {name}", partial(changed, *video[:2]), "OpenCV MOG2", mog2(video)
        )
