"""Minimise your own vectorised function, with the Jenetics GA and with the Gaussian EDA."""

import numpy as np

import surrevo


def compute_ellipsoid(x):
    return np.sum(np.arange(1, 7) * (x - 1.5) ** 2, axis=1)


bounds = [(-5, 5)] * 6
for options in ({"encoding": "real"}, {"encoding": "gray"}, {"method": "eda", "target": 1e-12}):
    result = surrevo.minimize(compute_ellipsoid, bounds, seed=1, **options)
    print(f"{options}: {result.fun:.2g} after {result.nfev:,} evaluations")
