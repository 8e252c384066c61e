"""The memo's figure 4: the ordering principle gives another region in another domain."""

import numpy as np
from matplotlib.figure import Figure

import equivar as ev


def density(x):
    return np.exp(-((x + np.pi / 4) ** 2) / 2)


def bend(x):
    return x + np.cos(2 * x) / 2


regions = {
    "x": ev.Ordering(density, (-8, 6.5)).region(0.68),
    "x + cos(2x) / 2": ev.Ordering(density, (-8, 6.5), transform=bend).region(0.68),
}

figure = Figure(figsize=(9, 3.2), layout="constrained")
x = np.linspace(-4.5, 3, 1000)
for axes, (name, region) in zip(figure.subplots(1, 2), regions.items(), strict=True):
    axes.plot(x, density(x))
    for low, high in region:
        axes.fill_between(x, density(x), where=(low < x) & (x < high), color="C0", alpha=0.3)
    axes.set(xlabel="x", title=f"The 68% region, ordered in {name}")
