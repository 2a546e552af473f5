"""The composition of a model-based batch: best bets, exploring points and replicates."""

from dataclasses import dataclass, replace

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.acquisition.confidence_bound import FINAL_MIN_CHANCE
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.acquisition.dispersion import EmptyBallVolume
from surrevo.bayesopt.acquisition.expected_improvement import UncertaintySampling
from surrevo.bayesopt.acquisition.selection import (
    DEFAULT_METHOD,
    ExplorationFactory,
    create_exploitation,
    create_exploration,
)
from surrevo.bayesopt.analysis.convergence import (
    MIN_COVERAGE,
    compute_coverage,
    expects_improvement,
    find_open_basin,
    has_large_empty_ball,
)
from surrevo.bayesopt.analysis.incumbent import ObservedTrials
from surrevo.bayesopt.analysis.replication import find_outlying_incumbents, is_unreplicated
from surrevo.bayesopt.analysis.stopping import Reason, decide_stopping
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.bayesopt.recommendation import Convergence, Recommendation, RecommendOptions
from surrevo.bayesopt.recommenders.diversity import (
    EXPLOIT_DISTANCE,
    PARETO_DISTANCE,
    ROUNDING_DISTANCE,
    TRIAL_DISTANCE,
    MinDistances,
)
from surrevo.bayesopt.recommenders.selector import SequentialGreedySelector
from surrevo.domain.objective import find_pareto_indices
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import SearchSpace
from surrevo.domain.trial import Purpose, TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.objective import Array
from surrevo.progress import show_progress
lazy from surrevo.bayesopt.recommenders.refinement import refine_best_bet

EXPLOIT_PERIOD = 4
"""Across small batches, one trial in this many is a best bet. A larger batch has one."""
PARETO_POINT_COUNT = 16
DOMINANCE_MARGIN = 0.03
"""The difference in every normalised objective by which one point is clearly worse than another."""
_STOPPING_REASONS = (Reason.REQUIREMENTS_MET, Reason.NOISE_LIMITED, Reason.CONVERGED)


