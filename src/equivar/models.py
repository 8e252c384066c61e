"""Maximum likelihood for data ~ N(μ(θ), C)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _equivar
from ._arrays import Array, frozen
from ._checks import as_parameters
from ._derivatives import Function, Inverse, invert, jacobian
from ._least_squares import SEARCHES, Search
from ._sources import Source, State
from .estimates import Fit, Loss
from .gaussian import Gaussian
from .likelihood import climb

Mean: TypeAlias = Callable[[Array], ArrayLike]


@dataclass(frozen=True, eq=False, repr=False)
class ModelFit(Fit):
    """With several sources, `sigma` and `residuals` are tuples. `sigma` is None for known noise."""

    log_likelihood: float
    residuals: Any
    """Whitened, in the data's shape, for `check_residuals`."""
    _dof_of_noise: float

    def _noise_dof(self) -> Any:
        return self._dof_of_noise


@dataclass(frozen=True, eq=False)
class Likelihood:
    log_likelihood: float
    score: Array
    information: Array
    """Fisher's, as expected."""


class _Linear(NamedTuple):
    """The model about one point."""

    states: list[State]
    designs: list[Array]
    inverse: Inverse
    step: Array
    gain: float
    """The step's squared length, in deviations."""


class _Model:
    def __init__(
        self, mean: Any, data: Any, covariance: Any, prior: Gaussian | None, loss: str, point: Array
    ):
        _equivar.choice("loss", loss, ("normal", "long_tailed"))
        self.several = isinstance(mean, list | tuple)
        if not self.several:
            mean, data, covariance = [mean], [data], [covariance]
        elif not isinstance(covariance, list | tuple):
            covariance = [covariance] * len(mean)
        if not 0 < len(mean) == len(data) == len(covariance):
            raise ValueError("mean, data and covariance must each have one entry for each source")
        given = zip(mean, data, covariance, strict=True)
        self.sources = [Source(*each, loss == "long_tailed") for each in given]
        self.count = len(self.sources)
        if prior is not None:
            if not isinstance(prior, Gaussian) or prior.dimension != point.size:
                raise ValueError(f"prior must be a Gaussian of {point.size} dimensions")
            self.sources.append(Source(lambda each: each, prior.mean, prior.covariance, False))
        if not np.isfinite(self.heights(point)).all():
            raise ValueError(f"mean must be finite, and covariance positive definite, at {point}")
        self.precision = max(source.precision for source in self.sources)

    def heights(self, point: Array) -> Array:
        return np.array([source.state(point).log_likelihood for source in self.sources])

    def linearise(self, point: Array) -> _Linear:
        states = [source.state(point) for source in self.sources]
        rows = [
            source.rows(point, state) for source, state in zip(self.sources, states, strict=True)
        ]
        designs = [np.nan_to_num(design, posinf=0, neginf=0) for design, _ in rows]
        padding = np.zeros((point.size, point.size))
        design, target = (
            np.vstack([*designs, padding]),
            np.concatenate([r for _, r in rows] + [padding[0]]),
        )
        scales = np.linalg.norm(design, axis=0)
        scales[scales == 0] = 1
        left, singular, right = np.linalg.svd(design / scales, full_matrices=False)
        inverse = invert(singular**2, right.T, scales, max(1e-18, (1e3 * self.precision) ** 2))
        along = (target @ left)[: inverse.rank]
        step = along / singular[: inverse.rank] @ right[: inverse.rank] / scales
        return _Linear(states, designs, inverse, step, float(along @ along))

    def approach(self, point: Array, search: Search) -> Array:
        """Least squares, on residuals with the noise and the weights held."""
        for _ in range(8):
            found = search(*self._held_at(point), point, self.precision)
            rise = np.sum(self.heights(found) - self.heights(point))
            point = found if rise > 0 else point
            if not rise > 1 or self.is_plain:
                break
        return point

    def _held_at(self, point: Array) -> tuple[Function, Function]:
        """The weighted residuals, and their Jacobian."""
        held = [(source, source.state(point)) for source in self.sources]
        roots = np.concatenate([state.weights for _, state in held]) ** 0.5
        wanted = roots * np.concatenate([state.whiten(source.data) for source, state in held])

        def predicted(near: Array) -> Array:
            return np.asarray(roots * np.concatenate([s.whiten(x.mean(near)) for x, s in held]))

        return lambda p: predicted(p) - wanted, lambda p: np.nan_to_num(
            jacobian(predicted, p, self.precision)
        )

    @property
    def is_plain(self) -> bool:
        """Whether the residuals' weights are the same at every point, but for a common factor."""
        fixed = len(self.sources) == 1 or all(source.has_noise for source in self.sources)
        return fixed and not any(source.varies or source.long_tailed for source in self.sources)

    def settle(self, point: Array) -> tuple[Array, _Linear, bool]:
        """Scoring on the whole likelihood, until its steps stop shrinking."""
        linear = self.linearise(point)
        held = zip(self.sources, linear.states, strict=True)
        size = sum(np.sum(state.whiten(source.data) ** 2) for source, state in held) ** 0.5
        unseen = min(1e-8 + 10 * self.precision * size, 1e-2)  # a gain that the heights cannot show
        for _ in range(300):
            if linear.gain < 1e-15:
                break
            moved = (
                point + linear.step
                if linear.gain < unseen
                else climb(self.heights, point, linear.step)
            )
            if moved is None:
                break
            ahead = self.linearise(moved)
            if linear.gain < unseen and not ahead.gain < linear.gain:
                break
            point, linear = moved, ahead
        rounding = sum(
            np.sum(state.whiten(1e-14 * source.data) ** 2)
            for source, state in zip(self.sources, linear.states, strict=True)
        )
        return point, linear, bool(linear.gain < unseen + rounding)


