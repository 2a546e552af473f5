"""Imputing censored observations, such as "<0.1"."""

import numpy as np
from scipy.special import log_ndtr

from surrevo.bayesopt.models.leave_one_out import predict_leave_one_out
from surrevo.domain.encoding import Encoding
from surrevo.domain.observations import Observations
from surrevo.domain.outcome import Outcome
from surrevo.objective import Array

MIN_UNCENSORED = 8


def impute_censored(outcome: Outcome, observations: Observations, encoding: Encoding) -> Array:
    """Return `observations.y` with each censored value replaced by its conditional expectation."""
    is_censored, y = observations.censoring != 0, observations.y.copy()
    if not is_censored.any() or not np.ptp(y):
        return y
    directions, limits = observations.censoring[is_censored], observations.y[is_censored]
    # Among non-negative values, "<0.1" is a detection limit, and means from 0 to 0.1.
    low = max(outcome.low, 0.0 if y.min() >= 0 else -np.inf)
    distance_to_bound: Array = np.where(directions > 0, outcome.high - limits, limits - low).clip(0)
    # The first pass excludes the censored values, which would otherwise confirm each other.
    excluded_first = is_censored & ((~is_censored).sum() >= MIN_UNCENSORED)
    for is_excluded in (excluded_first, np.zeros_like(is_censored)):
        predicted = predict_leave_one_out(observations.x, encoding, y, is_excluded)
        mean, std = (values[is_censored] for values in predicted)
        z = directions * (mean - limits) / (std + 1e-300)
        inverse_mills_ratio = np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        max_excess = (distance_to_bound / 2).clip(max=3 * y[~is_excluded].std())
        y[is_censored] = limits + directions * (std * (z + inverse_mills_ratio)).clip(0, max_excess)
    return y
