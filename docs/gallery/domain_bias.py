"""The memo's figure 3: a likelihood outside the equal variance domain is biased."""

import numpy as np
from matplotlib.figure import Figure

import equivar as ev

MEAN, SIGMA, COUNT = 10, 8, 10
estimators = {
    "radii": np.mean,
    # One area density, measured at the true mean and then shifted, peaks at its lower end.
    "a shifted area density": lambda radii: np.sqrt(MEAN**2 + np.min(radii**2)),
    "the mean area": lambda radii: np.sqrt(np.mean(radii**2)),
}
checks = {
    name: ev.check_estimator(
        estimator,
        lambda truth, rng: rng.normal(truth, SIGMA, COUNT),
        [MEAN],
        information=COUNT / SIGMA**2,
        trials=10_000,
        rng=0,
    )
    for name, estimator in estimators.items()
}

figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.subplots()
for name, check in checks.items():
    counts = ev.histogram(check.estimates, 100, (0, 25))
    axes.stairs(counts.counts, counts.edges, label=f"From {name}: {MEAN + check.bias[0]:.2f}")
axes.set(xlabel="Estimated radius; the truth is 10", ylabel="Trials", yscale="log", ylim=(1, 1e5))
axes.legend()
