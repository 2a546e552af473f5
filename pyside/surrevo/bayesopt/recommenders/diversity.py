"""Keeping a point apart from the rest of its batch, and from existing trials."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from surrevo.arrays import Mask, quantize
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.models.sensitivity import compute_total_effects
from surrevo.domain.trial import TrialStatus
from surrevo.objective import Array

EXPLOIT_DISTANCE, EXPLORE_DISTANCE = 0.125, 0.04
"""The minimum distance within a batch, as a fraction of an influential parameter's range."""
PARETO_DISTANCE = 0.01
"""Along a trade-off the hypervolume spreads points. A larger distance would push them off it."""
TRIAL_DISTANCE = 0.02
"""A point that is closer than this to a trial, in every parameter, duplicates it."""
ROUNDING_DISTANCE = 1e-6
"""A point that is closer than this to a trial differs from it only by rounding error."""
FULL_WEIGHT_EFFECT = 0.25
"""A parameter with this fraction of the largest total effect has full weight in a distance."""
MIN_WEIGHT = 0.01
MAX_AVOIDED_TRIALS = 1_000

_PENALTY = 1e5


@dataclass(frozen=True)
class MinDistances:
    """Chebyshev distances in scaled coordinates.

    Attributes:
        in_batch: To the batch's earlier points, and to pending and failed trials.
        to_trials: To every existing trial. 0 allows a replicate.
    """

    in_batch: float
    to_trials: float


class DiversityPenalty:
    """A penalty that exceeds any acquisition value wherever a point violates `MinDistances`."""

    def __init__(self, context: AcquisitionContext) -> None:
        trials, problem, region = context.trials, context.problem, context.region
        self._encoding = encoding = trials.encoding
        span = np.ptp(region.scaled_extent, axis=0)
        unit = np.where((span > 0) & (span < 1) & ~encoding.is_categorical, span, 1)
        is_averaged = [p.is_nuisance and p.fixed_value is None for p in problem.parameters]
        self._scales = ~np.array(is_averaged) / unit
        self._context = context
        existing = trials.x[~trials.get_status_mask(TrialStatus.CANDIDATE)]
        self._trial_tree = KDTree(encoding.scale(existing) * self._scales)
        # In one or two dimensions, many trials would otherwise leave no admissible point.
        numeric_count = int((region.is_free & ~encoding.is_categorical).sum())
        spacing = len(existing) ** (-1 / numeric_count) if numeric_count else np.inf
        self._trial_distance_scale = min(1.0, spacing / 4 / TRIAL_DISTANCE)
        is_avoided = trials.get_status_mask(TrialStatus.PENDING)
        if (classifier := context.fitted.failure_classifier) and not classifier.is_uniform:
            is_avoided |= trials.get_status_mask(TrialStatus.FAILED)
        self._avoided = encoding.scale(trials.x[is_avoided][-MAX_AVOIDED_TRIALS:])

    def __call__(self, x: Array, distances: MinDistances) -> Array:
        """Return 0 for each point that keeps the `distances`, and otherwise a large penalty."""
        penalty = np.zeros(len(x))
        if len(self._avoided):
            coordinates = self._encoding.scale(x) * self._weighted_scales
            avoided = self._avoided * self._weighted_scales
            nearest = quantize(cdist(coordinates, avoided, "chebyshev").min(axis=1))
            penalty = np.where(nearest < distances.in_batch, 2 - nearest / distances.in_batch, 0.0)
        if distances.to_trials:
            penalty += 2 * self.is_duplicate(x, distances.to_trials)
        return _PENALTY * penalty

    def add_point(self, point: Array) -> None:
        """Add `point` to the batch."""
        self._avoided = np.vstack([self._avoided, self._encoding.scale(point[None])])

    def is_duplicate(self, x: Array, distance: float) -> Mask:
        """Return which points are within `distance` of an existing trial."""
        coordinates, limit = (
            self._encoding.scale(x) * self._scales,
            distance * self._trial_distance_scale,
        )
        return np.isfinite(
            self._trial_tree.query(coordinates, p=np.inf, distance_upper_bound=limit)[0]
        )

    @cached_property
    def _weighted_scales(self) -> Array:
        return self._scales * _compute_weights(self._context)


def _compute_weights(context: AcquisitionContext) -> Array:
    """Weight parameters by their effect: points that differ only in an idle one are equivalent."""
    fitted, trials, problem = context.fitted, context.trials, context.problem
    is_free = context.region.is_free
    effects = [fitted.total_effects[name] for name in problem.active_outcomes]
    if problem.cost:
        x = trials.observed.unique_x
        effects.append(compute_total_effects(problem.cost, x, trials.parameters, fitted.derived))
    relative = [each / (FULL_WEIGHT_EFFECT * (each * is_free).max() + 1e-12) for each in effects]
    weights = np.clip(np.max(relative, axis=0), MIN_WEIGHT, 1)
    for derived in fitted.derived:
        sources = [problem.indices[name] for name in derived.sources]
        weights[problem.indices[derived.name]] = weights[sources].max()
    # A constant parameter's effect is unknown, and so is every effect if no model is predictive.
    is_predictive = any(s.calibration.quality.beats_mean for s in fitted.surrogates.values())
    return quantize(np.where(trials.encoding.varies & is_predictive & is_free, weights, 1.0))
