"""The paper's estimator: bisect on k until a line fitted to log σ₁ has zero slope.

This module does not use the closed form, so each verifies the other.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from surrevo.objective import Array
from surrevo.studies.eda.settings import EdaStudy


def find_roots(
    study: EdaStudy, log_sigma: Callable[[Array], Array], count: int
) -> tuple[Array, Array]:
    """Find the k at which σ is stationary, for several selection rules at once.

    Args:
        log_sigma: Maps one k per rule to a (generations, runs, rules) array.
        count: The number of rules.

    Returns:
        Each rule's k, and its standard error.
    """
    # Selection does not widen a population, and two parents lie about 1/population apart.
    low, high = np.full(count, np.log(0.5)), np.full(count, np.log(100.0 * study.population))
    for _ in range(study.steps):
        middle = (low + high) / 2
        log_sigmas = log_sigma(np.exp(middle))
        grows = _fit_slope(log_sigmas, study.average) > 0
        low, high = np.where(grows, low, middle), np.where(grows, middle, high)
    k = np.exp((low + high) / 2)
    # The slope is log k plus a constant, so its error is the relative error of k.
    return k, k * np.hypot(
        _compute_jackknife_error(log_sigmas, study.average), (high - low) / np.sqrt(12)
    )


def _fit_slope(log_sigmas: Array, average: str) -> Array:
    """The slope of the least-squares line through the runs, per generation."""
    pooled = log_sigmas.mean(axis=1) if average == "log" else logsumexp(log_sigmas, axis=1)
    time = np.arange(len(pooled)) - (len(pooled) - 1) / 2
    return time @ pooled / (time @ time)


def _compute_jackknife_error(log_sigmas: Array, average: str) -> Array:
    runs = log_sigmas.shape[1]
    leave_one_out_slopes = [
        _fit_slope(np.delete(log_sigmas, run, axis=1), average) for run in range(runs)
    ]
    return np.sqrt((runs - 1) * np.var(leave_one_out_slopes, axis=0))
