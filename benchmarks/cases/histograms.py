from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from harness import Case, group
from inputs import FULL_HD, SIGMA, frames
from numpy.typing import NDArray
from scipy import special, stats
from skimage import filters, measure

import equivar as ev

from .patches import box


def calc_hist(images: list[NDArray], bins: int = 256, top: float = 256, **options) -> NDArray:
    channels = list(range(sum(np.atleast_3d(image).shape[2] for image in images)))
    return cv2.calcHist(
        images, channels, options.get("mask"), [bins] * len(channels), [0, top] * len(channels)
    )


@group
def histogram() -> Iterator[Case]:
    rng, (a, b), peer = np.random.default_rng(0), frames(), "cv2.calcHist"
    for name, image, top in (
        ("uint8", a, 256),
        ("uint8, flat", np.zeros_like(a), 256),
        ("uint8, 640x480", frames(1, (480, 640))[0], 256),
        ("uint16", frames(1, dtype="uint16")[0], 65536),
        ("float32", frames(1, dtype="float32")[0], 256),
        ("float32, uneven step", frames(1, dtype="float32")[0], 255.3),
    ):
        ours = partial(ev.histogram, image, 256, (0, top))
        yield Case(f"histogram, {name}", ours, peer, partial(calc_hist, [image], 256, top), 1.5)
    mask = np.uint8(rng.random(FULL_HD) < 0.9)
    yield Case(
        "histogram, uint8, a mask",
        partial(ev.histogram, a, mask=mask),
        peer,
        partial(calc_hist, [a], mask=mask),
        1.5,
    )
    yield Case(
        "joint_histogram, uint8",
        partial(ev.joint_histogram, a, b),
        peer,
        partial(calc_hist, [a, b]),
        1.5,
    )
    colour = frames(1, colour=True)[0]
    ours = partial(ev.histogram, colour, 16, channel_axis=-1, joint=True)
    yield Case("histogram, joint colour", ours, peer, partial(calc_hist, [colour], 16), 1.5)


def entropy_by_numpy(rows: NDArray) -> NDArray:
    p = rows / rows.sum(-1, keepdims=True)
    return -np.einsum("ij,ij->i", p, np.log(np.maximum(p, 1e-30)))


def map_by_box_filters(image: NDArray, reference: NDArray, window: int) -> NDArray:
    labels, total = image // (256 // len(reference)), np.zeros(image.shape, np.float32)
    for label in np.flatnonzero(reference):
        counts = box((labels == label).view(np.uint8), window, cv2.CV_32F)
        cv2.scaleAdd(
            cv2.sqrt(counts), np.sqrt(reference[label] / reference.sum()) / window, total, total
        )
    return -cv2.log(total)


@group
def entropy() -> Iterator[Case]:
    a, b = frames()
    for window, target in (9, 20), (31, 10):
        yield Case(
            f"local_entropy {window}x{window}",
            partial(ev.local_entropy, a, window),
            "skimage rank.entropy",
            partial(filters.rank.entropy, a, np.ones((window, window), bool)),
            target,
        )
    reference = ev.histogram(a[300:600, 700:1000], 32)
    yield Case(
        "bhattacharyya_map 31x31, 32 bins",
        partial(ev.bhattacharyya_map, a, reference, 31),
        "a box filter a bin",
        partial(map_by_box_filters, a, reference.counts, 31),
    )
    rows = np.random.default_rng(0).random((20_000, 256), np.float32)
    yield Case(
        "entropy, 20,000 rows",
        partial(ev.entropy, rows),
        "NumPy",
        partial(entropy_by_numpy, rows),
        2.5,
        lambda: stats.entropy(rows.astype(float), axis=1),
    )
    ours = partial(ev.mutual_information, a, b)
    yield Case(
        "mutual_information",
        ours,
        "calcHist, SciPy",
        lambda: stats.entropy(calc_hist([a, b], 128).ravel()),
    )
    yield Case(
        "image_entropy, noise given",
        partial(ev.image_entropy, a, noise=SIGMA),
        "skimage",
        partial(measure.shannon_entropy, a),
    )


def bhattacharyya_by_numpy(p: NDArray, q: NDArray) -> NDArray:
    return -np.log(np.sqrt(p * q).sum(-1) / np.sqrt(p.sum(-1) * q.sum(-1)))


def roots(rows: NDArray) -> NDArray:
    return np.sqrt(rows / rows.sum(-1, keepdims=True))


def nearest_by_numpy(queries: NDArray, database: NDArray) -> NDArray:
    return np.argpartition(roots(queries) @ roots(database).T, -10, axis=1)[:, -10:]


@group
def distances() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    p, q = rng.random((2, 20_000, 256), np.float32)
    yield Case(
        "bhattacharyya, 20,000 rows",
        partial(ev.bhattacharyya, p, q),
        "NumPy",
        partial(bhattacharyya_by_numpy, p, q),
        5,
        lambda: bhattacharyya_by_numpy(p.astype(float), q.astype(float)),
    )
    yield Case(
        "kl_divergence, the same",
        partial(ev.kl_divergence, p, q),
        "scipy.stats.entropy",
        partial(stats.entropy, p, q, axis=1),
    )
    yield Case(
        "chi_square, the same",
        partial(ev.chi_square, p, q),
        "NumPy",
        lambda: (np.square(p - q) / (p + q)).sum(-1),
    )
    h, k = rng.poisson(5, (2, 2000, 256))
    yield Case(
        "histogram_test, 2,000 rows",
        partial(ev.histogram_test, h, k, exposure=1),
        "the plain χ² law in NumPy",
        lambda: special.chdtrc(256, 2 * np.square(np.sqrt(h) - np.sqrt(k)).sum(-1)),
        None,
    )
    a, b = p[:2000], q[:2000]
    yield Case(
        "pairwise, 2,000 x 2,000",
        partial(ev.pairwise, a, b),
        "NumPy",
        lambda: -np.log(roots(a) @ roots(b).T),
        1,
    )
    database = rng.random((1_000_000, 64), np.float32)
    queries = database[:100] + np.float32(0.1)
    yield Case(
        "nearest, 100 in a million",
        partial(ev.nearest, queries, database, 10),
        "NumPy",
        partial(nearest_by_numpy, queries, database),
    )
