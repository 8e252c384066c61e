"""From `bins=` and `range=` to edges, and from arrays of any shape to grids of samples."""

import math
from collections.abc import Sequence, Sized
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _equivar
from ._arrays import (
    FLOAT64,
    Array,
    Image,
    frozen,
    native,
    pixel_mask,
    real_array,
    runs_down,
    same_grids,
)

Bins: TypeAlias = int | ArrayLike | Sequence[int | ArrayLike]
Range: TypeAlias = ArrayLike | Sequence[ArrayLike | None] | None
Style: TypeAlias = Literal["histogram", "joint", "robust"]  # NumPy's two, or the entropies'


class Samples:
    """Arrays of one shape as grids with their channels last. In a batch, each row is an image."""

    def __init__(
        self,
        named: dict[str, ArrayLike],
        mask: ArrayLike | None,
        weights: ArrayLike | None = None,
        channel_axis: int | None = None,
        batch: bool = False,
    ) -> None:
        arrays: list[Array] = []
        shown, self.dtypes = mask, []
        for name, value in named.items():
            array, hidden = real_array(name, value)
            self.dtypes.append(array.dtype)
            array = _channels_last(name, native(array), channel_axis)
            if arrays and array.shape != arrays[0].shape:
                raise ValueError(f"{' and '.join(named)} must have one shape")
            if shown is not None or hidden is not None:
                hidden = None if hidden is None else _channels_last(name, hidden, channel_axis)
                shown = pixel_mask(shown, hidden, array.shape[:-1])
            arrays.append(array)
        shape = arrays[0].shape[:-1]
        if weights is not None:
            arrays.append(native(real_array("weights", np.ma.filled(weights, 0))[0]))
            if arrays[-1].shape != shape:
                raise ValueError(f"weights must have the shape {shape}, not {arrays[-1].shape}")
        if shown is not None:
            arrays.append(np.asarray(shown))
        if not batch:
            if runs_down(arrays[0][..., 0]):
                arrays = [array.swapaxes(0, 1) for array in arrays]
            grids = same_grids(*arrays, leading=len(shape))
        elif shape:
            rows = shape[0], math.prod(shape[1:])
            grids = [array.reshape(rows + array.shape[len(shape) :]) for array in arrays]
        else:
            raise ValueError("a batch needs a first axis of images")
        measured = None if shown is None else grids.pop()
        self.weights = None if weights is None else (grids.pop(), None)
        self.images: list[Image] = [(grid, measured) for grid in grids]


def _channels_last(name: str, array: Array, channel_axis: int | None) -> Array:
    if channel_axis is None:
        return array[..., None]
    if channel_axis not in range(-array.ndim, array.ndim) or array.shape[channel_axis] == 0:
        raise ValueError(f"{name} of shape {array.shape} has no channel_axis {channel_axis!r}")
    return np.moveaxis(array, channel_axis, -1)


def channels_of(image: Image) -> list[Image]:
    values, measured = image
    return [(values[..., c], measured) for c in range(values.shape[-1])]


def edges_of(
    image: Image, dtype: np.dtype[Any], bins: Any, range: Any, style: Style, workers: int | None
) -> Array:
    if not isinstance(bins, int | np.integer) or isinstance(bins, bool):
        edges = np.array(bins)
        if edges.ndim != 1 or edges.dtype.kind not in "uif":
            raise TypeError(f"bins must be a whole number or a list of edges, not {bins!r}")
        if edges.size < 2 or not np.all(edges[:-1] <= edges[1:]):
            raise ValueError("bins must be at least two edges, in ascending order")
        return frozen(edges)
    if not 1 <= bins <= _equivar.MAX_BINS:
        raise ValueError(f"bins must be from 1 to 2^26, not {bins}")
    if range is not None:
        if np.shape(range) != (2,) or not -math.inf < range[0] <= range[1] < math.inf:
            raise ValueError(f"range must be finite (low, high), not {range!r}")
        low, high = range
    elif dtype == np.uint8:
        low, high = 0, 256
    else:
        low, high = _equivar.value_range(image, style == "robust", workers)
        if math.isnan(low):
            low, high = 0, 1
        elif style != "robust" and dtype.kind == "f":
            low, high = dtype.type(low), dtype.type(high)
    even = _even_edges if bins <= 4096 else _even_edges.__wrapped__
    return even(bins, low, high, dtype, style)


@lru_cache(16, typed=True)
def _even_edges(bins: int, low: Any, high: Any, dtype: np.dtype[Any], style: Style) -> Array:
    if style == "histogram":
        typed = np.empty(0, np.uint8 if dtype.kind == "b" else dtype)
        return frozen(np.histogram_bin_edges(typed, bins, (low, high)))
    if low == high:
        margin = 0.5 if style == "joint" else abs(low) / 2 or 0.5
        low, high = low - margin, high + margin
    return frozen(np.linspace(low, high, bins + 1))


def joint_edges(
    axes: list[Image],
    dtypes: list[np.dtype[Any]],
    bins: Any,
    range: Any,
    style: Style,
    workers: int | None,
) -> list[Array]:
    """`bins` and `range` may each be one for all axes, or one for each."""
    if len(axes) > _equivar.MAX_AXES:
        raise ValueError(f"a histogram may have up to {_equivar.MAX_AXES} axes, not {len(axes)}")
    if not isinstance(bins, Sized) or len(bins) != len(axes):
        bins = [bins] * len(axes)
    if not np.iterable(range) or all(np.isscalar(end) for end in range):
        range = [range] * len(axes)
    if len(range) != len(axes):
        raise ValueError(f"range must be (low, high), or that for each of {len(axes)} axes")
    counts = (int(n) if isinstance(n, int | np.integer) else np.size(n) - 1 for n in bins)
    if math.prod(counts) > _equivar.MAX_BINS:
        raise ValueError("bins must number at most 2^26, over all axes")
    each = zip(axes, dtypes, bins, range, strict=True)
    return [edges_of(*arguments, style, workers) for arguments in each]


def compiled_bins(edges: Sequence[Array]) -> _equivar.Bins:
    return _equivar.Bins([np.ascontiguousarray(axis, FLOAT64) for axis in edges])
