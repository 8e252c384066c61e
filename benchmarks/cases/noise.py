from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from harness import Case, group
from inputs import frames
from numpy.typing import NDArray
from skimage.restoration import estimate_sigma

import equivar as ev


def anscombe(x: NDArray) -> NDArray:
    result = np.add(x, 0.375, dtype=np.float32)
    result *= 4
    return np.sqrt(result, out=result)


def arcsine(x: NDArray) -> NDArray:
    result = np.add(x, 0.375, dtype=np.float32)
    result *= 1 / 255.75
    np.arcsin(np.sqrt(result, out=result), out=result)
    result *= 2 * 255.5**0.5
    return result


def variance_by_level(a: NDArray, b: NDArray) -> NDArray:
    levels, squares = cv2.addWeighted(a, 0.5, b, 0.5, 0).ravel(), cv2.absdiff(a, b).ravel() ** 2.0
    return np.bincount(levels, squares) / np.maximum(np.bincount(levels), 1) / 2


@group
def noise() -> Iterator[Case]:
    a, b = frames(gain=1)
    one, two = partial(ev.estimate_noise, a), partial(ev.estimate_noise, a, b)
    yield Case(
        "estimate_noise, one frame", one, "skimage estimate_sigma", partial(estimate_sigma, a)
    )
    yield Case(
        "estimate_noise, two frames", two, "NumPy bincount", partial(variance_by_level, a, b)
    )
    for x in a, a.astype(np.float32):
        yield Case(f"anscombe, {x.dtype}", partial(ev.anscombe, x), "NumPy", partial(anscombe, x))
    yield Case("arcsine, uint8", partial(ev.arcsine, a, 255), "NumPy", partial(arcsine, a))

    a, b = (np.uint16(256 * np.sqrt(255.0 * x)) for x in (a, b))
    curve = ev.estimate_noise(a, b)
    table, levels = curve.stabilize(np.arange(65536, dtype=np.uint16)), np.linspace(0, 65535, 16)
    yield Case(
        "stabilize by a curve, uint16",
        partial(curve.stabilize, a),
        "a NumPy table",
        partial(table.take, a),
    )
    stable = curve.stabilize(a)
    inverse = partial(np.interp, stable, curve.stabilize(levels), levels)
    yield Case("unstabilize by a curve", partial(curve.unstabilize, stable), "np.interp", inverse)
