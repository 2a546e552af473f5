"""Search one density-adjusted surrogate with both optimisers, which take the same fitness."""

import numpy as np

import surrevo
from surrevo.surrogate import MODES, Gaussian, Goal, Surrogate, SvrSettings, fit_svr


def compute_sphere(x):
    return np.sum(x**2, axis=1)


# The training points cover only the centre of the search box.
rng = np.random.default_rng(0)
x = rng.uniform(-2, 2, (300, 4))
y = compute_sphere(x) + rng.normal(0, 0.1, len(x))
surrogate = Surrogate(fit_svr(x, y, SvrSettings(Gaussian(sigma=2), c=10)), x, y)

for mode in ("predicted", "density", "density-input"):
    fitness = MODES[mode](surrogate, Goal(target=9))
    for method in ("ga", "eda"):
        best_x = surrevo.minimize(fitness, [(-6, 6)] * 4, method=method, generations=100).x
        [true_value] = compute_sphere(best_x[None])
        print(f"{mode:>13}, {method:>3}: target 9, true value {true_value:.1f}")
