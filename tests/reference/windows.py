import numpy as np


def windows(shape, size):
    radius = size // 2
    for y, x in np.ndindex(*shape[:2]):
        rows = slice(max(y - radius, 0), y + radius + 1)
        yield (y, x), (rows, slice(max(x - radius, 0), x + radius + 1))


def measured(images, mask=None):
    shown = np.all([np.isfinite(np.atleast_3d(image)).all(-1) for image in images], axis=0)
    return shown if mask is None else shown & mask


def window_sum(image, size, mask=None):
    """In Python's integers, or in long doubles."""
    shown = measured([image], mask)
    values = image.astype(np.longdouble if image.dtype.kind == "f" else object)
    sums = np.zeros_like(values)
    for centre, window in windows(image.shape, size):
        sums[centre] = values[window][shown[window]].sum(axis=0)
    return sums


def gradient_down(template, shown):
    """Central differences, or one-sided ones beside a missing pixel."""
    result = np.zeros_like(template)
    for y, x in zip(*np.nonzero(shown), strict=True):
        first = y - 1 if y > 0 and shown[y - 1, x] else y
        last = y + 1 if y + 1 < len(shown) and shown[y + 1, x] else y
        result[y, x] = (template[last, x] - template[first, x]) / max(last - first, 1)
    return result


def patch_distance(d, variance, columns):
    """dᵀC⁻¹d and ln|C|, for C = variance·1 + the outer products of the columns."""
    covariance = variance * np.eye(len(d)) + sum(np.outer(c, c) for c in columns)
    return d @ np.linalg.solve(covariance, d), np.linalg.slogdet(covariance)[1]


def patch_test(
    a,
    b,
    *,
    sigma,
    light_sigma=0,
    offset_sigma=0,
    shift_sigma=0,
    window=7,
    template="mean",
    mask=None,
):
    shown = measured([a, b], mask)
    a, b = (np.where(shown[..., None], np.atleast_3d(x), 0).astype(float) for x in (a, b))
    image = (a + b) / 2 if template == "mean" else a
    down = gradient_down(image, shown)
    across = gradient_down(image.swapaxes(0, 1), shown.T).swapaxes(0, 1)
    terms = light_sigma * image, np.full_like(a, offset_sigma), shift_sigma * across
    terms += (shift_sigma * down,)
    statistic, dof = np.zeros(shown.shape), np.zeros(shown.shape, int)
    for centre, box in windows(a.shape, window):
        d, *columns = (x[box][shown[box]].ravel() for x in (b - a, *terms))
        dof[centre] = d.size
        statistic[centre] = patch_distance(d, 2 * sigma**2, columns)[0]
    return statistic, dof
