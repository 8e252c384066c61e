import numpy as np
from scipy import fft, integrate


def stabilized_difference(variance, start, stop):
    grid = np.linspace(start, stop, 20_001)
    return integrate.simpson(variance(grid) ** -0.5, x=grid)


def block_variances(a, b):
    """The level and the variance of each 8 x 8 block of two repeats, without the block's mean."""
    shape = a.shape[0] // 8, 8, a.shape[1] // 8, 8
    levels = ((a + b) / 2).reshape(shape).mean((1, 3))
    spectra = fft.dctn((b - a).reshape(shape), axes=(1, 3), norm="ortho") ** 2 / 2
    return levels, (spectra.sum((1, 3)) - spectra[:, 0, :, 0]) / 63
