"""Calls the fitness with full batches of new points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from surrevo.objective import Array, Fitness
from surrevo.optimize.surrogate_eda.archive import Archive
from surrevo.optimize.surrogate_eda.region import FeasibleRegion

_DRAWS_PER_FILLER = 20


@dataclass(frozen=True)
class BatchEvaluator:
    """No point is evaluated twice, since the objective is deterministic.

    Attributes:
        fitness: Gives an infeasible point a penalty, without calling the objective.
    """

    fitness: Fitness
    region: FeasibleRegion
    archive: Archive
    batch_size: int

    def evaluate_points(self, points: Array, sample_points: Callable[[int], Array]) -> Array:
        """Return the fitness of `points`. `sample_points` supplies those that fill the batch."""
        archive, values = self.archive, np.empty(len(points))
        is_feasible = self.region.compute_violations(points) == 0
        batch = archive.select_new(points[is_feasible])
        if filler_count := -len(batch) % self.batch_size:
            draws = sample_points(_DRAWS_PER_FILLER * filler_count)
            draws = draws[self.region.compute_violations(draws) == 0]
            batch = archive.select_new(np.vstack([batch, draws]))[: len(batch) + filler_count]
        if len(submitted := np.vstack([batch, points[~is_feasible]])):
            outputs = self.fitness(self.region.space.to_original(submitted))
            archive.add(batch, outputs[: len(batch)])
            values[~is_feasible] = outputs[len(batch) :]
        values[is_feasible] = archive.get_values(points[is_feasible])
        return values
