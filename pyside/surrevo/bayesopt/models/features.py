"""The inputs of an outcome's process: parameters, level descriptors and source predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrevo.arrays import BatchFunction, quantize
from surrevo.bayesopt.models.transfer import SourceTask
from surrevo.domain.observations import Observations
from surrevo.domain.parameter import Parameter
from surrevo.domain.trial_set import TrialSet
from surrevo.gp.data import TrainingData
from surrevo.objective import Array

DESCRIPTOR_WEIGHT = 0.5
"""The prior fraction of a categorical parameter's effect that its descriptors explain."""


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Maps scaled points to the inputs of the process for `outcome`.

    Attributes:
        source_tasks: Those that have a model of `outcome`.
        parameters: Those of `trials`, with every level that a point may have.
    """

    trials: TrialSet
    outcome: str
    source_tasks: tuple[SourceTask, ...]
    parameters: tuple[Parameter, ...]

    def __call__(self, x_scaled: Array, sign: float) -> Array:
        """`sign` is −1 if the outcome's transform reverses its direction, and otherwise 1."""
        if not self.source_tasks and not self._descriptors:
            return x_scaled
        parts = [x_scaled]
        for j, table in self._descriptors.items():
            parts.append(table[np.minimum(x_scaled[:, j].astype(int), len(table) - 1)])
        return np.hstack([*parts, sign * self.predict_sources(x_scaled)])

    def predict_sources(self, x_scaled: Array) -> Array:
        """Return each source task's standardised prediction, shape (n, s)."""
        x = self.trials.encoding.unscale(x_scaled)
        columns = [predict(x) for predict in self._predictors]
        return quantize(np.reshape(columns, (len(columns), len(x))).T)

    def build_training_data(
        self, observations: Observations, y: Array, sign: float
    ) -> TrainingData:
        """Return one row per distinct point, with the mean of its replicates' `y`."""
        encoding, dim = self.trials.encoding, len(self.parameters)
        weights = [1 - DESCRIPTOR_WEIGHT * (j in self._descriptors) for j in range(dim)]
        for table in self._descriptors.values():
            weights += [DESCRIPTOR_WEIGHT / table.shape[1]] * table.shape[1]
        padding = np.zeros(len(weights) - dim, bool)
        return TrainingData(
            x=self(encoding.scale(observations.unique_x), sign),
            y=observations.average_replicates(y),
            noise_scales=observations.noise_scales,
            is_categorical=np.concatenate([encoding.is_categorical, padding]),
            is_block=np.concatenate([encoding.is_block, padding]),
            prior_weights=np.array(weights),
        )

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_predictors"}

    @cached_property
    def _descriptors(self) -> dict[int, Array]:
        """By column. The last row is the mean, for a level that has no descriptors."""
        tables = enumerate(map(self.trials.descriptors.get, self.trials.names))
        return {j: np.vstack([t, t.mean(axis=0)]) for j, t in tables if t is not None}

    @cached_property
    def _predictors(self) -> list[BatchFunction]:
        return [task.make_predictor(self.outcome, self.parameters) for task in self.source_tasks]
