from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from harness import Case, group
from inputs import SIGMA, frames, unit
from numpy.typing import NDArray
from scipy import optimize, stats

import equivar as ev

LIGHT = 0.1


def box(image: NDArray, window: int, depth: int = -1) -> NDArray:
    size = window, window
    return cv2.boxFilter(image, depth, size, normalize=False, borderType=cv2.BORDER_CONSTANT)


def by_box_filters(a: NDArray, b: NDArray, window: int, depth: int = cv2.CV_32F) -> NDArray:
    variance = 2 * (SIGMA * unit(a.dtype)) ** 2
    d, m = cv2.subtract(b, a, dtype=depth), cv2.add(a, b, dtype=depth)
    products = [cv2.multiply(u, v) for u, v in ((d, d), (m, d), (m, m))]
    if a.ndim == 3:
        products = [cv2.transform(product, np.ones((1, 3))) for product in products]
    dd, md, mm = (box(product, window) for product in products)
    mm += 4 * variance / LIGHT**2
    md *= md
    md /= mm
    dd -= md
    dd *= 1 / variance
    return dd


def statistic(a: NDArray, b: NDArray, **options: object) -> NDArray:
    sigma, axis = SIGMA * unit(a.dtype), -1 if a.ndim == 3 else None
    return ev.patch_test(
        a, b, sigma=sigma, light_sigma=LIGHT, channel_axis=axis, **options
    ).statistic


def beside_opencv(name: str, pair: list[NDArray], target: float) -> Case:
    return Case(
        f"patch_test 7x7, {name}", partial(statistic, *pair), "OpenCV box filters",
        partial(by_box_filters, *pair, 7), target, partial(by_box_filters, *pair, 7, cv2.CV_64F),
    )  # fmt: skip


@group
def patch_test() -> Iterator[Case]:
    for dtype, target in ("uint8", 10), ("uint16", 5), ("float32", 5):
        pair = frames(dtype=dtype)
        yield beside_opencv(dtype, pair, target)
        ours = partial(statistic, *pair)
        yield Case(f"patch_test 31x31, {dtype}", partial(ours, window=31), "7x7", ours, 1 / 1.5)
    yield beside_opencv("uint8, colour", frames(colour=True), 2)
    yield beside_opencv("uint8, 640x480", frames(shape=(480, 640)), 2)
    yield beside_opencv("uint8, 64x64", frames(shape=(64, 64)), 2)
    ours = partial(statistic, *frames())
    yield Case("patch_test with offset", partial(ours, offset_sigma=2), "gain only", ours, None)
    full = partial(ours, offset_sigma=2, shift_sigma=0.2)
    yield Case("patch_test with offset and shift", full, "gain only", ours, None)


@group
def window_sum() -> Iterator[Case]:
    for dtype, depth in ("uint8", cv2.CV_32S), ("uint16", cv2.CV_32S), ("float32", cv2.CV_32F):
        image = frames(1, dtype=dtype)[0]
        for window in 7, 31:
            yield Case(
                f"window_sum {window}x{window}, {dtype}", partial(ev.window_sum, image, window),
                "cv2.boxFilter", partial(box, image, window, depth),
                truth=partial(box, image.astype(float), window),
            )  # fmt: skip
    image = frames(1)[0]
    ours, copy = partial(ev.window_sum, image, 7), partial(image.astype, np.int32)
    yield Case("window_sum 7x7, uint8, beside a copy", ours, "astype(int32)", copy, None)


@group
def p_value() -> Iterator[Case]:
    a, b = frames()
    test = ev.patch_test(a, b, sigma=SIGMA, light_sigma=LIGHT)
    for dtype, target in ("float32", 30), ("float64", 2):
        x = test.statistic.astype(dtype)
        yield Case(
            f"p_value map, {dtype}", partial(ev.p_value, x, test.dof), "scipy.stats.chi2.sf",
            partial(stats.chi2.sf, x, test.dof), target,
            partial(stats.chi2.sf, x.astype(float), test.dof),
        )  # fmt: skip
    for dof in 1, 9, 961:
        x = np.random.default_rng(0).chisquare(dof, (270, 1920)).astype(np.float32)
        yield Case(
            f"p_value, 270x1920, {dof} dof", partial(ev.p_value, x, dof), "scipy.stats.chi2.sf",
            partial(stats.chi2.sf, x, dof), 30, partial(stats.chi2.sf, x.astype(float), dof),
        )  # fmt: skip


def sums_of_lists(a: NDArray, b: NDArray) -> tuple[NDArray, ...]:
    d, m = b - a, a + b
    return tuple(np.einsum("ij,ij->i", u, v) for u, v in ((d, d), (m, d), (m, m)))


def compare_by_numpy(a: NDArray, b: NDArray) -> NDArray:
    dd, md, mm = sums_of_lists(a, b)
    return (dd - md**2 / (mm + 8 * SIGMA**2 / LIGHT**2)) / (2 * SIGMA**2)


def light_by_scipy(a: NDArray, b: NDArray) -> float:
    dd, md, mm = (sums.astype(float) for sums in sums_of_lists(a, b))
    along, energy = md**2 / mm, mm / 4
    rest = (dd - along).sum()

    def variance(ratio: float) -> float:
        return (rest + (along / (1 + ratio * energy)).sum()) / a.size

    def cost(log_ratio: float) -> float:
        ratio = np.exp(log_ratio)
        return a.size * np.log(variance(ratio)) + np.log1p(ratio * energy).sum()

    ratio = np.exp(optimize.minimize_scalar(cost, (-10, -8)).x)
    return np.sqrt(ratio * variance(ratio))


@group
def patch_lists() -> Iterator[Case]:
    a, b = (frame.ravel()[: 49 * 40_000].reshape(-1, 49) for frame in frames(dtype="float32"))
    yield Case(
        "compare_patches, 40,000 of 49 float32",
        lambda: ev.compare_patches(a, b, sigma=SIGMA, light_sigma=LIGHT).statistic,
        "NumPy einsum", partial(compare_by_numpy, a, b),
        truth=partial(compare_by_numpy, a.astype(float), b.astype(float)),
    )  # fmt: skip
    yield Case(
        "estimate_patch_noise, the same", lambda: ev.estimate_patch_noise(a, b).light_sigma,
        "einsum, minimize_scalar", partial(light_by_scipy, a, b),
    )  # fmt: skip
