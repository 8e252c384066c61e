from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from harness import Case, group
from numpy.typing import NDArray
from scipy import stats
from skimage import filters, measure
from variants import OF_GREY, OF_IMAGES, ONLY_USUAL, Input, as_bytes

import equivar as ev

from .patches import box

PEER = "cv2.calcHist"


def calc_hist(images: list[NDArray], bins: int, top: float, mask: NDArray | None = None) -> NDArray:
    channels = list(range(sum(np.atleast_3d(image).shape[2] for image in images)))
    images = [np.float32(x) if x.dtype == np.float64 else x for x in images]
    return cv2.calcHist(images, channels, mask, [bins] * len(channels), [0, top] * len(channels))


@group(OF_IMAGES)
def histogram(given: Input) -> Iterator[Case]:
    """In colour, a joint histogram of 16 bins a channel."""
    a, top, bins = given.frames()[0], 256 * given.unit, 16 if given.colour else 256
    ours = partial(ev.histogram, a, bins, (0, top), joint=given.colour, **given.options)
    yield Case("histogram", ours, PEER, partial(calc_hist, [a], bins, top), 1.5)
    ours = partial(ev.image_entropy, a, noise=given.sigma, **given.options)
    yield Case("image_entropy", ours, "skimage", partial(measure.shannon_entropy, a))


@group(ONLY_USUAL)
def other_histograms(given: Input) -> Iterator[Case]:
    image = Input(dtype="float32").frames()[0]
    for name, top in ("float32", 256), ("float32, uneven step", 255.3):
        ours, peer = (
            partial(ev.histogram, image, 256, (0, top)),
            partial(calc_hist, [image], 256, top),
        )
        yield Case(f"histogram, {name}", ours, PEER, peer, 1.5)
    a, mask = given.frames()[0], np.uint8(Input(missing="mask").masking["mask"])
    peer = partial(calc_hist, [a], 256, 256, mask)
    yield Case("histogram, a mask", partial(ev.histogram, a, mask=mask), PEER, peer, 1.5)
    ours = partial(ev.local_entropy, a, 31)
    yield Case(
        "local_entropy 31x31", ours, "skimage rank.entropy", partial(rank_entropy, a, 31), 10
    )


def rank_entropy(image: NDArray, window: int) -> NDArray:
    return filters.rank.entropy(as_bytes(image), np.ones((window, window), bool))


def information_by_opencv(a: NDArray, b: NDArray, top: float) -> float:
    joint = calc_hist([a, b], 128, top)
    return stats.entropy(joint.sum(0)) + stats.entropy(joint.sum(1)) - stats.entropy(joint.ravel())


def map_by_box_filters(image: NDArray, reference: NDArray, window: int) -> NDArray:
    labels, total = as_bytes(image) // (256 // len(reference)), np.zeros(image.shape, np.float32)
    for label in np.flatnonzero(reference):
        counts = box((labels == label).view(np.uint8), window, cv2.CV_32F)
        share = np.sqrt(reference[label] / reference.sum()) / window
        cv2.scaleAdd(cv2.sqrt(counts), share, total, total)
    return -cv2.log(total)


@group(OF_GREY)
def information(given: Input) -> Iterator[Case]:
    (a, b), top, masking = given.frames(), 256 * given.unit, given.masking
    ours = partial(ev.joint_histogram, a, b, 256, (0, top), **masking)
    yield Case("joint_histogram", ours, PEER, partial(calc_hist, [a, b], 256, top), 1.5)
    ours, peer = (
        partial(ev.mutual_information, a, b, **masking),
        partial(information_by_opencv, a, b, top),
    )
    yield Case("mutual_information", ours, "calcHist, SciPy", peer)
    ours = partial(ev.local_entropy, a, 9, **masking)
    yield Case("local_entropy 9x9", ours, "skimage rank.entropy", partial(rank_entropy, a, 9), 20)
    height, width = given.shape
    part = a[5 * height // 18 : 10 * height // 18, 35 * width // 96 : 50 * width // 96]
    reference = ev.histogram(part, 32, (0, top))
    ours = partial(ev.bhattacharyya_map, a, reference, 31, **masking)
    peer = partial(map_by_box_filters, a, reference.counts, 31)
    yield Case("bhattacharyya_map 31x31, 32 bins", ours, "a box filter a bin", peer)