@dataclass(frozen=True, eq=False)
class BatchRecommender:
    """Proposes points of `space` for `problem`, by the models in `fitted`.

    Attributes:
        checks_incumbent: Whether to replicate a best trial that is an outlier, or far ahead of
            every new point. That guards against a mistyped or mismeasured value. If False, a
            trial is replicated only if the search finds no new point, and a converged search
            keeps exploring.
    """

    fitted: SurrogateSet
    problem: Problem
    space: SearchSpace
    options: RecommendOptions
    checks_incumbent: bool = True

    def recommend(self, count: int) -> Recommendation:
        """Return up to `count` points.

        Raises:
            InputError: If the search finds no point that satisfies the constraints.
        """
        is_sequential = self.options.explore and self.options.method == DEFAULT_METHOD
        if is_sequential:
            batch = self._select_sequential_batch(count)
            batch = self._prepend_incumbent_replicate(batch) if self.checks_incumbent else batch
        else:
            batch = self._select_final_batch(count)
        is_refinable = self.options.method == DEFAULT_METHOD and not self.space.is_finite
        if is_refinable and batch.purposes[0] is not Purpose.EXPLORE:
            batch = refine_best_bet(batch, self.options.get_min_chance(self.problem))
        if not self.checks_incumbent:
            return batch
        if is_sequential and _is_stopping(batch):
            final = self._without_exploration()._select_final_batch(count)
            return replace(final, convergence=Convergence.GLOBAL)
        return self._replicate_outliers(batch, count)

    def trace_pareto_front(self) -> Recommendation:
        """Return the predicted Pareto-optimal points that are likely to be feasible, if any."""
        parameters = tuple(replace(each, is_shared=False) for each in self.problem.parameters)
        problem = replace(self.problem, parameters=parameters)
        options = replace(self.options, explore=False)
        selector = SequentialGreedySelector(self.fitted, problem, self.space, options, 1)
        for _ in range(PARETO_POINT_COUNT if problem.objective_count > 1 else 1):
            if not selector.add_exploitation(MinDistances(PARETO_DISTANCE, 0.0), thorough=False):
                break
        context = selector.context
        x = selector.x[np.exp(context.feasibility(selector.x)) > 0.5]
        if problem.objective_count > 1 and len(x):
            x = x[find_pareto_indices(-context.predict_objectives(x))]
        return Recommendation(x, [Purpose.EXPLOIT] * len(x), context)

    def _without_exploration(self) -> BatchRecommender:
        return replace(self, options=replace(self.options, explore=False))

    def _create_selector(self, count: int) -> SequentialGreedySelector:
        return SequentialGreedySelector(self.fitted, self.problem, self.space, self.options, count)

    def _select_sequential_batch(self, count: int) -> Recommendation:
        """A best bet if one is due, and exploring points, all to improve on the existing trials."""
        batch = self._select_improving_points(count, create_exploration)
        context, min_chance = batch.context, self.options.min_chance or FINAL_MIN_CHANCE
        assert context
        if not self.checks_incumbent and Purpose.EXPLORE not in batch.purposes:
            return batch  # There is no exploration to redirect, and no decision to stop.
        if expects_improvement(context, batch.x, min_chance):
            return batch
        if compute_coverage(context) < MIN_COVERAGE:
            # The models expect no gain, but only because they extrapolate.
            return self._redirect_exploration(batch, count, UncertaintySampling, Convergence.LOCAL)
        if basin := find_open_basin(context):
            return self._redirect_exploration(
                batch, count, basin.create_exploration, Convergence.NONE
            )
        if has_large_empty_ball(context):
            return self._redirect_exploration(batch, count, EmptyBallVolume, Convergence.LOCAL)
        if self.checks_incumbent and count < EXPLOIT_PERIOD:
            # A small batch may lack a best bet or an exploring point, and both must be tested.
            probe = self._select_improving_points(EXPLOIT_PERIOD, create_exploration)
            if expects_improvement(context, probe.x, min_chance):
                return batch
        return replace(batch, convergence=Convergence.GLOBAL)

    def _redirect_exploration(
        self,
        batch: Recommendation,
        count: int,
        create: ExplorationFactory,
        convergence: Convergence,
    ) -> Recommendation:
        """Select `batch` again, with the function from `create` for its exploring points.

        Without `checks_incumbent`, a single point is not redirected if it follows an exploring
        trial. A model can be overconfident near the incumbent, and only trials there correct it.
        """
        is_exempt = not self.checks_incumbent and count == 1 and _is_exploring(self.fitted.trials)
        if Purpose.EXPLORE in batch.purposes and not is_exempt:
            batch = self._select_improving_points(count, create)
        return replace(batch, convergence=convergence)

    def _select_improving_points(self, count: int, create: ExplorationFactory) -> Recommendation:
        selector = self._create_selector(count)
        selector.include_trials_in_baseline()
        exploits = is_exploitation_due(self.fitted.trials, count)
        with show_progress("Searching", count) as advance:
            for index in range(count):
                if index or not exploits:
                    is_added = selector.add_exploration(create)
                else:
                    is_added = selector.add_exploitation(
                        MinDistances(EXPLOIT_DISTANCE, TRIAL_DISTANCE)
                    )
                if not is_added:
                    break
                advance()
        return selector.build_recommendation()

    def _select_final_batch(self, count: int) -> Recommendation:
        """Best bets only. With several objectives they cover the trade-off, if most are on it."""
        if self.problem.objective_count > 1:
            selector = self._select_exploitation_points(count, PARETO_DISTANCE)
            predicted = selector.context.predict_objectives(selector.x, min_probability=0.0)
            if 2 * len(find_pareto_indices(-predicted)) <= len(predicted):
                selector = self._select_exploitation_points(count, EXPLOIT_DISTANCE)
            return selector.build_recommendation()
        selector = self._select_exploitation_points(count, EXPLOIT_DISTANCE)
        batch = selector.build_recommendation()
        function = create_exploitation(
            selector.context, selector.baseline, self.options.method, selector.min_chance
        )
        losses = quantize(-function(selector.x_unrounded))
        order = np.lexsort([losses, ~selector.meets_min_chance(batch.x)])
        return replace(batch, x=batch.x[order], purposes=[batch.purposes[k] for k in order])

    def _select_exploitation_points(self, count: int, distance: float) -> SequentialGreedySelector:
        selector = self._create_selector(count)
        # The first point may replicate a trial, since that may be the best there is.
        first_distance = 0.0 if self.checks_incumbent else ROUNDING_DISTANCE
        with show_progress("Searching", count) as advance:
            for index in range(count):
                distances = MinDistances(distance, TRIAL_DISTANCE if index else first_distance)
                if not selector.add_exploitation(distances):
                    break
                advance()
        return selector

    def _prepend_incumbent_replicate(self, batch: Recommendation) -> Recommendation:
        """If every new point is clearly worse than a trial, lead with a replicate of the best."""
        assert batch.context
        if self.space.is_finite or batch.is_exhausted or self.problem.shared_indices:
            return batch
        if batch.purposes[0] is Purpose.EXPLORE or not _is_dominated(batch.context, batch.x):
            return batch
        best = self._without_exploration()._select_final_batch(1)
        if best.purposes != [Purpose.REPLICATE] or not is_unreplicated(
            self.fitted.trials, best.x[0]
        ):
            return batch
        purposes = [Purpose.REPLICATE, *[Purpose.EXPLORE] * (len(batch.x) - 1)]
        return replace(batch, x=np.vstack([best.x, batch.x[:-1]]), purposes=purposes)

    def _replicate_outliers(self, batch: Recommendation, count: int) -> Recommendation:
        """Replace the last points by replicates of outlying incumbents that the batch lacks."""
        outliers = find_outlying_incumbents(self.fitted, self.problem)
        points = self.fitted.trials.x[list(dict.fromkeys(each.trial_index for each in outliers))]
        shared = self.problem.shared_indices
        points = points[(points[:, shared] == batch.x[0, shared]).all(axis=1)]
        points = points[[self.space.can_replicate(point) for point in points]][:count]
        if not len(points):
            return batch
        matches = (batch.x[:, None] == points).all(axis=2)
        added, is_replicate = points[~matches.any(axis=0)], matches.any(axis=1)
        kept = np.sort(np.argsort(~is_replicate, stable=True)[: count - len(added)])
        purposes = [Purpose.REPLICATE if is_replicate[k] else batch.purposes[k] for k in kept]
        purposes += [Purpose.REPLICATE] * len(added)
        return replace(batch, x=np.vstack([batch.x[kept], added]), purposes=purposes)


