"""Exploration of a secondary peak, whose height a model that is fitted elsewhere underestimates."""

from dataclasses import dataclass

import numpy as np

from surrevo.arrays import Mask, quantize
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.acquisition.expected_improvement import LogExpectedImprovement
from surrevo.bayesopt.acquisition.feasibility import Posteriors
from surrevo.objective import Array

MIN_VALLEY_DEPTH = 0.1
"""In units of the normalised objective, whose observed range is 1."""
_SEGMENT_FRACTIONS = (0.25, 0.5, 0.75)
_OUTSIDE_PENALTY = 50.0


@dataclass(frozen=True, eq=False)
class Basin:
    """The points that a valley of the posterior mean separates from each of some higher peaks.

    Attributes:
        higher_peaks: Shape (k, d).
        best_value: The highest normalised objective that is predicted for a trial in the basin.
    """

    higher_peaks: Array
    best_value: float

    def create_exploration(
        self, context: AcquisitionContext, baseline: Array, x_pending: Array
    ) -> BasinImprovement:
        """An `ExplorationFactory`. `best_value` replaces `baseline`."""
        return BasinImprovement(context, np.array([[self.best_value]]), x_pending, self)


@dataclass(frozen=True, eq=False)
class BasinImprovement(LogExpectedImprovement):
    """Log expected improvement, with a penalty outside `basin`."""

    basin: Basin

    def compute_log_utility(self, x: Array, posteriors: Posteriors) -> Array:
        is_inside = is_separated(self.context, x, self.basin.higher_peaks)
        return super().compute_log_utility(x, posteriors) - _OUTSIDE_PENALTY * ~is_inside


def is_separated(context: AcquisitionContext, x: Array, peaks: Array) -> Mask:
    """Return for which points the segment to each of `peaks` dips by `MIN_VALLEY_DEPTH`.

    This is the hill-valley test, on the posterior mean of the only objective. Along a segment, a
    point keeps its levels.
    """
    derived_names = {each.name for each in context.problem.derived}
    columns = [
        j
        for j, each in enumerate(context.problem.parameters)
        if not (each.levels or each.is_nuisance or each.name in derived_names)
    ]
    values, indices = predict_objective(context, x), np.arange(len(x))
    for peak in peaks:
        if not len(indices):
            break
        starts = np.tile(x[indices], (len(_SEGMENT_FRACTIONS), 1))
        fractions = np.repeat(_SEGMENT_FRACTIONS, len(indices))
        changes = {j: starts[:, j] + fractions * (peak[j] - starts[:, j]) for j in columns}
        # A formula may be undefined between two points.
        points = context.perturbation(starts, changes)
        along = predict_objective(context, np.where(np.isfinite(points), points, starts))
        depths = values[indices] - along.reshape(-1, len(indices)).min(axis=0)
        indices = indices[quantize(depths) >= MIN_VALLEY_DEPTH]
    return np.isin(np.arange(len(x)), indices)


def predict_objective(context: AcquisitionContext, x: Array) -> Array:
    """Return the normalised posterior mean of the only objective, shape (n,)."""
    [objective] = context.problem.objectives
    surrogate = context.surrogates[objective.outcome]
    # The mean alone is several times cheaper, but it does not average over scenarios.
    is_averaged = surrogate.perturbations or not len(x)
    mean = surrogate.compute_posterior(x).mean if is_averaged else surrogate.predict_mean(x)
    return context.normalizer.normalize(objective, mean)
