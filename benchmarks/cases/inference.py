"""What is Python on NumPy and SciPy, beside the plain calls that it is built on."""

import tempfile
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from harness import Case, group
from numpy.typing import NDArray
from scipy import differentiate, optimize, special, stats
from variants import ONLY_USUAL, Input

import equivar as ev


def decay(t: NDArray, p: NDArray) -> NDArray:
    return p[0] * np.exp(-p[1] * t) + p[2]


def normal_terms(p: NDArray, x: NDArray) -> NDArray:
    return -np.log(p[1]) - (x - p[0]) ** 2 / (2 * p[1] ** 2)


@group(ONLY_USUAL)
def fits(_: Input) -> Iterator[Case]:
    rng, start = np.random.default_rng(0), np.ones(3)
    for count in 100_000, 100:
        t = np.linspace(0, 4, count)
        mean, data = partial(decay, t), rng.normal(decay(t, [5, 0.7, 2]), 0.2)
        peer = partial(optimize.curve_fit, lambda t, *p: decay(t, p), t, data, start)
        yield Case(
            f"fit_model, {count:,} values",
            partial(ev.fit_model, mean, data, start),
            "curve_fit",
            peer,
        )

    def by_differences() -> tuple[NDArray, ...]:
        slopes, errors = optimize.approx_fprime(start, mean), data - mean(start)
        return stats.norm.logpdf(errors).sum(), slopes.T @ errors, slopes.T @ slopes

    ours = partial(ev.model_likelihood, mean, data, start, covariance=1)
    yield Case("model_likelihood, 100 values", ours, "approx_fprime", by_differences)
    x, point = rng.normal(3, 2, 1000), np.array([2.5, 1.5])

    def cost(p: NDArray) -> NDArray:
        return -normal_terms(p[..., None], x).sum(-1)

    ours = partial(ev.maximize_likelihood, normal_terms, x, point)
    yield Case(
        "maximize_likelihood, 1,000 values",
        ours,
        "minimize",
        partial(optimize.minimize, cost, point),
    )
    ours, peer = (
        partial(ev.fisher_information, normal_terms, x, point),
        partial(differentiate.hessian, cost, point),
    )
    yield Case("fisher_information, 1,000 values", ours, "differentiate.hessian", peer)
    information = ours()
    yield Case(
        "cramer_rao, 2 x 2",
        partial(ev.cramer_rao, information),
        "np.linalg.inv",
        partial(np.linalg.inv, information),
    )
    ours = partial(ev.check_estimator, np.mean, lambda p, rng: rng.normal(p, 1, 100), [0], rng=0)
    yield Case(
        "check_estimator, 1,000 trials",
        ours,
        "a loop",
        lambda: np.var([rng.normal([0], 1, 100).mean() for _ in range(1000)]),
    )


def residual_tests(x: NDArray) -> list[object]:
    correlations = [stats.pearsonr(x[lag:], x[:-lag]) for lag in range(1, 6)]
    return [stats.normaltest(x), stats.levene(*np.split(x, 16)), correlations]


def without_forecast(x: NDArray) -> NDArray:
    lagged = np.lib.stride_tricks.sliding_window_view(x, 6)
    return lagged[:, 5] - lagged[:, :5] @ np.linalg.lstsq(lagged[:, :5], lagged[:, 5])[0]


@group(ONLY_USUAL)
def hypotheses(given: Input) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    x, null = rng.chisquare(9, given.shape).astype(np.float32), rng.chisquare(9, 10_000)
    height, slope, noise = float(4.5 * np.log(100)), 0.495, rng.normal(size=100_000)
    grid = np.linspace(0, 40, 512)
    for ours, arguments, peer_name, peer in (
        (ev.chi2_threshold, (1e-3, 9), "chi2.isf", lambda: stats.chi2.isf(1e-3, 9)),
        (ev.log_bayes_ratio, (x, 9, 100), "NumPy", lambda: height - slope * x),
        (ev.null_posterior, (x, 9, 100), "expit", lambda: special.expit(height - slope * x)),
        (
            ev.bayes_threshold,
            (9, 100),
            "NumPy",
            lambda: (4.5 * np.log(100) - special.logit(0.5)) / slope,
        ),
        (
            ev.proportion_test,
            (30, 100, 20, 100),
            "fisher_exact",
            lambda: stats.fisher_exact([[30, 70], [20, 80]]),
        ),
        (
            ev.empirical_p_value,
            (x[:100], null),
            "searchsorted",
            lambda: 1 - np.searchsorted(np.sort(null), x[:100]) / 10_001,
        ),
        (ev.Ordering.from_samples, (null,), "gaussian_kde", lambda: stats.gaussian_kde(null)(grid)),
        (ev.check_residuals, (noise,), "SciPy's tests", partial(residual_tests, noise)),
        (ev.whiten_residuals, (noise,), "lstsq", partial(without_forecast, noise)),
    ):
        yield Case(ours.__qualname__, partial(ours, *arguments), peer_name, peer)


@group(ONLY_USUAL)
def files(given: Input) -> Iterator[Case]:
    vectors = ev.optical_flow(*given.moving).vectors
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/flow.flo"
        peer = partial(cv2.writeOpticalFlow, path, vectors)
        yield Case("write_flo", partial(ev.write_flo, path, vectors), "OpenCV", peer)
        ev.write_flo(path, vectors)
        yield Case(
            "read_flo", partial(ev.read_flo, path), "OpenCV", partial(cv2.readOpticalFlow, path)
        )