def is_exploitation_due(trials: TrialSet, count: int) -> bool:
    """Return whether a batch of `count` starts with a best bet, for one per `EXPLOIT_PERIOD`.

    A table does not say why its rows were run. If some are pending, every `EXPLOIT_PERIOD`-th
    is assumed to be a best bet, which holds if this rule proposed them.
    """
    if count >= EXPLOIT_PERIOD:
        return True
    numbers = np.sort(trials.numbers[~trials.get_status_mask(TrialStatus.CANDIDATE)]).tolist()
    pending = trials.numbers[trials.get_status_mask(TrialStatus.PENDING)].tolist()
    if any(number not in trials.purposes for number in pending):
        return -len(numbers) % EXPLOIT_PERIOD < count
    recent = [trials.purposes.get(number) for number in numbers[count - EXPLOIT_PERIOD :]]
    return Purpose.EXPLOIT not in recent and Purpose.REPLICATE not in recent


def _is_exploring(trials: TrialSet) -> bool:
    """Return whether the latest trial, finished or pending, was proposed to explore."""
    numbers = trials.numbers[~trials.get_status_mask(TrialStatus.CANDIDATE)]
    return trials.purposes.get(int(numbers.max())) is Purpose.EXPLORE


def _is_stopping(batch: Recommendation) -> bool:
    """Return whether the decision on `batch` is to stop, although untried points remain."""
    context = batch.context
    assert context
    if context.problem.objective_count and batch.convergence is not Convergence.GLOBAL:
        return False
    observed = ObservedTrials(context.trials, context.problem, context.normalizer.adjusted_y)
    return decide_stopping(batch, observed).reason in _STOPPING_REASONS


def _is_dominated(context: AcquisitionContext, x: Array) -> bool:
    """Return whether each likely feasible point, at 2 stds, is clearly worse than some trial."""
    front, optimistic = context.normalizer.observed_front, context.predict_objectives(x, 2.0)
    is_worse = (optimistic[:, None] < front - DOMINANCE_MARGIN).all(axis=2).any(axis=1)
    return bool(optimistic.size and is_worse.all())
