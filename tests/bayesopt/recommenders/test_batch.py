"""How single trials are divided between the incumbent's neighbourhood and the rest of the space."""

import numpy as np
import pytest

import surrevo

pytestmark = pytest.mark.usefixtures("jvm")
OPTIMUM = {"a": 1.3, "b": -2.1, "c": 0.6, "d": 1.5, "e": -3.0}
OFFSETS = {"P": 1.5, "Q": -3.0, "R": 0.0, "S": 3.5}
LEVELS = {name: list(OFFSETS) for name in "fgh"}


def compute_offsets(params):
    numeric = [params[name] - value for name, value in OPTIMUM.items()]
    return np.array(numeric + [OFFSETS[params[name]] for name in LEVELS])


def compute_ackley(params):
    """A quadratic trend fits the outer slope so well that the model misses the central funnel."""
    z = compute_offsets(params)
    radial = 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
    return 20 + np.e - radial - np.exp(np.cos(2 * np.pi * z).mean())


def test_single_trials_both_refine_and_fill_the_space_after_apparent_convergence():
    bounds = dict.fromkeys(OPTIMUM, (-5.0, 5.0))
    optimizer = surrevo.Optimizer(minimize="y", bounds=bounds, levels=LEVELS, seed=0)
    optimizer.optimize(compute_ackley, 60)
    distances = np.array(
        [np.linalg.norm(compute_offsets(row)) for _, row in optimizer.trials[28:].iterrows()]
    )
    assert (distances < 4).mean() > 0.5
    assert (distances > 6).mean() > 0.1
