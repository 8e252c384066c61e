"""The kernels refuse input past a limit too, but only after its results were allocated."""

import math

import numpy as np

from . import _equivar
from ._arrays import Array, native


def check_window(window: int, most: int = _equivar.MAX_WINDOW) -> None:
    if isinstance(window, int | np.integer) and window > most:
        raise ValueError(f"window must be odd and at most {most}, not {window}")


def few_channels(image: Array) -> Array:
    """`native`, for change detection and noise."""
    if image.ndim == 3 and image.shape[2] > _equivar.MAX_CHANNELS:
        raise ValueError(
            f"frames may have up to {_equivar.MAX_CHANNELS} channels, not {image.shape[2]}; "
            "is the channel axis right?"
        )
    return native(image)


def motion_frame(image: Array) -> Array:
    """`native`, for flow, warps and points."""
    sides = image.shape[:2]
    if max(sides) > _equivar.MAX_MOTION_SIDE or math.prod(sides) > _equivar.MAX_MOTION_PIXELS:
        raise ValueError(
            f"frames may have up to 2^30 pixels and 2^20 on a side, not the shape {image.shape}"
        )
    return few_channels(image)
