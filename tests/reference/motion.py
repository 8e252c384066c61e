import numpy as np
from scipy import optimize

from .windows import gradient_down, measured, window_sum


def flow_sums(a, b, window, mask=None):
    """E_xx, E_xy, E_yy, E_xt, E_yt, E_tt, and the number of values."""
    shown = measured([a, b], mask)
    a, b = (np.where(shown[..., None], np.atleast_3d(x), 0).astype(float) for x in (a, b))
    y, t = gradient_down((a + b) / 2, shown), b - a
    x = gradient_down((a + b).swapaxes(0, 1) / 2, shown.T).swapaxes(0, 1)
    terms = x * x, x * y, y * y, x * t, y * t, t * t, np.ones_like(t)
    return [window_sum(term.sum(-1), window, shown).astype(float) for term in terms]


def keys(distance, sharpness):
    d = np.abs(distance)
    near = (2 - sharpness) * d**3 + (sharpness - 3) * d**2 + 1
    return np.where(d < 1, near, np.where(d < 2, -sharpness * (d - 1) * (d - 2) ** 2, 0))


def sample(image, x, y, sharpness=None):
    """Linear, or cubic with a sharpness. NaN outside, and where a pixel that counts is NaN."""
    height, width = image.shape
    inside = (abs(x - (width - 1) / 2) <= width / 2) & (abs(y - (height - 1) / 2) <= height / 2)
    x, y = np.where(inside, x, 0).clip(0, width - 1), np.where(inside, y, 0).clip(0, height - 1)
    total = np.zeros(x.shape)
    for j, k in np.ndindex(4, 4):
        row, column = np.floor(y).astype(int) + j - 1, np.floor(x).astype(int) + k - 1
        if sharpness is None:
            weight = (1 - abs(row - y)).clip(0) * (1 - abs(column - x)).clip(0)
        else:
            weight = keys(row - y, sharpness) * keys(column - x, sharpness)
        value = image[row.clip(0, height - 1), column.clip(0, width - 1)]
        total += weight * np.where(weight == 0, 0, value)
    return np.where(inside, total, np.nan)


def warp(image, dx, dy, sharpness=None):
    y, x = np.indices(image.shape)
    return sample(image.astype(float), x + dx, y + dy, sharpness)


def weakest_information(image, window):
    gy, gx = np.zeros((2, *image.shape))
    gx[1:-1, 1:-1] = (image[1:-1, 2:] - image[1:-1, :-2]) / 2
    gy[1:-1, 1:-1] = (image[2:, 1:-1] - image[:-2, 1:-1]) / 2
    sums = [[window_sum(u * v, window) for u in (gx, gy)] for v in (gx, gy)]
    return np.linalg.eigvalsh(np.moveaxis(np.array(sums, float), (0, 1), (2, 3)))[..., 0]


def align(a, b, point, start, window):
    """The shift at which the standardised windows' difference has no part along a's gradient."""
    y, x = np.indices((window, window)) - window // 2 + np.rint(point[::-1])[:, None, None]
    slopes = [sample(slope, x, y) for slope in np.gradient(a)]
    first = sample(a, x, y)

    def pull(shift):
        second = sample(b, x + shift[0], y + shift[1], 0.6)
        r = (second - second.mean()) / second.std() - (first - first.mean()) / first.std()
        return [np.sum(slope * r) for slope in slopes]

    return optimize.root(pull, start).x


def project(point, inverse_depth, camera, rotation, translation):
    full = np.vstack([camera, [0, 0, 1]])
    moved = full @ (rotation @ np.linalg.solve(full, [*point, 1]) + inverse_depth * translation)
    return moved[:2] / moved[2]


def inverse_depth(first, second, covariance, start, **motion):
    """Value, variance and χ², by general least squares."""
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    fit = optimize.least_squares(
        lambda z: whiten @ (project(first, z[0], **motion) - second), [start], jac="3-point",
        xtol=1e-14, ftol=1e-14, gtol=1e-14,
    )  # fmt: skip
    return fit.x[0], 1 / np.sum(fit.jac**2), 2 * fit.cost


def fuse(means, covariances):
    weights = np.linalg.inv(covariances)
    covariance = np.linalg.inv(weights.sum(0))
    mean = np.einsum("...ij,k...jl,k...l->...i", covariance, weights, means)
    return (
        mean,
        covariance,
        np.einsum("k...i,k...ij,k...j->...", means - mean, weights, means - mean),
    )
