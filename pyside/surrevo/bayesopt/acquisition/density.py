"""The density paper's fitness modes as acquisition functions, on the regressor alone."""

from dataclasses import dataclass

import numpy as np

from surrevo.arrays import quantize, sample_indices
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.models.regressors import MAX_SVR_POINTS
from surrevo.objective import Array
from surrevo.surrogate.modes import MODES, Goal, Surrogate

SOFTPLUS_WIDTH = 0.1


@dataclass(frozen=True)
class _ScaledGoal(Goal):
    """A goal whose distance is unit-free, since the paper adds a pure number to it."""

    span: float = 1.0
    sign: int = 0

    def distance(self, values: Array) -> Array:
        if not self.sign:
            return super().distance(values) / self.span
        # The paper has only targets, so the best observation is one, with a soft hinge beyond it.
        excess = self.sign * (values - self.target) / (SOFTPLUS_WIDTH * self.span)
        return SOFTPLUS_WIDTH * np.logaddexp(0, excess)


class DensityMode:
    """The negated fitness of the mode `method`, for one objective whose model has a regressor."""

    def __init__(self, context: AcquisitionContext, method: str) -> None:
        [objective] = context.normalizer.transformed_objectives.values()
        surrogate = context.surrogates[objective.outcome]
        assert surrogate.model.mean_override
        self._encoding, self._regressor = (
            surrogate.encoding,
            surrogate.model.mean_override.regressor,
        )
        observations = surrogate.observations
        y = quantize(observations.average_replicates(surrogate.calibration.y_transformed))
        target = y[objective.compute_loss(y).argmin()] if objective.sign else objective.target
        goal = _ScaledGoal(float(target), float(np.ptp(y)) or 1.0, objective.sign)
        rows = sample_indices(len(y), MAX_SVR_POINTS)
        features = self._build_features(observations.unique_x[rows])
        self._fitness = MODES[method](Surrogate(self._regressor.model, features, y[rows]), goal)

    def __call__(self, x: Array) -> Array:
        return -self._fitness(self._build_features(x))

    def _build_features(self, x: Array) -> Array:
        return self._regressor.build_features(self._encoding.scale(x))
