"""Dense flow at full size, for whole frames that fit one tile and need no shift to start from."""

import numpy as np
from scipy import ndimage

from .motion import sample, warp


def shifted(image, dx, dy):
    y, x = np.indices(image.shape[-2:])
    return image[..., (y + dy).clip(0, y.max()), (x + dx).clip(0, x.max())]


def across(image):
    return (shifted(image, 1, 0) - shifted(image, -1, 0)) / 2


def down(image):
    return (shifted(image, 0, 1) - shifted(image, 0, -1)) / 2


def halve(image):
    for axis in 0, 1:
        sums = [ndimage.correlate1d(x, [1, 3, 3, 1], axis, mode="constant", origin=-1)
                for x in (image, np.ones_like(image))]  # fmt: skip
        image = (sums[0] / sums[1]).take(range(0, image.shape[axis], 2), axis)
    return image


def enlarge(planes, shape):
    places = np.indices(shape) / 2 - 0.25
    return np.array([ndimage.map_coordinates(p, places, order=1, mode="nearest") for p in planes])


def mean_of_25(image):
    """A pixel stands in for its neighbours beyond the border."""
    for axis in 0, 1:
        sums = [ndimage.correlate1d(x, np.ones(5), axis, mode="constant")
                for x in (image, np.ones_like(image))]  # fmt: skip
        image = (sums[0] + (5 - sums[1]) * image) / 5
    return image


def contrasts(image):
    levels, floor = [], 0
    while not levels or levels[-1].size > 24 * 24:
        steps = abs(np.diff(image, axis=0))[:, :-1] + abs(np.diff(image, axis=1))[:-1]
        floor = max(floor / 2, 0.18 * np.sqrt(steps[::4]).mean() ** 2)
        detail = image - mean_of_25(image)
        levels.append(detail / (mean_of_25(abs(detail)) + floor))
        image = halve(image)
    return levels


def try_neighbours(a, b, flow):
    a, flow = (np.pad(x, [(0, 0)] * (x.ndim - 1) + [(1, 1)], "edge") for x in (a, flow))
    y, x = np.indices(a.shape)

    def mismatch(vectors):
        seen = sample(b, x - 1 + vectors[0], y + vectors[1])
        return np.nan_to_num(np.minimum(abs(seen - a), 1), nan=0.3)

    def cost(mismatches):
        return 9 * ndimage.uniform_filter(mismatches, 3, mode="nearest")

    own = mismatch(flow)
    best, result = cost(own) - 0.01, flow
    for step in 8, -8, 2, -2:
        for candidate in shifted(flow, step, 0), shifted(flow, 0, step):
            costs = cost(np.where(abs(candidate - flow).sum(0) > 0.4, mismatch(candidate), own))
            best, result = np.minimum(costs, best), np.where(costs < best, candidate, result)
    return result[..., 1:-1]


def near_median(flow):
    block = [[shifted(flow, dx, dy) for dx in range(-2, 3)] for dy in range(-2, 3)]
    block = np.sort(np.sort(block, axis=0), axis=1)
    return np.median([block[1, 3], block[2, 2], block[3, 1]], axis=0)


def refine(a, b, flow, smoothness, sweeps):
    seen = warp(b, *flow, 0.8)
    mean, change = (seen + a) / 2, seen - a
    xx = shifted(mean, 1, 0) + shifted(mean, -1, 0) - 2 * mean
    yy = shifted(mean, 0, 1) + shifted(mean, 0, -1) - 2 * mean
    hessian = np.array([[xx, down(across(mean))], [down(across(mean)), yy]])
    residual = np.array([across(change), down(change)])
    texture = 1 + 1.25 * np.sum(hessian**2, (0, 1))
    weight = (texture * (np.sum(residual**2, 0) + 0.01 * texture)) ** -0.5
    matrix = np.nan_to_num(np.einsum("yx,ikyx,jkyx->yxij", weight, hessian, hessian))
    matrix += 1e-4 * np.eye(2)
    pull = np.einsum("yxij,jyx->iyx", matrix, flow)
    pull -= np.nan_to_num(np.einsum("yx,ikyx,kyx->iyx", weight, hessian, residual))

    y, x = np.indices(a.shape)
    links = {}
    for dx, dy in (1, 0), (-1, 0), (0, 1), (0, -1):
        edge = 1 + 2 * np.minimum(abs(shifted(a, dx, dy) - a), 2)
        length = np.sqrt(np.sum((shifted(flow, dx, dy) - flow) ** 2, 0) + 1e-3)
        has_neighbour = (shifted(x, dx, dy) != x) | (shifted(y, dx, dy) != y)
        links[dx, dy] = has_neighbour * smoothness / (edge * length)
    inverse = np.linalg.inv(matrix + sum(links.values())[..., None, None] * np.eye(2))
    for colour in [0, 1] * sweeps:
        total = pull + sum(link * shifted(flow, *step) for step, link in links.items())
        solved = np.einsum("yxij,jyx->iyx", inverse, total)
        flow = np.where((x + y) % 2 == colour, flow + 1.8 * (solved - flow), flow)
    return flow


