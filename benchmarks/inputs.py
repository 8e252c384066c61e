"""What to measure on: scikit-image's sample photographs with noise added, and real data."""

import os
import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray
from skimage import data

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import motions as motions
import nist as nist
import scenes as scenes
from reference import curves as curves

FULL_HD = (1080, 1920)
SIGMA = 3


def frames(
    count: int = 2,
    shape: tuple[int, int] = FULL_HD,
    dtype: DTypeLike = np.uint8,
    colour: bool = False,
    gain: float = 1.05,
) -> list[NDArray]:
    """Every second frame is brighter by `gain`. uint16 frames are 256 times as large."""
    rng = np.random.default_rng(0)
    scene = cv2.resize(data.astronaut(), shape[::-1], interpolation=cv2.INTER_CUBIC)
    scene = 15 + 0.8 * (scene if colour else cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY))
    result = []
    for i in range(count):
        frame = np.clip(scene * gain ** (i % 2) + rng.normal(0, SIGMA, scene.shape), 0, 255)
        frame = frame * unit(dtype)
        result.append((frame if np.dtype(dtype).kind == "f" else frame.round()).astype(dtype))
    return result


def unit(dtype: DTypeLike) -> int:
    return 256 if np.dtype(dtype) == np.uint16 else 1


def data_folder() -> Path:
    if "EQUIVAR_DATA" not in os.environ:
        raise FileNotFoundError("EQUIVAR_DATA is not set")
    return Path(os.environ["EQUIVAR_DATA"])


def grey(frame: NDArray) -> NDArray:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame
