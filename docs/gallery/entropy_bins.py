"""The memo's figure 5: the entropy of a Gaussian depends on the bins' width and position."""

import numpy as np
from matplotlib.figure import Figure
from scipy import special

import equivar as ev

widths, shifts = np.array([0.25, 1, 2, 4, 10]), np.linspace(0, 1, 41)
edges = widths[:, None, None] * (np.arange(-50, 51) + shifts[:, None])
entropies = ev.entropy(np.diff(special.ndtr(edges)))

figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.subplots()
axes.plot(shifts, entropies.T, label=[f"Bins of {width:g} σ" for width in widths])
axes.set(xlabel="From the peak to an edge, in bins", ylabel="Entropy, in nats")
axes.legend()
