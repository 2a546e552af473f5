"""Selecting a batch greedily: each point maximises an acquisition function given those before."""

from dataclasses import replace
from functools import partial

import numpy as np

from surrevo.arrays import Indices, Mask
from surrevo.bayesopt.acquisition.context import AcquisitionContext, AcquisitionFunction
from surrevo.bayesopt.acquisition.dispersion import EmptyBallVolume, has_vast_empty_ball
from surrevo.bayesopt.acquisition.selection import (
    DEFAULT_METHOD,
    ExplorationFactory,
    create_exploitation,
)
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.bayesopt.recommendation import Recommendation, RecommendOptions
from surrevo.bayesopt.recommenders.discrete import DiscreteOptimizer
from surrevo.bayesopt.recommenders.diversity import (
    EXPLOIT_DISTANCE,
    EXPLORE_DISTANCE,
    MAX_AVOIDED_TRIALS,
    ROUNDING_DISTANCE,
    TRIAL_DISTANCE,
    DiversityPenalty,
    MinDistances,
)
from surrevo.bayesopt.recommenders.optimizer import AcquisitionOptimizer
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.constraint import FeasibilityUnknownError
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import FiniteSpace, SearchSpace
from surrevo.domain.trial import Purpose, TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.feasibility.conflicts import make_no_point_error
from surrevo.objective import Array
lazy from surrevo.bayesopt.recommenders.continuous import EvolutionaryOptimizer

OBSERVED_STARTS = 100
CHANCE_DISTANCE_SCALES = (1.0, 0.5, 0.25, 0.125)
"""The factors on the minimum distances that are tried before `min_chance` is given up."""
_ROUNDING_RANKS = np.array([0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512])
"""The ranks of the points that rounding is tried on. The best ones are often near-duplicates."""


