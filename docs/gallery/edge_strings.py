"""The memo's figures 6 and 7: the right curvature term depends on how the points scatter."""

import numpy as np
from matplotlib.figure import Figure

import equivar as ev

RADIUS, SIGMA, SHAPE = 64, 20, (500, 1000)
rng = np.random.default_rng(0)
angles = rng.uniform(0, 2 * np.pi, SHAPE)
outwards = np.stack([np.cos(angles), np.sin(angles)], -1)
normal = rng.normal(RADIUS, SIGMA, SHAPE).clip(0)
# A connected string has more points where it is further out, in proportion to the radius.
string = rng.choice(normal.ravel(), SHAPE, p=normal.ravel() / normal.sum())
points = {
    "radial": normal[..., None] * outwards,
    "isotropic": RADIUS * outwards + rng.normal(0, SIGMA, outwards.shape),
    "edge_string": string[..., None] * outwards,
}
radii = {
    noise: {scatter: ev.fit_circle(each, sigma=SIGMA, scatter=scatter).radius for scatter in points}
    for noise, each in points.items()
}

figure = Figure(figsize=(10, 6), layout="constrained")
for (above, below), noise in zip(figure.subplots(2, 3).T, points, strict=True):
    above.plot(*points[noise][0].T, ".", markersize=2)
    above.plot(*(RADIUS * outwards[0].T), "k,")
    above.set(aspect=1, title=f"{noise} noise", xlim=(-130, 130), ylim=(-130, 130))
    for scatter, found in radii[noise].items():
        below.hist(found, 60, range=(53, 75), histtype="step", label=f'scatter="{scatter}"')
    below.axvline(RADIUS, color="black", linestyle="--")
    below.set_xlabel("Fitted radius")
figure.legend(*below.get_legend_handles_labels(), loc="outside lower center", ncols=3)
