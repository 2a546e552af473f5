"""The surrogate of an outcome that has had one value in every trial."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.models.calibration import Calibration, Quality
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate, Posterior
from surrevo.bayesopt.models.transform import OutcomeTransform
from surrevo.domain.objective import OutcomeConstraint
from surrevo.domain.observations import Observations
from surrevo.gp.regression import Predictive
from surrevo.objective import Array

HALF_NOVELTY_DISTANCE = 0.2
"""The root mean square scaled distance from the nearest trial at which novelty is 0.5."""


class _ExactCalibration(Calibration):
    @cached_property
    def quality(self) -> Quality:
        """Every held-out prediction is exact, so more trials cannot improve the model."""
        return Quality(error=0.0, error_of_mean=0.0, explained=1.0, beats_mean=True)


@dataclass(frozen=True, eq=False)
class ConstantSurrogate(CalibratedSurrogate):
    """It predicts the observed value, which recurs with the probability of Laplace's rule.

    Its posterior is 0 except for `conditioned_std`, which is a point's novelty: 0 at an observed
    or pending point, and approaching 1 far from all of them.
    """

    @classmethod
    def from_surrogate(cls, base: CalibratedSurrogate) -> Self:
        observations, value = base.observations, float(np.median(base.observations.y))
        model = replace(
            base.model,
            y=np.full(len(observations.y), value),
            transform=OutcomeTransform(value, abs(value) or 1.0),
            held_out=Predictive(*np.zeros((2, len(observations.unique_x)))),
            mean_override=None,
            is_inflated=False,
        )
        return cls(
            base.outcome, observations, base.encoding, base.features, model, base.perturbations
        )

    @cached_property
    def calibration(self) -> Calibration:
        return _ExactCalibration(self.outcome, self.observations, self.model)

    def condition_on_pending(self, x_pending: Array) -> Callable[[Array], Posterior]:
        known = self.encoding.scale(np.vstack([self.observations.unique_x, x_pending]))

        def compute_posterior(x: Array) -> Posterior:
            squares = np.zeros((len(x), len(known)))
            for j, column in enumerate(self.encoding.scale(x).T):
                differences = column[:, None] - known[:, j]
                squares += differences != 0 if self.encoding.is_categorical[j] else differences**2
            distances = np.sqrt(squares.min(axis=1) / x.shape[1])
            novelty, zeros = distances / (distances + HALF_NOVELTY_DISTANCE), np.zeros(len(x))
            return Posterior(zeros, zeros, zeros, quantize(novelty), zeros, zeros[:, None])

        return compute_posterior

    def predict_mean(self, x: Array) -> Array:
        return np.zeros(len(x))

    def with_regressor(self, seed: int) -> Self:
        return self

    def satisfies(self, constraint: OutcomeConstraint) -> bool:
        """Return whether the observed value does. A censored one lies just beyond its limit."""
        value, direction = self.model.y[:1], np.median(self.observations.censoring)
        if direction:
            value = np.nextafter(value, direction * np.inf)
        return bool(constraint.is_satisfied(value)[0])

    def compute_log_probability(self, constraint: OutcomeConstraint, posterior: Posterior) -> Array:
        """Return log P(a new measurement satisfies `constraint`), shape (n, 1).

        After n distinct points, another value has the probability 1 / (n + 2). If only another
        value can satisfy `constraint`, that is an upper bound, which novel points approach.
        """
        change_probability = 1 / (len(self.observations.unique_x) + 2)
        novelty = posterior.conditioned_std[:, None]
        if self.satisfies(constraint):
            return np.full(novelty.shape, np.log1p(-change_probability))
        return np.log(change_probability * (1 + novelty) / 2)


def is_constant(observations: Observations) -> bool:
    """Return whether there are enough observations for a model, and all have one value."""
    if observations.is_insufficient:
        return False
    return observations.is_nonzero_constant or not observations.y.any()
