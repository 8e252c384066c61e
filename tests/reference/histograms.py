import itertools

import mpmath
import numpy as np
from scipy import stats

from .windows import windows


def window_counts(cells, size, count):
    """The histogram of each window, for cells from 0 to count - 1; -1 is missing."""
    counts = np.zeros((*cells.shape, count))
    for centre, window in windows(cells.shape, size):
        counts[centre] = np.bincount(cells[window].ravel() + 1, minlength=count + 1)[1:]
    return counts


def slots(values, edges):
    """0 below the edges, then the bins, then one above."""
    return np.searchsorted(edges[:-1], values, "right") + (values > edges[-1])


def distance(name, p, q, s=0.5):
    """By the printed formula, in 50 digits."""
    with mpmath.workdps(50):
        p, q = ([mpmath.mpf(float(x)) for x in row] for row in (p, q))
        if name not in ("chi_square", "root_distance"):
            p, q = ([x / mpmath.fsum(row) for x in row] for row in (p, q))
        pairs = list(zip(p, q, strict=True))

        def kl(pairs):
            return sum(x * mpmath.log(x / y) if y else mpmath.inf for x, y in pairs if x)

        overlap = sum(x**s * y ** (1 - mpmath.mpf(s)) for x, y in pairs if x and y)
        roots = sum((mpmath.sqrt(x) - mpmath.sqrt(y)) ** 2 for x, y in pairs)
        return float(
            {
                "bhattacharyya": -mpmath.log(overlap),
                "chernoff": -mpmath.log(overlap),
                "bhattacharyya_coefficient": overlap,
                "matusita": mpmath.sqrt(roots),
                "hellinger": mpmath.sqrt(roots / 2),
                "kl_divergence": kl(pairs),
                "symmetric_kl": kl(pairs) + kl(pair[::-1] for pair in pairs),
                "jensen_shannon": kl((z, (x + y) / 2) for x, y in pairs for z in (x, y)) / 2,
                "chi_square": sum((x - y) ** 2 / (x + y) for x, y in pairs if x + y),
                "root_distance": roots,
            }[name]
        )


def exact_test(h, k, exposure):
    n, ratio = np.add(h, k), exposure or np.sum(h) / np.sum(k)
    share = ratio / (1 + ratio)
    outcomes = np.array([h, *itertools.product(*(range(size + 1) for size in n))])
    statistics = 4 * np.sum(
        (np.sqrt(outcomes * (1 - share)) - np.sqrt((n - outcomes) * share)) ** 2, 1
    )
    chances = stats.binom.pmf(outcomes, n, share).prod(1)[1:]
    if exposure is None:
        chances *= outcomes[1:].sum(1) == np.sum(h)
    return statistics[0], chances[statistics[1:] > statistics[0] - 1e-9].sum() / chances.sum()
