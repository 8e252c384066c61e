"""Change between two frames, at a false-alarm rate that the caller sets."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _equivar
from ._arrays import Array, as_pair, frozen, map_dtype
from ._limits import check_window, few_channels
from .hypotheses import log_bayes_ratio
from .noise import NoiseModel, compiled_noise

Maps = tuple[Array, Array, Array]  # those of eqv_change


@dataclass(frozen=True)
class Region:
    """One connected object of `Change.foreground`."""

    box: tuple[int, int, int, int]
    """(x, y, width, height)"""
    area: int
    center: tuple[float, float]
    log_p_value: float
    """Of its most significant window."""

    @property
    def p_value(self) -> float:
        return math.exp(self.log_p_value)


class Calibration:
    """The lighting, shake, noise and null laws that `detect_change` fitted to a pair.

    Pass it back as `calibration=` for later pairs from the same camera, or with `origin=` for
    tiles of the same pair. It pickles.
    """

    def __init__(self, calibrated: _equivar.Calibrated) -> None:
        self._calibrated = calibrated

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return self._calibrated.describe()

    def _by_channel(self, name: str) -> Any:
        values = self._summary[name][: self._summary["channels"]]
        return values[0] if len(values) == 1 else np.array(values)

    @property
    def shape(self) -> tuple[int, int]:
        return self._summary["height"], self._summary["width"]

    @property
    def window(self) -> int:
        return int(self._summary["window"])

    @property
    def gain(self) -> Any:
        """b over a, at the median level; one for each channel of a colour pair."""
        return self._by_channel("gain")

    @property
    def sigma(self) -> Any:
        """The noise of one frame, at the median level."""
        return self._by_channel("sigma")

    @property
    def shift(self) -> tuple[float, float]:
        """The shake (dx, dy) that was taken out, in pixels."""
        return self._summary["shift_x"], self._summary["shift_y"]

    @property
    def has_light_field(self) -> bool:
        """Whether the light changed differently in different places."""
        return bool(self._summary["has_light_field"])

    @property
    def shares_structure(self) -> bool:
        """False for unrelated frames, which are judged by the noise that each shows alone."""
        return bool(self._summary["shares_structure"])

    def stretched(self, shape: tuple[int, int]) -> Self:
        """For tiles of a frame of this shape, of which the calibrated pair was an even sample."""
        copy = self.from_bytes(self.to_bytes())
        copy._calibrated.stretch(*shape)
        return copy

    def to_bytes(self) -> bytes:
        return self._calibrated.save()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(_equivar.Calibrated.load(bytes(stored)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        with np.printoptions(precision=3):
            gain, sigma = np.asarray(self.gain), np.asarray(self.sigma)
            return f"<Calibration: gain {np.array2string(gain)}, sigma {np.array2string(sigma)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """What changed, pixel by pixel. Its arrays are read-only, and its own."""

    _maps: Maps
    _dtype: np.dtype[Any]
    _settings: tuple[int, int]  # the rest of eqv_change
    calibration: Calibration | None
    """None for the results of a `BackgroundModel`."""

    @property
    def window(self) -> int:
        return self._settings[0]

    @property
    def changed(self) -> Array:
        """The calibrated test: True where the window around a pixel has p below the rate."""
        return self._maps[1]

    @cached_property
    def statistic(self) -> Array:
        """-2 ln p, which is χ² with two degrees of freedom where nothing changed."""
        return frozen(self._maps[0].astype(self._dtype, copy=False))

    @cached_property
    def log_p_value(self) -> Array:
        return frozen(-0.5 * self.statistic)

    @cached_property
    def p_value(self) -> Array:
        with np.errstate(under="ignore"):
            return frozen(np.exp(self.log_p_value))

    @cached_property
    def valid(self) -> Array:
        """False where a window held only missing or clipped pixels. The p-value is 1 there."""
        return frozen(self._maps[0] > 0)

    @property
    def foreground(self) -> Array:
        """The changed objects: specks dropped, holes filled, and rims trimmed to the outlines."""
        return self._objects[0]

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        """The objects of `foreground`, largest first."""
        return tuple(
            Region(
                (r["x"], r["y"], r["width"], r["height"]),
                r["area"],
                (r["centre_x"], r["centre_y"]),
                r["log_p_value"],
            )
            for r in self._objects[1]
        )

    @cached_property
    def _objects(self) -> tuple[Array, list[dict[str, Any]]]:
        foreground = np.empty(self.changed.shape, bool)
        regions = _equivar.foreground(self._maps, self._settings, foreground)
        return frozen(foreground), regions

    def posterior(self, prior: ArrayLike, *, variance_ratio: float = 100) -> Array:
        """The probability of change, given its `prior` probability: a number or a map.

        Under change, `statistic` is taken to be stretched by `variance_ratio`, ρ. The odds of no
        change are then ρ exp(-statistic (1 - 1/ρ)/2) (1 - prior)/prior.
        """
        priors = np.asarray(prior, float)
        if not np.all((priors >= 0) & (priors <= 1)):
            raise ValueError("prior must be a probability, from 0 to 1")
        log_ratio = log_bayes_ratio(self.statistic, 2, variance_ratio)
        with np.errstate(divide="ignore", over="ignore", under="ignore"):
            log_odds = (np.log1p(-priors) - np.log(priors)).astype(self._dtype)
            return np.asarray(1 / (1 + np.exp(log_odds + log_ratio * self.valid)))

    def __repr__(self) -> str:
        height, width = self.changed.shape
        share = np.count_nonzero(self.changed) / self.changed.size
        return f"<Change of {height} x {width} pixels: {share:.3%} changed>"


def detect_change(
    a: ArrayLike,
    b: ArrayLike,
    *,
    false_alarm_rate: float = 1e-3,
    per_frame: bool = False,
    window: int = 7,
    noise: NoiseModel | float | None = None,
    calibration: Calibration | None = None,
    origin: tuple[int, int] | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    workers: int | None = None,
) -> Change:
    """Find what changed between two frames of a fixed camera.

    The noise, a change of lighting and sub-pixel shake are estimated from the pair and allowed
    for. `false_alarm_rate` is the share of unchanged pixels that `.changed` flags or, with
    `per_frame`, the most that an unchanged frame risks any alarm at all.

    `noise` gives the noise instead, as a model or a standard deviation. `calibration` keeps the
    window, noise and null laws of an earlier result and fits only the lighting and shake; with
    `origin=(x, y)` nothing is fitted, and the frames are that tile of the calibrated pair.

    >>> rng = np.random.default_rng(0)
    >>> a, b = rng.normal(100, 2, (2, 120, 160))
    >>> b[40:60, 70:100] += 30
    >>> detect_change(a, b).regions[0].box
    (70, 40, 30, 20)
    """
    check_window(window, _equivar.MAX_CHANGE_WINDOW)
    first, second = as_pair(a, b, channel_axis, mask, few_channels)
    if calibration is not None and not isinstance(calibration, Calibration):
        raise TypeError("calibration must be the .calibration of an earlier result")
    maps = new_maps("a", first[0])
    fitted, settings = _equivar.detect_change(
        first, second, false_alarm_rate, per_frame, window, compiled_noise(noise, first[0]),
        calibration._calibrated if calibration else None, origin, maps, workers,
    )  # fmt: skip
    return make_change(maps, map_dtype(first[0], second[0]), settings, Calibration(fitted))


def new_maps(name: str, frame: Array) -> Maps:
    if frame.ndim < 2:
        raise ValueError(f"{name} must be an image, not of shape {frame.shape}")
    shape = frame.shape[:2]
    return np.empty(shape, np.float32), np.empty(shape, bool), np.empty(shape, np.uint8)


def make_change(
    maps: Maps, dtype: np.dtype[Any], settings: tuple[int, int], calibration: Calibration | None
) -> Change:
    return Change((frozen(maps[0]), frozen(maps[1]), maps[2]), dtype, settings, calibration)
