"""What the model of one outcome is fitted to."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from surrevo.arrays import quantize, sample_indices
from surrevo.bayesopt.models.features import FeatureMap
from surrevo.bayesopt.models.transform import OutcomeTransform
from surrevo.domain.encoding import Encoding
from surrevo.domain.observations import Observations
from surrevo.domain.outcome import Outcome
from surrevo.gp.data import TrainingData
from surrevo.gp.drift import build_drift_features
from surrevo.objective import Array

MAX_HYPERPARAMETER_POINTS = 450
"""Their fit is cubic in the number of points, so it uses a subset of this size."""


class TrainingSet(NamedTuple):
    """What the model of one outcome is fitted to."""

    outcome: Outcome
    observations: Observations
    encoding: Encoding
    features: FeatureMap

    def build_data(self, y: Array, transform: OutcomeTransform) -> TrainingData:
        observations = self.observations.transform_errors(transform.apply)
        data = self.features.build_training_data(observations, transform.apply(y), transform.sign)
        return replace(data, y=quantize(data.y))

    def build_timed_data(self, y: Array, transform: OutcomeTransform) -> TrainingData:
        """As `build_data`, with drift features, for observations that are split by time."""
        assert self.observations.ages is not None
        first_indices = np.unique(self.observations.group_ids, return_index=True)[1]
        features = build_drift_features(self.observations.ages[first_indices])
        return replace(self.build_data(y, transform), drift_features=features)

    def split_by_time(self) -> Self:
        return self._replace(observations=self.observations.split_by_time())


def subsample_data(data: TrainingData) -> TrainingData:
    return data.take(sample_indices(len(data.y), MAX_HYPERPARAMETER_POINTS))
