"""The notes' worked examples."""

import numpy as np

import equivar as ev

rng = np.random.default_rng(0)

# 10.1: a Gaussian's mean and covariance, and the same with one entry known.
samples = rng.multivariate_normal([1, 2], [[2, 0.8], [0.8, 1]], 500)
free = ev.Gaussian.fit(samples)
constrained = ev.Gaussian.fit(samples, known=[[np.nan, 0.8], [0.8, np.nan]])

# 10.2: inverse depth.
depth = ev.inverse_depth(
    [(400, 260)],
    [(448, 265)],
    [[1, 0.3], [0.3, 0.5]],
    camera=[[500, 0, 320], [0, 500, 240]],
    rotation=(0, 0.05, 0),
    translation=(0.2, 0.05, 0.1),
)

# 10.3: a covariance that depends on the parameters.
model = ev.model_likelihood(
    lambda p: [p[0], p[0] * p[1]],
    [2, 1],
    [1, 2],
    covariance=lambda p: [[p[1] ** 2, p[0] / 2], [p[0] / 2, 2]],
)

# 10.5: the information of a mean is N C⁻¹, in either form; and Lucas and Kanade's variance.
informations = [
    ev.fisher_information(
        lambda mean, x: ev.Gaussian(mean, free.covariance).logpdf(x), samples, free.mean, form=form
    )
    for form in ("observed", "outer_product")
]
ramp = 5 * np.arange(7.0)
step = ev.lucas_kanade(ramp, ramp - 1.5, sigma=1)

# 11.1: the two medicines, and one pixel against another.
medicine = ev.proportion_test(3, 100, 0, 100, tail="upper")
threshold = ev.chi2_threshold(0.005, 1)
too_good = ev.p_value(0.02, 1, tail="lower")

# 11.2: where a 3 x 3 patch stops being "the same", under each of the three priors.
thresholds = ev.bayes_threshold(9, 100, null_prior=[0.5, 0.95, 1e-6])

# 11.4: a patch under noise and a change of light. The notes' σ_s = 2 is that of a difference.
patch = np.arange(10.0, 100, 10)
difference = np.array([1, -2, 3, 0, 2, 5, 1, 4, 6])
test = ev.compare_patches(
    patch, patch + difference, sigma=2**0.5, light_sigma=0.05, template="first"
)
