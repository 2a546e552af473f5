"""From a posterior to the outcome's units: prediction intervals, and interval probabilities."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtri

from surrevo.arrays import quantize
from surrevo.bayesopt.models.calibration import CONFIDENCE, NORMAL_QUANTILE
from surrevo.bayesopt.models.formula import FormulaSurrogate, draw_measurements
from surrevo.bayesopt.models.propagation import compute_quantiles
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate, Posterior
from surrevo.domain.outcome import Outcome
from surrevo.objective import Array

MIN_BINARY_NOISE_STD = 0.15
"""The least noise that a regression on zeros and ones is assumed to have."""
BINARY_SCORE_BIAS = 0.6
"""The selection bias in the normal score z of passing, which loses this multiple of tanh(z) if
z > 0. A search ends where the fitted boundary of the passing region is too optimistic."""
LOGISTIC_SLOPE = 1.7
"""With this slope, the logistic function approximates the normal distribution function."""
INTERVAL_DRAW_COUNT = 1024
_FORMULA_BLOCK_SIZE = 200
MIN_CLIPPED_FRACTION = 0.35
"""An assumed limit that would leave less than this of an interval is not applied."""


class Prediction(NamedTuple):
    """The median and a 90% interval of one new measurement, each of shape (n,).

    For a binary outcome, they are of the probability that it is 1.
    """

    predicted: Array
    lower: Array
    upper: Array


def predict_interval(surrogate: CalibratedSurrogate, x: Array) -> Prediction:
    """Predict at `x`, within the outcome's hard limits. Every shown prediction comes from here."""
    if isinstance(surrogate, FormulaSurrogate):
        return _predict_formula(surrogate, x)
    posterior = surrogate.inflate_for_selection_bias(surrogate.compute_posterior(x))
    mean, std, outcome = posterior.mean, posterior.latent_std, surrogate.outcome
    noise_std = np.hypot(posterior.noise_std, posterior.scenario_offsets.std(axis=1))
    half_width = NORMAL_QUANTILE * (std if outcome.is_binary else np.hypot(std, noise_std))
    ends = np.array([mean - half_width, mean + half_width])
    if outcome.is_binary:
        noise_std = _get_binary_noise_std(surrogate, noise_std)
        median = _compute_binary_probability(surrogate, mean, np.hypot(std, noise_std))
        lower, upper = np.sort(_compute_binary_probability(surrogate, ends, noise_std), axis=0)
        return Prediction(median, np.minimum(lower, median), np.maximum(upper, median))
    invert = surrogate.model.transform.invert
    lower, upper = np.sort(invert(ends).clip(outcome.low, outcome.high), axis=0)
    return Prediction(invert(mean).clip(outcome.low, outcome.high), lower, upper)


def clip_to_assumed_limits(prediction: Prediction, outcome: Outcome) -> Prediction:
    """Clip to the outcome's assumed limits, except where the model contradicts them."""
    low, high = outcome.assumed_limits
    clipped = Prediction(*np.clip(prediction, low, high))
    width = prediction.upper - prediction.lower
    is_clipped = clipped.upper - clipped.lower >= MIN_CLIPPED_FRACTION * width
    is_clipped |= (low < prediction.predicted) & (prediction.predicted < high)
    return Prediction(*np.where(is_clipped, clipped, prediction))


def compute_log_interval_probability(
    surrogate: CalibratedSurrogate, posterior: Posterior, low: float, high: float
) -> Array:
    """Return log P(`low` ≤ a new measurement ≤ `high`) by point and scenario, shape (n, c)."""
    outcome, noise_std = surrogate.outcome, posterior.noise_std
    is_impossible = low > outcome.high or high < outcome.low
    if is_impossible or (outcome.is_binary and not (low <= 0 <= high or low <= 1 <= high)):
        return np.full(posterior.scenario_offsets.shape, -np.inf)
    if outcome.is_binary:
        low, high = 0.5 if low > 0 else 0, 0.5 if high < 1 else 1
        noise_std = _get_binary_noise_std(surrogate, noise_std)
    # Predictions are clipped to the hard limits, so the mass beyond one lies at that limit.
    ends = -np.inf if low <= outcome.low else low, np.inf if high >= outcome.high else high
    limits = np.sort(quantize(surrogate.model.transform.apply(np.array(ends))))
    std = np.hypot(posterior.latent_std, noise_std) + 1e-9
    deviations = limits[:, None, None] - posterior.mean[:, None] - posterior.scenario_offsets
    z_low, z_high = deviations / std[:, None]
    # Reflected into the lower tail, where `log_ndtr` is accurate.
    z_near, z_far = np.minimum(z_high, -z_low), np.minimum(z_low, -z_high)
    if outcome.is_binary and surrogate.model.is_inflated:
        z_near -= BINARY_SCORE_BIAS * np.tanh(np.maximum(z_near, 0))
    log_near, log_far = log_ndtr(z_near), log_ndtr(z_far)
    return log_near + np.log(-np.expm1(log_far - log_near) + 1e-300)


def compute_resolution(surrogate: CalibratedSurrogate, value: float) -> float:
    """Return the held-out error near `value`, in the outcome's units. Finer digits are noise."""
    transform, rmse = surrogate.model.transform, max(surrogate.calibration.rmse, 0.01)
    return abs(float(transform.invert(transform.apply(np.array(value)) + rmse)) - value)


def compute_required_score(surrogate: CalibratedSurrogate, probability: float) -> float:
    """Return the normal score at which a binary outcome has the required `probability`.

    Both its interval probability and its prediction reach it there, though the prediction only
    as far as the rule of succession allows.
    """
    margin = 1 / (len(surrogate.observations.y) + 2)
    unbounded = (np.clip(probability, 2 * margin, 1 - 2 * margin) - margin) / (1 - 2 * margin)
    score = float(ndtri(probability))
    return max(score, float(logit(unbounded)) / LOGISTIC_SLOPE) if probability > 0.5 else score


def _predict_formula(surrogate: FormulaSurrogate, x: Array) -> Prediction:
    """Return quantiles of the formula over draws of its components, in every scenario."""
    components, levels = surrogate.components, (0.5, (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)
    quantiles = np.empty((len(levels), len(x)))
    for start in range(0, len(x), _FORMULA_BLOCK_SIZE):
        block = x[(rows := slice(start, start + _FORMULA_BLOCK_SIZE))]
        posteriors = {
            name: each.inflate_for_selection_bias(each.compute_posterior(block))
            for name, each in components.items()
        }
        draws = draw_measurements(components, posteriors, INTERVAL_DRAW_COUNT)
        values = surrogate.evaluate_draws(block, draws).reshape(len(block), -1)
        quantiles[:, rows] = compute_quantiles(values, levels)
    return Prediction(*quantiles)


def _get_binary_noise_std(surrogate: CalibratedSurrogate, noise_std: Array) -> Array:
    return np.maximum(noise_std * 0.8, MIN_BINARY_NOISE_STD / surrogate.model.transform.std)


def _compute_binary_probability(surrogate: CalibratedSurrogate, mean: Array, std: Array) -> Array:
    """A logistic link, bounded away from 0 and 1 by Laplace's rule of succession."""
    transform, margin = surrogate.model.transform, 1 / (len(surrogate.observations.y) + 2)
    z = transform.sign * (mean - transform.apply(np.array(0.5))) / std
    return margin + (1 - 2 * margin) * expit(LOGISTIC_SLOPE * z)
