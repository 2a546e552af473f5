"""The acquisition function for exploitation: a pessimistic confidence bound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, ndtri_exp

from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.acquisition.feasibility import (
    PENALTY_SLOPE,
    Posteriors,
    compute_probability_penalty,
)
from surrevo.bayesopt.acquisition.hypervolume import Hypervolume
from surrevo.bayesopt.models.applicability import GOOD_DISTANCE, REPLICATE_DISTANCE, THIN_DISTANCE
from surrevo.objective import Array

FINAL_BETA, SEQUENTIAL_BETA = 0.75, 0.375
"""β in `mean − β · latent_std`, without and with further batches. It is 0 in a finite space."""
EXTRAPOLATION_PENALTY = 1.5
"""The multiple of the total error subtracted per unit of distance beyond the trust radius."""
MIN_FEASIBILITY, MIN_ROBUST_FEASIBILITY = 0.85, 0.985
"""The least conservative feasibility probability. The second makes the worst scenario as safe."""
FINAL_MIN_CHANCE = 0.8
"""The `min_chance` of a final batch, and of a decision to confirm or stop, unless one is given."""
CHANCE_MARGIN_STDS = 0.02
"""A search exceeds `min_chance` by this much on the probit scale, as a margin for rounding."""


@dataclass(frozen=True, eq=False)
class ConfidenceBound:
    """The objective at `mean − β · latent_std`, less penalties for infeasibility and extrapolation.

    With several objectives, it is the log hypervolume improvement of those bounds over `baseline`.
    With no modelled objective, it is the normalised cost, or else the log feasibility probability.

    Attributes:
        baseline: Normalised objectives, shape (k, m).
        penalizes_replicates: An observed point must beat a new one by the held-out error.
        min_chance: The least `context.feasibility`, as a probability. Below `FINAL_MIN_CHANCE`, it
            is also the least conservative probability.
    """

    context: AcquisitionContext
    baseline: Array
    penalizes_replicates: bool = True
    min_chance: float | None = None

    @property
    def beta(self) -> float:
        # A search finds the model's largest errors, which a list of candidates seldom holds.
        if self.context.space.is_finite:
            return 0.0
        return SEQUENTIAL_BETA if self.context.explore else FINAL_BETA

    def __call__(self, x: Array) -> Array:
        context, problem = self.context, self.context.problem
        posteriors = context.compute_posteriors(x)
        distances = context.fitted.applicability.compute_distances(x)
        is_final_search = not context.space.is_finite and not context.explore
        radius = GOOD_DISTANCE if is_final_search else THIN_DISTANCE
        extrapolation = compute_extrapolation(distances, radius)
        log_probability = context.feasibility.compute_conservative(posteriors, extrapolation)
        min_probability = MIN_ROBUST_FEASIBILITY if problem.is_robust else MIN_FEASIBILITY
        if self.min_chance and self.min_chance < FINAL_MIN_CHANCE:
            min_probability = self.min_chance
        penalty = compute_probability_penalty(min_probability, log_probability) * (
            1 + extrapolation
        )
        penalty += self._compute_chance_penalty(x, posteriors)
        if context.fitted.failure_classifier:
            # A violation by many stds of an exact model must not outweigh a failure.
            penalty = PENALTY_SLOPE * np.log1p(penalty / PENALTY_SLOPE)
            penalty += context.compute_failure_penalty(x)
        if problem.objectives:
            return self._compute_bound(x, posteriors, distances, extrapolation) - penalty
        if problem.cost:
            value = 5 * context.normalizer.stack(x, [])[:, 0]
        else:
            # The margin in stds ranks points whose probabilities all round to 1.
            value = log_probability + ndtri_exp(np.clip(log_probability, -1, -1e-300)) / 100
        return value - (penalty + extrapolation / 10)

    def _compute_chance_penalty(self, x: Array, posteriors: Posteriors) -> Array | float:
        """Return a hinge on the probit scale, which stays steep for a `min_chance` near 1."""
        feasibility = self.context.feasibility
        if self.min_chance is None or not self.context.problem.outcome_constraints:
            return 0.0
        log_chance = feasibility.compute_log_constraints(posteriors, len(x))
        log_chance = np.minimum(log_chance + feasibility.compute_log_success(x), -1e-300)
        deficit: Array = ndtri(self.min_chance) + CHANCE_MARGIN_STDS - ndtri_exp(log_chance)
        return PENALTY_SLOPE * np.maximum(deficit, 0)

    def _compute_bound(
        self, x: Array, posteriors: Posteriors, distances: Array, extrapolation: Array
    ) -> Array:
        context, offsets = self.context, {}
        for name in (objective.outcome for objective in context.problem.objectives):
            std, rmse = posteriors[name].latent_std, context.surrogates[name].calibration.rmse
            offsets[name] = -self.beta * std - extrapolation * np.hypot(std, rmse)
            if self.penalizes_replicates:
                offsets[name] -= rmse * (distances < REPLICATE_DISTANCE)
        if context.problem.objective_count > 1:
            bounds = context.normalize_posteriors(x, posteriors, offsets)
            return self._hypervolume.compute_log_improvement(bounds)
        [objective] = context.normalizer.transformed_objectives.values()
        return offsets[objective.outcome] - objective.compute_loss(
            posteriors[objective.outcome].mean
        )

    @cached_property
    def _hypervolume(self) -> Hypervolume:
        return self.context.normalizer.build_hypervolume(self.baseline)


def compute_extrapolation(distances: Array, trust_radius: float = THIN_DISTANCE) -> Array:
    """Return the multiple of the total error by which to distrust a prediction.

    The latent std assumes the covariance function, which is untested far from the data.
    """
    return EXTRAPOLATION_PENALTY * np.maximum(distances - trust_radius, 0)
