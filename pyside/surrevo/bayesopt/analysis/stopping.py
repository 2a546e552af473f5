"""The stopping decision: whether to continue, widen the bounds, confirm a point or stop."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.acquisition.confidence_bound import FINAL_MIN_CHANCE
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.acquisition.normalization import transform_objective
from surrevo.bayesopt.analysis.convergence import has_enough_points
from surrevo.bayesopt.analysis.incumbent import ObservedTrials
from surrevo.bayesopt.analysis.replication import OutlyingIncumbent, find_outlying_incumbents
from surrevo.bayesopt.recommendation import Convergence, Recommendation
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.constraint import LinearConstraint
from surrevo.domain.dosing import compute_dosing_tolerances
from surrevo.domain.objective import Objective
from surrevo.domain.trial import Purpose, TrialStatus
from surrevo.objective import Array

INWARD_FRACTION = 0.1
"""The fraction of its range by which a parameter is moved off a bound, to test that bound."""
MIN_ACTIVE_LOSS = 0.1
"""The loss from that move, in standard deviations of the outcome, that makes a bound active."""


class Reason(Enum):
    """The ground for a decision."""

    TOO_FEW_TRIALS = auto()
    UNMODELLED_OUTCOMES = auto()
    OUTLYING_INCUMBENT = auto()
    REQUIREMENTS_MET = auto()
    REQUIREMENTS_LIKELY = auto()
    ACTIVE_BOUNDS = auto()
    EXHAUSTED = auto()
    NOT_PREDICTIVE = auto()
    UNTRIED_LEVELS = auto()
    NO_FEASIBLE_POINT = auto()
    LOW_CHANCE = auto()
    FINAL_BATCH = auto()
    UNEXPLORED_REGION = auto()
    NOISE_LIMITED = auto()
    CONVERGED = auto()
    IMPROVEMENT_POSSIBLE = auto()


class ActiveBound(NamedTuple):
    column: int
    value: float
    is_upper: bool


class _SafestPoint(NamedTuple):
    point_index: int
    chance: float


@dataclass(frozen=True)
class StoppingDecision:
    """A reason, with the evidence that belongs to it.

    Attributes:
        active_bounds: The one with the largest loss first.
        untried_levels: A parameter's name, and the number of its levels that no trial has had.
        point_index: The observed point that `chance` refers to. If None, it is the first proposal.
        chance: The probability that one new measurement satisfies the outcome constraints.
        min_chance: The threshold that `chance` was compared with.
    """

    reason: Reason
    outlier: OutlyingIncumbent | None = None
    active_bounds: tuple[ActiveBound, ...] = ()
    untried_levels: tuple[str, int] | None = None
    unmodelled_outcomes: tuple[str, ...] = ()
    point_index: int | None = None
    chance: float = 1.0
    min_chance: float = 0.0


def decide_stopping(recommendation: Recommendation, observed: ObservedTrials) -> StoppingDecision:
    """Return the first reason that applies."""
    if (context := recommendation.context) is None:
        return StoppingDecision(Reason.TOO_FEW_TRIALS)
    problem, x = context.problem, recommendation.x
    if names := recommendation.unmodelled_outcomes:
        return StoppingDecision(Reason.UNMODELLED_OUTCOMES, unmodelled_outcomes=names)
    if outliers := find_outlying_incumbents(context.fitted, problem):
        return StoppingDecision(Reason.OUTLYING_INCUMBENT, outlier=outliers[0])
    surrogates = [context.surrogates[name] for name in problem.active_outcomes]
    is_predictive = all(each.calibration.quality.beats_mean for each in surrogates)
    is_converged = recommendation.convergence is Convergence.GLOBAL
    is_final = not context.explore and not is_converged
    min_chance = recommendation.min_chance or FINAL_MIN_CHANCE
    chance = float(np.exp(context.feasibility(x[:1])[0])) if problem.outcome_constraints else 1.0
    is_best_bet = recommendation.purposes[0] is not Purpose.EXPLORE
    safest = None if problem.objective_count else _find_safest_point(context, observed)
    if not problem.objective_count and not is_final:
        if safest and safest.chance >= min_chance and has_enough_points(context):
            return StoppingDecision(
                Reason.REQUIREMENTS_MET, point_index=safest.point_index, chance=safest.chance
            )
        if is_predictive and is_best_bet and chance >= min_chance:
            return StoppingDecision(Reason.REQUIREMENTS_LIKELY, chance=chance)
    untried = _find_untried_levels(context)
    if is_predictive and not untried and (bounds := _find_active_bounds(context, observed, x[0])):
        return StoppingDecision(Reason.ACTIVE_BOUNDS, active_bounds=bounds)
    if recommendation.is_exhausted:
        return StoppingDecision(Reason.EXHAUSTED)
    if not is_predictive:
        return StoppingDecision(Reason.NOT_PREDICTIVE)
    if untried:
        return StoppingDecision(Reason.UNTRIED_LEVELS, untried_levels=untried)
    if chance < 0.5 and not observed.is_feasible.any():
        return StoppingDecision(Reason.NO_FEASIBLE_POINT)
    if is_converged and safest:
        return StoppingDecision(
            Reason.NOISE_LIMITED,
            point_index=safest.point_index,
            chance=safest.chance,
            min_chance=min_chance,
        )
    if chance < min_chance and is_best_bet and (is_final or recommendation.min_chance):
        return StoppingDecision(Reason.LOW_CHANCE, chance=chance, min_chance=min_chance)
    if is_final:
        return StoppingDecision(Reason.FINAL_BATCH)
    if recommendation.is_refined or recommendation.convergence is Convergence.NONE:
        return StoppingDecision(Reason.IMPROVEMENT_POSSIBLE)
    return StoppingDecision(Reason.CONVERGED if is_converged else Reason.UNEXPLORED_REGION)


def _find_safest_point(
    context: AcquisitionContext, observed: ObservedTrials
) -> _SafestPoint | None:
    """Return the feasible observed point that is likeliest to be feasible again, if any."""
    if not len(indices := np.flatnonzero(observed.is_feasible)):
        return None
    chances = quantize(np.exp(context.feasibility(observed.x[indices])))
    best = np.lexsort([quantize(observed.violations[indices]), -chances])[0]
    return _SafestPoint(int(indices[best]), float(chances[best]))


def _find_active_bounds(
    context: AcquisitionContext, observed: ObservedTrials, point: Array
) -> tuple[ActiveBound, ...]:
    """Return the bounds on which `point` and an incumbent lie, and that are costly to leave."""
    if not isinstance(space := context.space, BoxSpace):
        return ()
    incumbents = observed.x[[observed.find_best(key) for key in observed.objective_keys]]
    equalities = [c for c in space.constraints if isinstance(c, LinearConstraint) and c.is_equality]
    tolerances, losses = compute_dosing_tolerances(context.problem), {}
    for j, dimension in enumerate(space.dimensions):
        side = int(point[j] == dimension.high) - int(point[j] == dimension.low)
        is_listed = dimension.is_categorical or dimension.allowed_values
        is_binary = dimension.step >= space.span[j]
        # A bound at 0, or on a component of a mixture, cannot be widened.
        is_natural = not point[j] or any(dimension.name in each.names for each in equalities)
        overshoots = side * (incumbents[:, j] - point[j])
        has_incumbent = ((overshoots >= 0) & (overshoots <= tolerances[dimension.name])).any()
        if side and has_incumbent and not (is_listed or is_binary or is_natural):
            inward = point.copy()
            inward[j] -= side * INWARD_FRACTION * space.span[j]
            loss = _compute_max_loss(context, point, space.fill_derived(inward[None])[0])
            if loss > MIN_ACTIVE_LOSS:
                losses[ActiveBound(j, float(point[j]), side > 0)] = loss
    return tuple(sorted(losses, key=losses.__getitem__, reverse=True))


def _compute_max_loss(context: AcquisitionContext, point: Array, other: Array) -> float:
    """Return how much worse `other` is than `point` in any objective or one-sided constraint."""
    objectives = {each.outcome: each for each in context.problem.objectives if each.sign}
    for constraint in context.problem.outcome_constraints:
        if sign := int(np.isinf(constraint.low)) - int(np.isinf(constraint.high)):
            objectives.setdefault(constraint.outcome, Objective(constraint.outcome, sign))
    losses = [0.0]
    for name, objective in objectives.items():
        surrogate = context.surrogates[name]
        means = surrogate.compute_posterior(np.array([point, other])).mean
        before, after = transform_objective(objective, surrogate.model.transform).compute_loss(
            means
        )
        losses.append(float(after - before))
    return max(losses)


def _find_untried_levels(context: AcquisitionContext) -> tuple[str, int] | None:
    trials = context.trials
    finished = trials.x[trials.get_status_mask(TrialStatus.COMPLETED, TrialStatus.FAILED)]
    for j, parameter in enumerate(context.problem.parameters):
        if parameter.levels and not parameter.is_nuisance:
            untried = np.setdiff1d(context.space.list_levels(j), finished[:, j])
            if len(untried):
                return parameter.name, len(untried)
    return None