def fit_model(
    mean: Mean | Sequence[Mean],
    data: Any,
    start: ArrayLike,
    *,
    covariance: Any = None,
    prior: Gaussian | None = None,
    loss: Loss = "normal",
) -> ModelFit:
    """The parameters θ for which `data` is likeliest, given that it is normal about `mean(θ)`.

    `covariance` is a variance, one for each value, a full matrix, or a function of θ that gives one
    of those. Without it, one variance is estimated. For independent sources, pass a list for each
    of the three. NaN in the data is left out. The "long_tailed" `loss` allows for outliers.

    >>> x = np.arange(5)
    >>> fit_model(lambda p: p[0] + p[1] * x, [1.1, 2.9, 5.1, 6.9, 9.1], [0, 1], covariance=0.01)
    <ModelFit: 1.02 ± 0.077, 2 ± 0.032>
    """
    first = as_parameters("start", start)
    with np.errstate(all="ignore"):
        model = _Model(mean, data, covariance, prior, loss, first)
        at_start, tries = cache(lambda: model.linearise(first)), []
        if len(model.sources) > 1:
            _check_noise_is_estimable(model, at_start())
        for search in SEARCHES:
            point, linear, settled = model.settle(model.approach(first, search))
            rank = linear.inverse.rank
            # A parameter that mattered at the start, and does not now, has run off.
            converged = settled and (rank == point.size or rank >= max(at_start().inverse.rank, 1))
            height = round(sum(state.log_likelihood for state in linear.states), 6)
            tries.append((height, converged, point, linear))
            if converged:
                break
        return _conclude(model, *max(tries, key=lambda each: each[:2])[1:])


def _check_noise_is_estimable(model: _Model, linear: _Linear) -> None:
    """A source that the parameters can fit exactly would get no noise, and overrule the others."""
    for k, (source, design) in enumerate(zip(model.sources, linear.designs, strict=True)):
        if not source.has_noise:
            scaled = design / np.linalg.norm(design, axis=0).clip(1e-300)
            if source.data.size <= np.linalg.matrix_rank(scaled, 1e-8):
                raise ValueError(
                    f"source {k} has too few values to tell its noise; give covariance"
                )


def _conclude(model: _Model, converged: bool, point: Array, linear: _Linear) -> ModelFit:
    """Takes the bias off estimated variances, each by its source's share of the parameters."""
    pseudo, meat = linear.inverse.pseudo, np.zeros((point.size, point.size))
    sigmas, residuals, chi2s, noise_dofs = [], [], [], [np.inf]
    dofs: list[float] = []
    for source, state, design in zip(model.sources, linear.states, linear.designs, strict=True):
        count, information = source.data.size, design.T @ design
        dof = max(count - float(np.sum((design[:count] @ pseudo) * design[:count])), 0)
        dof = round(dof) if abs(dof - round(dof)) < 0.01 else dof
        bias = 1.0 if source.has_noise else count / dof if dof else np.inf
        meat += information * (_sandwich(state, dof) if source.long_tailed and dof else bias)
        whitened = np.full(source.kept.size, np.nan)
        whitened[source.kept] = state.residuals / bias**0.5
        residuals.append(frozen(whitened.reshape(source.shape)))
        sigmas.append(None if source.has_noise else float(state.root[0] * bias**0.5))
        (dofs if source.has_noise else noise_dofs).append(dof)
        chi2s += [state.residuals @ state.residuals] if source.has_noise else []

    covariance = linear.inverse.covariance
    if len(model.sources) == 1:  # a product would lose digits
        covariance = np.where(covariance, covariance * (np.trace(meat) / np.trace(information)), 0)
    elif not (model.is_plain and np.isinf(min(noise_dofs))):
        covariance = np.where(
            np.isfinite(covariance) & (covariance != 0), pseudo @ meat @ pseudo, covariance
        )
    covariance[np.isnan(covariance)] = np.inf
    chi2, dof = (float(sum(chi2s)), round(sum(dofs), 6)) if chi2s else (np.nan, sum(noise_dofs[1:]))
    height = sum(state.log_likelihood for state in linear.states[: model.count])
    sigma, each = (tuple(x[: model.count]) if model.several else x[0] for x in (sigmas, residuals))
    return ModelFit(
        frozen(point),
        frozen(covariance),
        converged,
        sigma,
        chi2,
        dof,
        height,
        each,
        min(noise_dofs),
    )


def _sandwich(state: State, dof: float) -> float:
    """Huber's factor on the weighted information, which holds for any law of the noise."""
    weights, pulls = state.weights, state.weights * state.residuals
    slopes = weights - 2 / 3 * pulls**2
    return float(pulls @ pulls * weights.sum() / slopes.sum() ** 2 * (weights.size / dof) ** 3)


def model_likelihood(
    mean: Mean | Sequence[Mean], data: Any, parameters: ArrayLike, *, covariance: Any = None
) -> Likelihood:
    """ln L, its gradient and its Fisher information, for the model of `fit_model` at one θ."""
    point = as_parameters("parameters", parameters)
    with np.errstate(all="ignore"):
        model = _Model(mean, data, covariance, None, "normal", point)
        rows = [source.rows(point, source.state(point)) for source in model.sources]
        design, target = (np.concatenate(each) for each in zip(*rows, strict=True))
        height = float(model.heights(point).sum())
    return Likelihood(height, frozen(design.T @ target), frozen(design.T @ design))
