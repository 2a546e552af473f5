"""Deterministic quasi-Monte Carlo draws of outcomes, and statistics of functions of those draws.

Draws lie along the last axis of every array.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtri

from surrevo.arrays import quantize
from surrevo.domain.objective import OutcomeConstraint
from surrevo.objective import Array

MAX_SCORE = 1.6
"""Moments ignore the order statistics beyond this normal score, since a ratio has heavy tails."""
MAX_MARGIN = 1e4
"""In stds. A draw at which a formula is undefined violates its constraint by this much."""
_RADICANDS = (2, 3, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)


@cache
def get_normal_scores(count: int) -> Array:
    """Return the standard normal quantiles at the midpoints of `count` equal strata."""
    return ndtri((np.arange(count) + 0.5) / count)


@cache
def get_normal_draws(dimension: int, count: int) -> Array:
    """Return uncorrelated standard normal draws from a Kronecker sequence, (dimension, count)."""
    steps = np.array([1 / count, (5**0.5 - 1) / 2, *np.sqrt(_RADICANDS)])[:dimension]
    ranks = (np.outer(steps, np.arange(count) + 0.5) % 1).argsort(axis=1).argsort(axis=1)
    draws = (scores := get_normal_scores(count))[ranks]
    correlation = draws @ draws.T / (scores @ scores)
    return np.linalg.solve(np.linalg.cholesky(correlation), draws)


def fit_normal(draws: Array) -> tuple[Array, Array]:
    """Return the mean and std of the normal distribution that fits the central quantiles."""
    scores = get_normal_scores(draws.shape[-1])
    is_central = np.abs(scores) < MAX_SCORE
    central, scores = np.sort(draws, axis=-1)[..., is_central], scores[is_central]
    return central.mean(axis=-1), np.maximum(central @ scores / (scores @ scores), 0)


def compute_quantiles(draws: Array, levels: Sequence[float]) -> Array:
    """Return quantiles of each row's defined draws, shape (levels, n). NaN if it has none."""
    ordered, counts = np.sort(draws, axis=1), (~np.isnan(draws)).sum(axis=1)
    indices = np.outer(levels, counts).astype(int)
    return ordered[np.arange(len(draws)), indices]


def compute_margins(constraint: OutcomeConstraint, draws: Array) -> Array:
    """Return each draw's signed distance inside `constraint`, in stds of the draws."""
    margins = np.minimum(draws - constraint.low, constraint.high - draws)
    defined = draws
    if (is_undefined := np.isnan(draws)).any():
        defined = np.where(is_undefined, np.nan_to_num(np.fmin.reduce(draws, -1))[..., None], draws)
    mean, std = fit_normal(defined)
    scale = np.maximum(std, 1e-9 * np.abs(mean) + 1e-150)[..., None]
    return np.minimum(np.fmax(margins / scale, -MAX_MARGIN), MAX_MARGIN)


def compute_log_nonnegative_probability(margins: Array) -> Array:
    """Return log P(margin ≥ 0). It interpolates normal scores, so it has a gradient in the tails.

    Args:
        margins: Draws with a std of about 1.
    """
    ordered, scores = np.sort(margins, axis=-1), get_normal_scores(margins.shape[-1])
    index = (ordered < 0).sum(axis=-1, keepdims=True)
    below, above = np.maximum(index - 1, 0), np.minimum(index, len(scores) - 1)
    low, high = np.take_along_axis(ordered, below, -1), np.take_along_axis(ordered, above, -1)
    slope = np.divide(
        scores[above] - scores[below], high - low, out=np.ones_like(low), where=high > low
    )
    return log_ndtr(quantize(slope * low - scores[below]))[..., 0]
