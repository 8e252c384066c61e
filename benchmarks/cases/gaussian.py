from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Case, group
from inputs import frames
from numpy.typing import NDArray
from scipy import stats

import equivar as ev


def whiten(x: NDArray, mean: NDArray, whitener: NDArray) -> NDArray:
    return (x - mean) @ whitener


def distances(x: NDArray, mean: NDArray, whitener: NDArray) -> NDArray:
    white = whiten(x, mean, whitener)
    return np.einsum("...i,...i->...", white, white)


def woodbury(x: NDArray, mean: NDArray, factors: NDArray) -> NDArray:
    errors = x - mean
    inner = np.linalg.cholesky(np.eye(factors.shape[1]) + factors.T @ factors)
    along = errors @ (factors @ np.linalg.inv(inner).T)
    return np.einsum("ij,ij->i", errors, errors) - np.einsum("ij,ij->i", along, along)


def whitener_of(g: ev.Gaussian) -> NDArray:
    return np.linalg.inv(np.linalg.cholesky(g.covariance)).T.copy()


def problem(dimension: int) -> tuple[ev.Gaussian, NDArray]:
    """50 MB of float64."""
    rng = np.random.default_rng(0)
    root = rng.normal(size=(dimension, 2 * dimension))
    g = ev.Gaussian(rng.normal(size=dimension), root @ root.T)
    return g, rng.normal(size=(50_000_000 // 8 // dimension, dimension))


def scatter(x: NDArray) -> NDArray:
    errors = x - np.ones(len(x)) @ x / len(x)
    return errors.T @ errors / len(x)


@group
def mahalanobis() -> Iterator[Case]:
    for dimension, target in (3, 8), (25, 4), (121, 2):
        g, x = problem(dimension)
        peer = partial(distances, x, g.mean, whitener_of(g))
        name = f"squared_mahalanobis, 50 MB, d = {dimension}"
        yield Case(name, partial(g.squared_mahalanobis, x), "NumPy", peer, target, peer)
    factors = np.random.default_rng(1).normal(size=(121, 4))
    g = ev.Gaussian.low_rank(g.mean, 1, factors)
    peer = partial(woodbury, x, g.mean, factors)
    name = "squared_mahalanobis, d = 121, rank 4"
    yield Case(name, partial(g.squared_mahalanobis, x), "NumPy, Woodbury", peer, truth=peer)

    image = frames(1, colour=True)[0]
    g = ev.Gaussian.fit(image)
    whitener = whitener_of(g)
    yield Case(
        "squared_mahalanobis, uint8 colour", partial(g.squared_mahalanobis, image), "NumPy",
        partial(distances, image.reshape(-1, 3), g.mean.astype("f4"), whitener.astype("f4")),
    )  # fmt: skip


@group
def gaussian() -> Iterator[Case]:
    for dimension in 3, 25, 121:
        g, x = problem(dimension)
        yield Case(
            f"Gaussian.fit, d = {dimension}", lambda x=x: ev.Gaussian.fit(x).covariance,
            "NumPy", partial(scatter, x),
        )  # fmt: skip
        peer = partial(whiten, x, g.mean, whitener_of(g))
        yield Case(f"whiten, d = {dimension}", partial(g.whiten, x), "NumPy", peer, truth=peer)
    g, x = problem(25)
    peer = partial(stats.multivariate_normal(g.mean, g.covariance).logpdf, x)
    yield Case("logpdf, d = 25", partial(g.logpdf, x), "SciPy", peer, truth=peer)
    g = ev.Gaussian.fit(x[:100])
    whitener = whitener_of(g)

    def by_f_law() -> NDArray:
        return stats.f.sf(distances(x, g.mean, whitener) * 75 / (25 * 101), 25, 75)

    yield Case("fitted p_value, d = 25", partial(g.p_value, x), "SciPy", by_f_law, truth=by_f_law)