class SequentialGreedySelector:
    """Builds one batch.

    Attributes:
        x: The selected points.
        x_unrounded: The same before rounding to printed digits.
        baseline: The normalised objectives that the next point must improve on.
        min_chance: The least probability of feasibility of a best bet, or None.
    """

    def __init__(
        self,
        fitted: SurrogateSet,
        problem: Problem,
        space: SearchSpace,
        options: RecommendOptions,
        batch_size: int,
    ) -> None:
        trials, self._options = fitted.trials, options
        self.min_chance = options.get_min_chance(problem)
        self._optimizer = _create_optimizer(trials, problem, space, options.seed, batch_size)
        samples = self._optimizer.samples
        context = AcquisitionContext.create(
            fitted, problem, space, samples, explore=options.explore
        )
        if options.method != DEFAULT_METHOD:
            surrogates = {
                n: each.with_regressor(options.seed) for n, each in context.surrogates.items()
            }
            context = replace(context, surrogates=surrogates)
        self.context, self._diversity = context, DiversityPenalty(context)
        self.x = self.x_unrounded = trials.x[:0]
        self._purposes: list[Purpose] = []
        self._is_exhausted = False
        self._x_pending = trials.x[trials.get_status_mask(TrialStatus.PENDING)][
            -MAX_AVOIDED_TRIALS:
        ]
        self.baseline = np.empty((0, problem.objective_count))

    def include_trials_in_baseline(self) -> None:
        """Require later points to improve on the completed trials, and on the pending ones."""
        predicted = self.context.predict_objectives(self._x_pending)
        self.baseline = np.vstack([self.context.normalizer.observed_front, predicted])

    def add_exploitation(self, distances: MinDistances, *, thorough: bool = True) -> bool:
        """Add a best bet, and return whether one was found."""
        function = create_exploitation(
            self.context.approximation, self.baseline, self._options.method, self.min_chance
        )
        return self._add_maximizer(function, distances, Purpose.EXPLOIT, thorough=thorough)

    def add_exploration(self, create: ExplorationFactory) -> bool:
        """Add the maximiser of the function from `create`, and return whether one was found.

        A vast region that has no trial gets one at its centre first.
        """
        x_pending = np.vstack([self._x_pending, self.x_unrounded])
        if has_vast_empty_ball(self.context.approximation, x_pending):
            create = EmptyBallVolume
        function = create(self.context.approximation, self.baseline, x_pending)
        # Until some point is likely to be feasible, only the distance keeps a batch diverse.
        distance = EXPLORE_DISTANCE if len(self.baseline) else 2 * EXPLOIT_DISTANCE
        distances = MinDistances(distance, TRIAL_DISTANCE)
        return self._add_maximizer(function, distances, Purpose.EXPLORE, thorough=False)

    def build_recommendation(self) -> Recommendation:
        """Return the batch, or raise `InputError` if it is empty."""
        if not len(self.x):
            raise make_no_point_error(self.context.space.constraints)
        is_replicate = self._diversity.is_duplicate(self.x, ROUNDING_DISTANCE)
        pairs = zip(self._purposes, is_replicate, strict=True)
        purposes = [Purpose.REPLICATE if replicates else purpose for purpose, replicates in pairs]
        return Recommendation(
            self.x, purposes, self.context, self._is_exhausted, min_chance=self._options.min_chance
        )

    def meets_min_chance(self, x: Array) -> Mask:
        """Return which points have a probability of feasibility of at least `min_chance`."""
        if self.min_chance is None or not self.context.problem.outcome_constraints:
            return np.ones(len(x), bool)
        return np.exp(self.context.feasibility(x)) >= self.min_chance

    def _add_maximizer(
        self,
        function: AcquisitionFunction,
        distances: MinDistances,
        purpose: Purpose,
        *,
        thorough: bool,
    ) -> bool:
        penalty = partial(self._diversity, distances=distances)
        points, losses = self._optimizer.search(lambda x: -function(x), penalty, thorough=thorough)
        try:
            is_added = purpose is Purpose.EXPLOIT and self._add_likely(points, losses, distances)
            if not is_added and not self._add_best(points, losses, distances):
                return False
        except FeasibilityUnknownError:
            if not len(self.x):
                raise
            return False  # The batch is shorter than requested.
        self._purposes.append(purpose)
        predicted = self.context.predict_objectives(self.x_unrounded[-1:])
        self.baseline = np.vstack([self.baseline, predicted])
        return True

    def _add_likely(self, points: Array, losses: Array, distances: MinDistances) -> bool:
        """Add the best point that has `min_chance` once rounded, if there is one."""
        if self.min_chance is None or not self.context.problem.outcome_constraints:
            return False
        is_likely = np.exp(self.context.approximation.feasibility(points)) >= self.min_chance
        for scale in CHANCE_DISTANCE_SCALES if is_likely.any() else ():
            relaxed = _scale_distances(distances, scale)
            attempts = self._select_attempts(points[is_likely], losses[is_likely], relaxed)
            if any(self._try_add(point, relaxed, checks_chance=True) for point in attempts):
                return True
        return False

    def _add_best(self, points: Array, losses: Array, distances: MinDistances) -> bool:
        """Add the best point that keeps `distances` once rounded. Halve them until one does."""
        for to_trials in dict.fromkeys((distances.to_trials, 0.0)):
            scale, failure_count = 1.0, 0
            while distances.in_batch * scale > ROUNDING_DISTANCE and failure_count < 3:
                relaxed = _scale_distances(MinDistances(distances.in_batch, to_trials), scale)
                attempts = self._select_attempts(points, losses, relaxed)
                if any(self._try_add(point, relaxed) for point in attempts):
                    self._is_exhausted |= to_trials < distances.to_trials
                    return True
                scale, failure_count = scale / 2, failure_count + (len(attempts) > 0)
        return False

    def _select_attempts(self, points: Array, losses: Array, distances: MinDistances) -> Array:
        """Return the points at `_ROUNDING_RANKS` among those that keep `distances`."""
        admissible = np.flatnonzero(self._diversity(points, distances) == 0)
        ranked = admissible[np.unique(losses[admissible], return_index=True)[1]]
        return points[ranked[_ROUNDING_RANKS[len(ranked) > _ROUNDING_RANKS]]]

    def _try_add(
        self, point: Array, distances: MinDistances, *, checks_chance: bool = False
    ) -> bool:
        if (result := self._optimizer.round_point(point)) is None:
            return False
        rounded, unrounded = result
        if checks_chance and not self.meets_min_chance(rounded[None])[0]:
            return False
        if (self.x == rounded).all(axis=1).any() or self._diversity(unrounded[None], distances)[0]:
            return False
        if (
            distances.to_trials
            and self._diversity.is_duplicate(rounded[None], ROUNDING_DISTANCE)[0]
        ):
            return False
        if (shared := self.context.problem.shared_indices) and not len(self.x):
            self._optimizer.fix_columns(rounded, shared)
        self.x = np.vstack([self.x, rounded])
        self.x_unrounded = np.vstack([self.x_unrounded, unrounded])
        self._diversity.add_point(unrounded)
        return True


def _scale_distances(distances: MinDistances, scale: float) -> MinDistances:
    to_trials = distances.to_trials and max(distances.to_trials * scale, ROUNDING_DISTANCE)
    return MinDistances(distances.in_batch * scale, to_trials)


def _create_optimizer(
    trials: TrialSet, problem: Problem, space: SearchSpace, seed: int, batch_size: int
) -> AcquisitionOptimizer:
    if isinstance(space, FiniteSpace):
        return DiscreteOptimizer(space, trials.encoding, problem.shared_indices, batch_size)
    assert isinstance(space, BoxSpace)
    starts = trials.x[select_start_indices(trials, problem)]
    follows_ridges = bool(problem.outcome_constraints and problem.objective_count)
    return EvolutionaryOptimizer(space, starts, seed, follows_ridges=follows_ridges)


def select_start_indices(trials: TrialSet, problem: Problem) -> Indices:
    """Return a search's starting trials: a random subset, and the best by each objective."""
    orders = [np.random.default_rng(0).permutation(len(trials.x))]
    for objective in problem.objectives:
        y = trials.y[:, trials.get_outcome_index(objective.outcome)]
        orders.append(np.argsort(objective.compute_loss(y), stable=True))
    return np.unique([order[: OBSERVED_STARTS // len(orders)] for order in orders])
