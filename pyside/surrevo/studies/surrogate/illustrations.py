"""The data for our versions of the paper's Figures 1 to 4."""

from typing import Any

import numpy as np
lazy from scipy.stats import gaussian_kde

from surrevo.objective import Array
from surrevo.studies.surrogate.training import EPSILON, Source
from surrevo.surrogate import Density, Gaussian, Surrogate, SvrSettings, adjust, fit_svr


def sample_parity_data(source: Source, surrogate: Surrogate) -> dict[str, list[float]]:
    """Figure 1: true, predicted and adjusted values at random points of the box."""
    study, rng = source.study, np.random.default_rng(source.derive_seed("parity"))
    benchmark = study.benchmarks[source.function]
    points = rng.uniform(*benchmark.bounds, (60, study.dimension))
    predicted = surrogate.model.predict(points)
    adjusted = adjust(predicted, surrogate.output_support(predicted), study.r, study.s)
    return _convert_to_lists(
        true=benchmark.function(points), predicted=predicted, adjusted=adjusted
    )


def compute_adjustment_surface(r: float, s: float) -> dict[str, Array]:
    """Figure 2."""
    value, p = np.meshgrid(np.linspace(0, 100, 101), np.linspace(0.05, 1, 96))
    return {"value": value, "p": p, "adjusted": adjust(value, p, r, s)}


def compute_break_even_curves() -> dict[tuple[int, int], tuple[Array, Array]]:
    """Figure 3: by (r, s), the fixed point of the adjustment at each p."""
    p = np.linspace(0.05, 0.999, 200)
    curves = {}
    for r in (2, 3, 4):
        for s in (2, 3, 4):
            step = adjust(np.zeros_like(p), p, r, s)
            slope = adjust(np.ones_like(p), p, r, s) - step
            curves[r, s] = p, step / (1 - slope)
    return curves


def compute_parabola_example(seed: int) -> dict[str, Any]:
    """Figure 4: an SVR of y = x², from normal inputs, beside the data's densities."""
    rng = np.random.default_rng(seed)
    x, test_x = rng.normal(0, 1, 60), rng.uniform(-3, 3, 25)
    data = np.column_stack([x, x**2])
    model = fit_svr(x[:, None], x**2, SvrSettings(Gaussian(1), 10, EPSILON))
    axes = np.linspace([-3.2, -1], [3.2, 10], 60)
    joint = gaussian_kde(data.T)(np.reshape(np.meshgrid(*axes.T), (2, -1)))
    return _convert_to_lists(
        train=np.array([x, x**2, model.predict(x[:, None])]),
        test=np.array([test_x, test_x**2, model.predict(test_x[:, None])]),
        axes=axes.T,
        marginals=Density.fit(data)(axes).T,
        joint=joint.reshape(len(axes), -1),
    )


def _convert_to_lists(**arrays: Array) -> dict[str, Any]:
    return {name: np.asarray(array).tolist() for name, array in arrays.items()}
