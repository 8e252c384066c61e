"""Pairs with a known flow, in grey: the real ones in EQUIVAR_DATA, and rendered ones."""

from functools import cache

import cv2
import numpy as np
from inputs import data_folder, grey, motions
from numpy.typing import NDArray
from skimage import data as photographs

Pair = tuple[NDArray, NDArray, NDArray]


def surfaces(zoom: float = 1) -> list[NDArray]:
    names = "astronaut", "coffee", "chelsea", "camera", "gravel", "rocket", "coins"
    images = [grey(getattr(photographs, name)()).astype(float) for name in names]
    return [cv2.resize(x, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC) for x in images]


@cache
def rendered_pairs() -> dict[str, Pair]:
    """The weights of the covariance were not fitted to these."""
    rng, images = np.random.default_rng(2027), surfaces()
    settings = (2, 1), (4, 8), (8, 2), (12, 4), (20, 1), (30, 3)
    return {
        f"motion {motion}, noise {sigma}": motions.layered_pair(
            rng, (480, 640), motion, sigma, 4, images[k:] + images[:k]
        )
        for k, (motion, sigma) in enumerate(settings)
    }


@cache
def real_pairs() -> dict[str, Pair]:
    return {name: motions.read_pair(data_folder(), name) for name in motions.REAL_PAIRS}
