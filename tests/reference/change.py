import numpy as np
from scipy import ndimage, stats


def textbook_statistic(z, size=7):
    """-2 ln p of the larger of a window's two parts, for independent standard normal z."""

    def total(values):
        return ndimage.correlate(values, np.ones((size, size)), mode="constant")

    count = total(np.ones_like(z))
    mean = total(z) ** 2 / count
    tail = np.minimum(stats.chi2.sf(mean, 1), stats.chi2.sf(total(z**2) - mean, count - 1))
    return -2 * np.log(tail * (2 - tail))


def regions(mask):
    """(box, area, centre) of each 8-connected component, largest first."""
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    found = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        y, x = np.nonzero(labels == label)
        box = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
        found.append((box, len(x), (x.mean(), y.mean())))
    return sorted(found, key=lambda region: (-region[1], region[0][1], region[0][0]))
