"""Exploration of the largest empty ball, which may hide a peak that no model anticipates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.acquisition.expected_improvement import ExplorationFunction
from surrevo.bayesopt.acquisition.feasibility import Posteriors
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.trial import TrialStatus
from surrevo.feasibility.repair import project
from surrevo.gp.covariance import compute_squared_distances
from surrevo.objective import Array

SAMPLE_SIZE = 1_000
MIN_COVERED_FRACTION, MIN_VAST_FRACTION = 0.7, 0.25
"""Of a parameter's range, and of the space. A space-filling design covers more and leaves less."""
_BLOCK_SIZE, _CENTER_BLOCK_SIZE, _OVERSAMPLING = 2_000, 250, 10


@dataclass(frozen=True, eq=False)
class EmptyBallVolume(ExplorationFunction):
    """The log of the fraction of the space that is nearer to a point than any trial is.

    Its maximum is the dispersion of the finished and pending trials. It depends on neither the
    outcomes nor the seed, and a further trial can only lower it.
    """

    @cached_property
    def samples(self) -> Array:
        return sample_space(self.context)

    def compute_log_utility(self, x: Array, posteriors: Posteriors) -> Array:
        blocks = np.split(x, range(_CENTER_BLOCK_SIZE, len(x), _CENTER_BLOCK_SIZE))
        counts = np.concatenate([self._count_samples_in_ball(block) for block in blocks])
        return np.log((counts + 0.5) / len(self.samples))

    def _count_samples_in_ball(self, x: Array) -> Array:
        centers, trials = self._to_coordinates(x), self._trial_coordinates
        blocks = np.split(trials, range(_BLOCK_SIZE, len(trials), _BLOCK_SIZE))
        squares = [compute_squared_distances(centers, block).min(axis=1) for block in blocks]
        # On a grid, samples lie exactly on the sphere. They are outside it in any units.
        radii = np.maximum(np.sqrt(np.min(squares, axis=0)) - 1e-6, 0)[:, None]
        is_inside = compute_squared_distances(centers, self._sample_coordinates) < radii**2
        counts: Array = is_inside.sum(axis=1, dtype=np.uint32).astype(float)
        return counts

    @cached_property
    def _sample_coordinates(self) -> Array:
        return self._to_coordinates(self.samples)

    @cached_property
    def _trial_coordinates(self) -> Array:
        trials = self.context.trials
        finished = trials.x[trials.get_status_mask(TrialStatus.COMPLETED, TrialStatus.FAILED)]
        return self._to_coordinates(np.vstack([finished, self.x_pending]))

    def _to_coordinates(self, x: Array) -> Array:
        """Scale each searched range to 1. Other parameters do not count."""
        region, problem = self.context.region, self.context.problem
        derived_names = {each.name for each in problem.derived}
        is_searched = region.is_free & [
            not (each.is_nuisance or each.name in derived_names) for each in problem.parameters
        ]
        encoding, spans = region.encoding, np.ptp(region.scaled_extent, axis=0)
        spans = np.where(is_searched & ~encoding.is_categorical, spans, 1)
        return encoding.encode_one_hot(quantize(encoding.scale(x) * is_searched / spans))


def has_vast_empty_ball(context: AcquisitionContext, x_pending: Array) -> bool:
    """Return whether finished trials cover only part of some range, and a vast region has none.

    There the variance is highest in the far corners, which say little about the rest of it.
    """
    region, trials = context.region, context.trials
    is_used = region.is_free & ~region.encoding.is_categorical
    is_used &= [not parameter.is_nuisance for parameter in context.problem.parameters]
    x = trials.x[trials.get_status_mask(TrialStatus.COMPLETED, TrialStatus.FAILED)]
    covered = np.ptp(np.clip(region.encoding.scale(x), *region.scaled_extent), axis=0)
    is_partial = covered < MIN_COVERED_FRACTION * np.ptp(region.scaled_extent, axis=0)
    if context.space.is_finite or not is_partial[is_used].any():
        return False
    function = EmptyBallVolume(context, context.normalizer.observed_front, x_pending)
    return bool(function(function.samples).max() > np.log(MIN_VAST_FRACTION))


def sample_space(context: AcquisitionContext) -> Array:
    """Return random points of the space. Unlike `region.samples`, they ignore the seed."""
    if not isinstance(space := context.space, BoxSpace):
        return context.region.samples
    draw_count = SAMPLE_SIZE * (_OVERSAMPLING if space.linear_constraints else 1)
    points = space.from_unit(np.random.default_rng(0).random((draw_count, len(space.low))))
    if space.linear_constraints:
        # Projected points pile up on the boundary, so those that need no projection come first.
        is_outside = space.compute_excess(points @ space.matrix.T).any(axis=1)
        points = points[np.argsort(is_outside, stable=True)[:SAMPLE_SIZE]]
    points, violations = project(space, points)
    return points if violations.all() else points[violations == 0]
