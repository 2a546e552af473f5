"""The process of a model that was saved with several hyperparameter samples."""

from dataclasses import dataclass

import numpy as np

from surrevo.arrays import BatchFunction
from surrevo.gp.regression import GaussianProcess
from surrevo.objective import Array


@dataclass(frozen=True, eq=False)
class ProcessMixture:
    """An equally weighted mixture, as a `LatentModel`. The components share their points."""

    components: tuple[GaussianProcess, ...]

    @property
    def noise_variance(self) -> float:
        return float(np.mean([gp.noise_variance for gp in self.components]))

    def predict(self, x: Array) -> Array:
        return np.mean([gp.predict(x) for gp in self.components], axis=0)

    def condition_on_pending(self, x_pending: Array) -> BatchFunction:
        functions = [gp.condition_on_pending(x_pending) for gp in self.components]

        def compute_moments(x: Array) -> Array:
            by_component = np.array([function(x) for function in functions])
            moments, between = by_component.mean(axis=0), by_component[..., :1].var(axis=0)
            moments[:, 1:3] = np.sqrt((by_component[..., 1:3] ** 2).mean(axis=0) + between)
            return moments

        return compute_moments
