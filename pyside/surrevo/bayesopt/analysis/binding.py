"""Which constraints are binding: those without which a goal is predicted to improve.

The predicted optimum is searched for with every constraint, and again without each one. The other
goals and outcome constraints must stay as good as at the given point. Bounds are left to
`stopping.py`, and equalities such as a mixture's total are never relaxed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from surrevo.arrays import quantize, sample_indices
from surrevo.bayesopt.acquisition.confidence_bound import FINAL_BETA, MIN_FEASIBILITY
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.analysis.stopping import MIN_ACTIVE_LOSS
from surrevo.bayesopt.models.prediction import clip_to_assumed_limits, predict_interval
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.constraint import Constraint
from surrevo.domain.objective import Objective, OutcomeConstraint
from surrevo.domain.search_space import FiniteSpace
from surrevo.feasibility.repair import project
from surrevo.objective import Array

MAX_RELAXED_CONSTRAINTS = 8
MAX_CANDIDATES = 3_000
ELITE_COUNT, OFFSPRING_COUNT = 8, 12
MUTATION_STDS = np.geomspace(0.4, 0.02, 12)
"""In the unit cube, for each generation."""

type Limit = Constraint | OutcomeConstraint
type Goal = Objective | None
"""None is the cost."""


class BindingConstraint(NamedTuple):
    """Without `constraint`, the loss of `goal` is predicted to fall by `gain`, in its own units."""

    constraint: Limit
    goal: Goal
    gain: float


def find_binding_constraints(context: AcquisitionContext, point: Array) -> list[BindingConstraint]:
    """Return the constraints that limit a goal at `point`, each with the first such goal."""
    problem, context = context.problem, context.approximation
    goals: list[Goal] = [*problem.objectives, None] if problem.cost else [*problem.objectives]
    remaining: list[Limit] = [
        *problem.outcome_constraints,
        *_list_nearby_constraints(context, point),
    ]
    found: list[BindingConstraint] = []
    for index, goal in enumerate(goals):
        if not remaining:
            break
        if goal and not context.surrogates[goal.outcome].calibration.quality.beats_mean:
            continue
        search = _GoalSearch(context, point, index, goal)
        starts = np.vstack([point, context.region.samples])
        optima = [search.find_optimum(starts, limit) for limit in remaining]
        # Starting from the relaxed optima keeps a merely luckier search from looking like a gain.
        baseline = search.find_optimum(np.vstack([starts, *optima]), None)
        gains = [search.compute_clear_gain(baseline, optimum) for optimum in optima]
        pairs = list(zip(remaining, gains, strict=True))
        pairs.sort(key=lambda pair: -pair[1])
        found += [BindingConstraint(limit, goal, gain) for limit, gain in pairs if gain > 0]
        remaining = [limit for limit, gain in pairs if not gain > 0]
    return found


def _list_nearby_constraints(context: AcquisitionContext, point: Array) -> list[Constraint]:
    """Return one inequality for each text, by how often points around `point` violate it."""
    if not isinstance(space := context.space, BoxSpace):
        return []
    offsets = np.random.default_rng(0).normal(0, MUTATION_STDS[0], (256, len(point)))
    points = space.from_unit(np.clip(space.to_unit(point[None]) + offsets, 0, 1))
    equalities = [each for each in space.constraints if _is_equality(each)]
    values = space.split_by_name(project(replace(space, constraints=equalities), points)[0])
    counts: dict[str, tuple[int, Constraint]] = {}
    for constraint in space.constraints:
        count = int(np.count_nonzero(constraint.compute_violation(values)))
        if count and not _is_equality(constraint):
            counts.setdefault(constraint.text, (count, constraint))
    ranked = sorted(counts.values(), key=lambda pair: -pair[0])
    return [constraint for _, constraint in ranked[:MAX_RELAXED_CONSTRAINTS]]


def _is_equality(constraint: Constraint) -> bool:
    return getattr(constraint, "is_equality", False)


@dataclass(frozen=True, eq=False)
class _GoalSearch:
    """Maximises the confidence bound of `goal`, which is the normalised objective at `index`."""

    context: AcquisitionContext
    point: Array
    index: int
    goal: Goal

    def find_optimum(self, starts: Array, relaxed: Limit | None) -> Array:
        """Return the best point without `relaxed`, by enumeration or by an evolution strategy."""
        space, rng = self.context.space, np.random.default_rng(0)
        if isinstance(space, FiniteSpace):
            candidates = space.points[sample_indices(len(space.points), MAX_CANDIDATES)]
            points = np.vstack([starts, candidates])
            return points[np.lexsort(self._rank(points, 0.0, relaxed))[0]]
        assert isinstance(space, BoxSpace)
        if relaxed is not None and not isinstance(relaxed, OutcomeConstraint):
            kept = [c for c in space.constraints if c.text != relaxed.text or _is_equality(c)]
            space = replace(space, constraints=kept)
        points, violations = project(space, starts)
        keys = self._rank(points, violations, relaxed)
        for std in MUTATION_STDS:
            elite = np.lexsort(keys)[:ELITE_COUNT]
            unit = space.to_unit(points[elite]).repeat(OFFSPRING_COUNT, axis=0)
            unit += rng.normal(0, std, unit.shape) * (rng.random(unit.shape) < 0.6)
            offspring, violations = project(space, space.from_unit(unit.clip(0, 1)))
            points = np.vstack([points[elite], offspring])
            keys = np.hstack([keys[:, elite], self._rank(offspring, violations, relaxed)])
        return points[np.lexsort(keys)[0]]

    def compute_clear_gain(self, baseline: Array, optimum: Array) -> float:
        """Return the fall in the goal's loss, or 0 if it is small or within the model's error."""
        context, points = self.context, np.array([baseline, optimum])
        if self.goal is None:
            assert context.problem.cost
            before, after = context.problem.cost(points)
            spread = np.nanstd(context.problem.cost(context.region.samples))
            return float(before - after) if before - after > MIN_ACTIVE_LOSS * spread else 0.0
        surrogate = context.surrogates[self.goal.outcome]
        posterior = surrogate.compute_posterior(points)
        transformed = context.normalizer.transformed_objectives[self.goal]
        before, after = transformed.compute_loss(posterior.mean)
        if before - after <= max(MIN_ACTIVE_LOSS, np.linalg.norm(posterior.latent_std)):
            return 0.0
        prediction = clip_to_assumed_limits(predict_interval(surrogate, points), surrogate.outcome)
        before, after = self.goal.compute_loss(prediction.predicted)
        return float(before - after)

    def _rank(self, x: Array, violations: Array | float, relaxed: Limit | None) -> Array:
        """Return keys for `lexsort`: the goal's loss, and the total violation."""
        objectives, log_probabilities = self._evaluate(x)
        min_objectives, min_log_probabilities = self._minimums
        is_kept = [each is not relaxed for each in self._requirements] + [True]
        shortfall = np.maximum(min_log_probabilities - log_probabilities, 0) @ is_kept
        deficits = np.delete(min_objectives - objectives, self.index, axis=1)
        shortfall += np.maximum(deficits, 0).sum(axis=1) + 1e3 * violations
        return quantize([-objectives[:, self.index], np.log1p(shortfall)])

    def _evaluate(self, x: Array) -> tuple[Array, Array]:
        """Return the objectives' bounds, and log P of each outcome constraint and of success."""
        context, feasibility = self.context, self.context.feasibility
        posteriors = context.compute_posteriors(x)
        offsets = {name: -FINAL_BETA * each.latent_std for name, each in posteriors.items()}
        log_probabilities = [
            replace(feasibility, constraints=[each]).compute_log_constraints(posteriors, len(x))
            for each in self._requirements
        ]
        log_probabilities.append(feasibility.compute_log_success(x))
        return context.normalize_posteriors(x, posteriors, offsets), np.transpose(log_probabilities)

    @property
    def _requirements(self) -> Sequence[OutcomeConstraint]:
        return self.context.problem.outcome_constraints

    @cached_property
    def _minimums(self) -> tuple[Array, Array]:
        objectives, log_probabilities = self._evaluate(self.point[None])
        return objectives, np.minimum(log_probabilities, np.log(MIN_FEASIBILITY))
