"""The prior over the covariance's hyperparameters.

A hyperparameter vector θ concatenates the log inverse length scales, the warps, the log variances,
the ridge direction and the log variances of any drift. Only active inputs have entries: those that
vary and are not blocks.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from surrevo.arrays import Mask
from surrevo.gp.covariance import TERM_COUNT, Covariance
from surrevo.gp.data import TrainingData
from surrevo.gp.warping import estimate_warp
from surrevo.objective import Array

NUMERIC_INVERSE_LENGTHSCALE, CATEGORICAL_INVERSE_LENGTHSCALE = 3.0, 1.2
"""The prior norm over all inputs: about how many length scales span the unit cube."""
CONSTANT_INVERSE_LENGTHSCALE = 1.5
"""For an input that never varied: its effect is unknown, and it has no trend."""
MATERN_VARIANCE, TREND_VARIANCES = 1.5, (0.1, 0.02, 0.005, 0.005, 0.03)
LEVEL_VARIANCE, BLOCK_VARIANCE, NOISE_VARIANCE = 0.7, 0.01, 0.04
SOURCE_WEIGHT_MEAN, SOURCE_WEIGHT_VARIANCE = 0.7, 0.25
"""Of the sum of all source tasks' weights."""
NORM_STD, LENGTHSCALE_STD, WARP_STD, VARIANCE_STD, RIDGE_STD = 0.5, 0.4, 0.6, 1.5, 0.35
DEGREES_OF_FREEDOM = 3
"""Length scales and warps have Student's t priors, so a few inputs can dominate many idle ones."""
MIN_NOISE_VARIANCE = 1e-6
DRIFT_VARIANCE, DRIFT_VARIANCE_STD, INITIAL_DRIFT_VARIANCE = 0.03, 3.0, 0.5
"""The prior is wide, so a term that the data do not need vanishes. A fit starts from large terms,
since otherwise the covariance function would adapt to a shift first."""


class ThetaParts(NamedTuple):
    """Views of the segments of θ, or of its gradient.

    `log_variances` holds those of the `TERM_COUNT` terms, the source weights, the level offsets,
    the block offsets and the noise.
    """

    log_inverse_lengthscales: Array
    warp: Array
    log_variances: Array
    ridge_direction: Array
    log_drift_variances: Array


