"""Transfer learning: each source task's prediction is a trend feature with a learned weight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from surrevo.arrays import BatchFunction, quantize, sample_indices
from surrevo.domain.encoding import Encoding
from surrevo.domain.parameter import Parameter
from surrevo.domain.trial_set import TrialSet
from surrevo.gp.data import TrainingData
from surrevo.gp.fitting import fit_map_hyperparameters
from surrevo.gp.regression import LatentModel, fit_gaussian_process
from surrevo.objective import Array

MAX_HYPERPARAMETER_POINTS, MAX_INDUCING_POINTS = 120, 300
TOLERANCE = 0.02
CLIP_MARGIN = 1.0
"""A prediction is clipped this many standard deviations beyond the source's observed values."""


class SourceTaskModel(NamedTuple):
    """A model of one standardised outcome of a source task.

    Attributes:
        low, high: The limits to which its standardised predictions are clipped.
        std, max_magnitude: Of the observed values, in the outcome's units.
    """

    gp: LatentModel
    low: float
    high: float
    std: float
    max_magnitude: float


@dataclass(frozen=True, eq=False)
class SourceTask:
    """An earlier campaign, with the target task's names and units. `models` is keyed by outcome."""

    name: str
    trial_count: int
    parameters: tuple[Parameter, ...]
    models: Mapping[str, SourceTaskModel]

    @classmethod
    def fit(cls, name: str, trials: TrialSet) -> Self:
        models = {each.name: _fit_source_model(trials, each.name) for each in trials.outcomes}
        return cls(name, len(trials.observed.y), trials.parameters, models)

    def make_predictor(self, outcome: str, parameters: Sequence[Parameter]) -> BatchFunction:
        """Return a function from points of the target `parameters` to standardised predictions."""
        model, encoding = self.models[outcome], Encoding(self.parameters)
        columns = [[p.name for p in parameters].index(own.name) for own in self.parameters]
        level_maps = {
            k: np.nan_to_num(own.map_levels(parameters[j].levels), nan=-1)
            for k, (own, j) in enumerate(zip(self.parameters, columns, strict=True))
            if own.levels
        }

        def predict(x: Array) -> Array:
            x_source = x[:, columns]
            for k, level_map in level_maps.items():
                x_source[:, k] = level_map[x_source[:, k].astype(int)]
            # The source has no information about a parameter that it never varied.
            x_scaled = encoding.scale(x_source) * encoding.varies
            return model.gp.predict(x_scaled).clip(model.low, model.high)

        return predict


def add_source_levels(
    parameters: Sequence[Parameter], source_tasks: Sequence[SourceTask]
) -> tuple[Parameter, ...]:
    """Return `parameters` with the levels that only the source tasks have observed."""
    sources = [parameter for task in source_tasks for parameter in task.parameters]
    return tuple(
        each.with_levels({level for p in sources if p.name == each.name for level in p.levels})
        if each.levels and sources
        else each
        for each in parameters
    )


def _fit_source_model(trials: TrialSet, outcome: str) -> SourceTaskModel:
    observations, encoding = trials.get_observations(outcome), trials.encoding
    std = float(observations.y.std())
    y = quantize(observations.average_replicates((observations.y - observations.y.mean()) / std))
    x, noise_scales = encoding.scale(observations.unique_x), observations.noise_scales
    data = TrainingData(x, y, noise_scales, encoding.is_categorical, encoding.is_block)
    subset = data.take(sample_indices(len(y), MAX_HYPERPARAMETER_POINTS))
    covariance = fit_map_hyperparameters(subset, TOLERANCE).covariance
    gp = fit_gaussian_process(covariance, data, MAX_INDUCING_POINTS)[0]
    low, high = float(y.min()) - CLIP_MARGIN, float(y.max()) + CLIP_MARGIN
    return SourceTaskModel(gp, low, high, std, float(np.abs(observations.y).max()))