def covariance(a, b, flow, coarse):
    """2 x 2 on the first two axes."""

    def total(term):
        return 81 * ndimage.uniform_filter(term, 9, mode="constant", axes=(-2, -1))

    seen = warp(b, *flow, 0.8)
    products = np.array([[u(a) * v(seen) for u in (across, down)] for v in (across, down)])
    inner = np.pad(np.ones((a.shape[0], a.shape[1] - 2), bool), ((0, 0), (1, 1)))
    known = inner & np.isfinite(products.sum((0, 1)) + seen)
    texture = total(np.where(known, products + products.swapaxes(0, 1), 0) / 2)
    residual = total(np.where(known, (seen - a) ** 2, 0.1 * inner)) + 0.15
    mismatch = residual / (total(np.where(known, a**2 + seen**2, 0)) + 1)
    padded, frame = np.pad(flow, [(0, 0), (4, 4), (4, 4)], "edge"), np.s_[..., 4:-4, 4:-4]
    gradient = np.array([across(padded), down(padded)])
    strain = np.einsum("kiyx,kjyx->ijyx", gradient, gradient)
    strain = total(strain / np.sqrt(np.trace(strain) + 1e-12))[frame]
    change = np.trace(strain) + 1.5 * abs(gradient[frame]).sum((0, 1))
    change = (change + 0.75 * total(np.maximum(-np.trace(gradient), 0))[frame]).clip(0) ** 2.5
    change *= mismatch**0.25

    values, axes = np.linalg.eigh(np.moveaxis(texture / residual, (0, 1), (2, 3)))
    values[..., 0] -= 0.01 * values[..., 1]
    shrink = np.einsum("yxik,yxk,yxjk->ijyx", axes, (1 + 14 * (values - 0.2).clip(0)) ** -0.5, axes)
    prior = 3 * coarse + np.eye(2)[..., None, None] * (1.2e-3 * change + 5e-4 * mismatch)
    result = np.einsum("ikyx,klyx,ljyx->ijyx", shrink, prior, shrink) + 0.004 * coarse
    result += 2e-4 * change * strain / (np.trace(strain) + 1e-6)
    return result * np.minimum(max(*a.shape, 16) ** 2 / 2 / np.trace(result), 1)


def optical_flow(first, second):
    levels = list(enumerate(zip(contrasts(first), contrasts(second), strict=True)))
    flow, doubt = np.zeros((2, 1, 1)), np.array([64.0, 0, 0, 64])[:, None, None]
    for index, (a, b) in reversed(levels):
        flow = 2 * enlarge(flow, a.shape)
        for _ in range(min(1 + index, 3)):
            flow = near_median(try_neighbours(a, b, flow))
            for _ in range(3 if index else 2):
                flow = refine(a, b, flow, 0.45 * 0.8**index, 5 if index else 4)
            flow = near_median(flow)
        coarse = enlarge(doubt, a.shape).reshape(2, 2, *a.shape)
        doubt = covariance(a, b, flow, coarse).reshape(4, *a.shape)
    c = 0.85 * np.dstack(doubt).reshape(*a.shape, 2, 2)
    stray = 6 * np.maximum(np.linalg.det(c) / np.trace(c, axis1=2, axis2=3) - 1, 0)
    return np.dstack(flow), c + (0.013 + stray)[..., None, None] * np.eye(2)