@dataclass(frozen=True, eq=False)
class Prior:
    """The prior for the inputs of `data`. Only a dominant block's depends on the targets."""

    data: TrainingData

    @cached_property
    def is_active(self) -> Mask:
        is_active = (np.ptp(self.data.inputs, axis=0) > 0) & ~self.data.is_block
        return is_active | ~is_active.any()

    @cached_property
    def is_active_numeric(self) -> Mask:
        """`is_active`, among the numeric inputs."""
        return self.is_active[~self.data.is_categorical]

    @cached_property
    def location(self) -> Array:
        """The θ on which the prior is centred."""
        weights = (self.data.prior_weights * self.is_active)[self.is_active]
        inverse_lengthscales = np.where(
            self.data.is_categorical[self.is_active],
            CATEGORICAL_INVERSE_LENGTHSCALE,
            NUMERIC_INVERSE_LENGTHSCALE,
        ) * np.sqrt(weights / weights.sum())
        # Centring on the inputs' skewness lets a few points confirm a logarithmic scale.
        warp = estimate_warp(self.data.numeric_inputs[:, self.is_active_numeric])
        variances = [MATERN_VARIANCE, *TREND_VARIANCES, SOURCE_WEIGHT_VARIANCE]
        block_variance = max(BLOCK_VARIANCE, float(self.data.dominant_block_offsets.var()))
        variances += [LEVEL_VARIANCE, block_variance, NOISE_VARIANCE]
        ridge_direction = np.zeros(len(warp))
        drift = np.full(len(self.data.drift_features), np.log(DRIFT_VARIANCE))
        return np.concat(
            [np.log(inverse_lengthscales), warp, np.log(variances), ridge_direction, drift]
        )

    @cached_property
    def initial_theta(self) -> Array:
        """The start of a fit. A zero ridge direction would be a saddle point."""
        theta = self.location.copy()
        self.split(theta).log_drift_variances[:] = np.log(INITIAL_DRIFT_VARIANCE)
        ridge = self.split(theta).ridge_direction
        ridge[:] = RIDGE_STD * np.cos(np.arange(len(ridge))) / np.sqrt(max(len(ridge), 1))
        return theta

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """The lower and upper bounds of θ."""
        ends = (-7.0, -7, -16, -9, -16), (4.0, 7, 5, 9, 12)
        low, high = (np.repeat(each, self._sizes) for each in ends)
        self.split(low).log_variances[-1] = np.log(MIN_NOISE_VARIANCE)
        self.split(high).log_variances[-2:] = ends[1][-1], 1
        return low, high

    def split(self, theta: Array) -> ThetaParts:
        return ThetaParts(*(theta[segment] for segment in self._segments))

    def compute_negative_log_density(self, theta: Array) -> tuple[float, Array]:
        """Return −log p(θ) up to a constant, and its gradient."""
        logs, warp, log_variances, ridge, drift = self.split(theta - self.location)
        deviations, squares = logs - logs.sum() / len(logs), np.exp(2 * logs)
        scales = DEGREES_OF_FREEDOM * LENGTHSCALE_STD**2 + deviations**2
        log_norm = 0.5 * np.log(squares.sum() / len(logs)) / NORM_STD
        grad_deviations = (DEGREES_OF_FREEDOM + 1) * deviations / scales
        grad_logs = grad_deviations - grad_deviations.sum() / len(logs)
        grad_logs += log_norm / NORM_STD * squares / squares.sum()
        warp_power = DEGREES_OF_FREEDOM + len(warp)
        warp_scale = DEGREES_OF_FREEDOM * WARP_STD**2 + warp @ warp
        grad_variances, grad_ridge = log_variances / VARIANCE_STD**2, ridge / RIDGE_STD**2
        value = (DEGREES_OF_FREEDOM + 1) * np.log(scales).sum() + log_norm**2
        value += warp_power * np.log(warp_scale)
        grad_drift = drift / DRIFT_VARIANCE_STD**2
        value += log_variances @ grad_variances + ridge @ grad_ridge + drift @ grad_drift
        gradient = [grad_logs, warp_power * warp / warp_scale, grad_variances, grad_ridge]
        return float(value) / 2, np.concatenate([*gradient, grad_drift])

    def build_covariance(self, theta: Array) -> Covariance:
        logs, warp, log_variances, ridge, drift = self.split(theta)
        is_categorical, is_block = self.data.is_categorical, self.data.is_block
        variances = np.exp(log_variances)
        source_variance, level_variance, block_variance, noise_variance = variances[TERM_COUNT:]
        inverse_lengthscales = _scatter(np.exp(logs), self.is_active)
        weights = inverse_lengthscales / np.sqrt(inverse_lengthscales @ inverse_lengthscales)
        inverse_lengthscales += CONSTANT_INVERSE_LENGTHSCALE * ~(self.is_active | is_block)
        level_variances = np.where(is_block, block_variance, level_variance * weights**2)
        source_count = self.data.source_predictions.shape[1]
        source_fractions = np.ones(source_count) / source_count
        return Covariance(
            is_categorical,
            inverse_lengthscales=inverse_lengthscales,
            ridge_direction=_scatter(ridge, self.is_active_numeric),
            warp=_scatter(warp, self.is_active_numeric),
            trend_weights=weights[~is_categorical],
            variances=variances[:TERM_COUNT],
            level_variances=level_variances[is_categorical],
            noise_variance=float(noise_variance),
            source_weights=SOURCE_WEIGHT_MEAN * source_fractions,
            source_stds=np.sqrt(source_variance * source_fractions),
            drift_variances=tuple(np.exp(drift).tolist()),
        )

    @cached_property
    def _segments(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate(self._sizes, initial=0))]

    @cached_property
    def _sizes(self) -> tuple[int, ...]:
        numeric_count = int(self.is_active_numeric.sum())
        drift_count = len(self.data.drift_features)
        return int(self.is_active.sum()), numeric_count, TERM_COUNT + 4, numeric_count, drift_count


def _scatter(values: Array, mask: Mask) -> Array:
    result = np.zeros(len(mask))
    result[mask] = values
    return result
