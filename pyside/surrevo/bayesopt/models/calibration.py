"""What the out-of-sample residuals say about a model: its error, and the scale of its intervals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from surrevo.arrays import Mask, quantize
from surrevo.bayesopt.models.fitting import OutcomeModel
from surrevo.domain.observations import Observations
from surrevo.domain.outcome import Outcome
from surrevo.objective import Array

CONFIDENCE = 0.9
NORMAL_QUANTILE = float(ndtri((1 + CONFIDENCE) / 2))
NULL_R2_FACTOR = 10
"""On n points of pure noise, fitting can raise the held-out R² to nearly this over n."""


@dataclass(frozen=True)
class Quality:
    """A model's accuracy on held-out rows.

    Attributes:
        error: The root mean square error, in the outcome's units.
        error_of_mean: The same for always predicting the mean.
        explained: The held-out R², on the model's scale if that is logarithmic.
        beats_mean: Whether `explained` exceeds what noise can give on so few points.
    """

    error: float
    error_of_mean: float
    explained: float
    beats_mean: bool


@dataclass(frozen=True, eq=False)
class Calibration:
    """Statistics of a model's residuals. They are on the model's scale, unless stated otherwise."""

    outcome: Outcome
    observations: Observations
    model: OutcomeModel

    @cached_property
    def y_transformed(self) -> Array:
        return quantize(self.model.transform.apply(self.model.y))

    @cached_property
    def validation_mask(self) -> Mask:
        """Which observations have a held-out prediction: all, unless there are many."""
        return ~np.isnan(self._held_out_mean)

    @cached_property
    def held_out(self) -> Array:
        """The held-out prediction of each validated observation, in the outcome's units."""
        values = self.model.transform.invert(self._held_out_mean[self.validation_mask])
        return np.clip(values, self.outcome.low, self.outcome.high)

    @cached_property
    def rmse(self) -> float:
        return self._compute_rms((self._held_out_mean - self.y_transformed)[self.validation_mask])

    @cached_property
    def replicate_std(self) -> float:
        return self.observations.compute_replicate_std(self.y_transformed)

    @cached_property
    def std_scale(self) -> float:
        """The conformal factor on predictive stds with which intervals cover `CONFIDENCE`."""
        if not np.ptp(self.model.y) or self.observations.is_insufficient:
            return 1.0
        variances = self.model.held_out.variance[self.observations.group_ids]
        scores = np.abs(self._held_out_mean - self.y_transformed)
        scores /= np.sqrt(variances + self.replicate_std**2)
        level = min(1.0, CONFIDENCE * (1 + 1 / len(self.observations.unique_x)))
        return float(np.quantile(scores[self.validation_mask], level)) / NORMAL_QUANTILE

    @cached_property
    def quality(self) -> Quality:
        y = self.model.y[self.validation_mask]
        error, error_of_mean = self._compute_rms(y - self.held_out), self._compute_std(y)
        r2 = explained = 1 - (error / error_of_mean) ** 2 if error_of_mean else 0.0
        if self.model.transform.warp:
            variance = self._compute_std(self.y_transformed[self.validation_mask]) ** 2 or np.inf
            explained = 1 - self.rmse**2 / variance
        null_r2 = min(max(NULL_R2_FACTOR / len(self.observations.unique_x), 0.02), 0.6)
        beats_mean = explained > null_r2 and r2 > 0 and not self.observations.is_insufficient
        return Quality(error, error_of_mean, float(explained), bool(beats_mean))

    @cached_property
    def _held_out_mean(self) -> Array:
        mean = self.model.held_out.mean
        if override := self.model.mean_override:
            mean = mean + override.weight * (override.held_out - mean)
        return mean[self.observations.group_ids]

    def _compute_rms(self, values: Array) -> float:
        weights = self.observations.weights[self.validation_mask]
        return float(np.sqrt(values**2 @ weights / weights.sum()))

    def _compute_std(self, values: Array) -> float:
        weights = self.observations.weights[self.validation_mask]
        return (
            self._compute_rms(values - values @ weights / weights.sum()) if np.ptp(values) else 0.0
        )
