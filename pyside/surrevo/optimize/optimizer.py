"""`Optimizer`: Bayesian optimisation by ask and tell."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
import pandas as pd

from surrevo.arrays import get_duplicate_group_ids
from surrevo.bayesopt.acquisition.selection import DEFAULT_METHOD
from surrevo.bayesopt.analysis.incumbent import ObservedTrials
from surrevo.bayesopt.analysis.stopping import decide_stopping
from surrevo.bayesopt.models.fitting import FitState
from surrevo.bayesopt.models.regressors import Learner
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.bayesopt.recommendation import Recommendation, RecommendOptions
from surrevo.bayesopt.recommenders.batch import BatchRecommender
from surrevo.config.options import (
    DEFAULT_BATCH_SIZE,
    OptimizerKeywords,
    check_keywords,
    get_option,
    parse_scalars,
)
from surrevo.config.schema import ColumnSchema
from surrevo.doe.batches import DesignOptions
from surrevo.domain.parameter import Parameter
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import SearchSpace
from surrevo.domain.trial import Purpose, Trial, TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.errors import InputError, error_context
from surrevo.objective import Array
from surrevo.optimize.declared import parse_optimizer_options
from surrevo.optimize.levels import DeclaredLevels, collect_declared_levels, escape_levels
from surrevo.optimize.trial_input import parse_point, parse_report
from surrevo.optimize.verdict import EXHAUSTED_DESIGN_VERDICT, Verdict, build_verdict
from surrevo.threads import limit_blas_threads
lazy from surrevo.bayesopt.recommenders.initial_design import DesignRecommender
lazy from surrevo.jvm.jenetics import warm_up_jvm
lazy from surrevo.optimize.loop import run_optimization
lazy from surrevo.optimize.trial_store import OptimizerTrialStore

RESERVED_COLUMNS = ("number", "status")


class TrialPlan(NamedTuple):
    """New points of shape (n, d) before they are added, and the fits that chose them."""

    x: Array
    purposes: list[Purpose]
    fit_states: dict[str, FitState]


class Optimizer:
    """Proposes trials of an expensive function, and learns from their outcomes.

    It starts with a space-filling design, and continues with a Gaussian process. Pending and
    failed trials count in both phases. It lives in memory and can be pickled, infers nothing
    from the trials about the search space, and rounds only to declared `steps` and `integers`.
    A level is returned as the object that was declared. It is not thread-safe.

    Example:
        >>> optimizer = Optimizer(minimize="loss", bounds={"rate": (0.0, 1.0)})
        >>> [trial] = optimizer.ask()
        >>> optimizer.tell(trial, (trial.params["rate"] - 0.3) ** 2).status.value
        'completed'

    Args:
        **options: The keywords of `suggest` that describe a problem. Each parameter needs
            `bounds`, `levels`, a `fixed` value, a `derived` formula, or a column in the
            DataFrame `candidates`. See `surrevo.config.options.OptimizerKeywords`.

    Raises:
        InputError: If an option is invalid, or no point satisfies the constraints.
        TypeError: If a keyword is unknown.
    """

    _checks_incumbent = True
    _failures: dict[int, str]
    _fit_states: dict[str, FitState]
    _levels: DeclaredLevels
    _models: SurrogateSet
    _options: RecommendOptions

    def __init__(self, **options: Unpack[OptimizerKeywords]) -> None:
        check_keywords("Optimizer", options, OptimizerKeywords)
        problem, space, schema = parse_optimizer_options(escape_levels(options))
        if reserved := [name for name in RESERVED_COLUMNS if name in schema.by_name]:
            message = (
                f"Optimizer.trials has a column {reserved[0]!r} of its own; choose another name"
            )
            raise InputError(message, column=reserved[0])
        x = np.empty((0, len(problem.parameters)))
        trials = TrialSet.create_pending(problem.parameters, problem.outcomes, x)
        self._initialize(problem, space, SurrogateSet(trials, problem.derived), options, None)
        self._schema, self._levels = schema, collect_declared_levels(problem, schema, options)

    @classmethod
    def from_problem(
        cls,
        problem: Problem,
        space: SearchSpace,
        models: SurrogateSet,
        options: Mapping[str, Any],
        learner: Learner | None = None,
    ) -> Self:
        """Create an optimiser from typed values, as `suggest`, `design` and `Campaign` do.

        Args:
            models: The existing trials and source tasks, with any models already fitted to them.
            options: Those that `RecommendOptions` and `DesignOptions` name are used.
            learner: A regressor to supply each model's mean.

        Raises:
            InputError: If the `method` option cannot be applied to the problem.
        """
        optimizer = cls.__new__(cls)
        optimizer._initialize(problem, space, models, options, learner)
        return optimizer

    def ask(self, count: int = 1) -> list[Trial]:
        """Propose `count` new trials, and record them as pending.

        Args:
            count: From 1 to 1,000.

        Returns:
            The trials. None repeats an existing trial, so there are fewer than `count`, and
            finally none, as a finite space runs out of points. `add_trial` records a replicate.

        Raises:
            InputError: If `count` is invalid, or no point satisfies the constraints.
        """
        count = get_option({"count": count}, "count") or 1
        return self._add_plan(self._plan_trials(count))

    def tell(
        self,
        trial: Trial | int,
        values: Mapping[str, Any] | float | None = None,
        *,
        status: str | None = None,
    ) -> Trial:
        """Record the result of a pending trial.

        Args:
            trial: A `Trial`, or its number.
            values: Each measured outcome and nuisance by name, or a number if there is only one
                outcome. NaN or infinity means that the trial failed, and None that one outcome
                was not measured.
            status: "failed" if the trial gave no result.

        Returns:
            The finished trial.

        Raises:
            InputError: If the trial is unknown or already finished, or a value is invalid.
                Nothing is recorded then.
        """
        self._set_trials(
            self._finish(self._trials, index := self._find_pending(trial), values, status)
        )
        return self._get_trial(index)

    def add_trial(
        self,
        params: Mapping[str, Any],
        values: Mapping[str, Any] | float | None = None,
        *,
        status: str | None = None,
    ) -> Trial:
        """Record a trial that `ask` did not propose. Without `values` or `status`, it is pending.

        Args:
            params: A value for each parameter that is neither fixed nor derived. It may lie
                outside the bounds. A derived value is recomputed.
            values, status: As in `tell`.

        Raises:
            InputError: If a value is missing or invalid. Nothing is recorded then.
        """
        trials = self._trials.with_pending(parse_point(self._problem, self._schema, params)[None])
        if values is not None or status not in (None, TrialStatus.PENDING):
            trials = self._finish(trials, len(trials.x) - 1, values, status)
        self._set_trials(trials)
        return self._get_trial(len(trials.x) - 1)

    def optimize(
        self,
        function: Callable[[dict[str, Any]], Any],
        max_evaluations: int,
        *,
        workers: int = 1,
        executor: Executor | None = None,
        timeout: float | None = None,
    ) -> Trial | None:
        """Ask, evaluate and tell, starting with the pending trials, and return `best_trial`.

        An exception, NaN, a timeout or a dead worker fails one trial, and `failures` says why.

        Args:
            function: Maps a trial's `params` to the `values` of `tell`.
            max_evaluations: The number of finished trials to reach, with those that exist.
            workers: The number of concurrent evaluations.
            executor: Where to evaluate. By default in local processes, or in this one if there
                is one worker and no `timeout`.
            timeout: The limit on one evaluation, in seconds.

        Raises:
            Exception: That of `function`, if its first evaluations all raise.
            WorkerError: If `executor` breaks.
        """
        is_pending = self._trials.get_status_mask(TrialStatus.PENDING)
        trials = map(self._get_trial, np.flatnonzero(is_pending).tolist())
        pending = {trial.number: trial for trial in trials}
        store = OptimizerTrialStore(
            self, pending, self._failures, self._create_planner, self._add_plan
        )
        run_optimization(store, function, max_evaluations, workers, executor, timeout)
        return self.best_trial

    @property
    def failures(self) -> dict[int, str]:
        """The reason for each trial that failed in `optimize`, by its number."""
        return dict(self._failures)

    @limit_blas_threads()
    def recommend(self, count: int, *, is_last: bool = False) -> Recommendation:
        """Return the next `count` points as arrays, with their models, and record nothing.

        Unlike `ask`, it models every outcome and cross-validates, so the models' intervals hold.

        Args:
            is_last: No request will follow, so even a small initial design must stand alone.
        """
        return self._recommend(self._create_recommender(self._fit_models()), count, is_last=is_last)

    @limit_blas_threads()
    def warm_start(self, states: Mapping[str, FitState]) -> dict[str, FitState]:
        """Make the next `recommend` as fast as `ask`: no cross-validation, and no replicates.

        Args:
            states: What this returned for fewer trials of the same parameters, or empty.

        Returns:
            The states of the new fits.
        """
        names = self._list_modellable(self._models, [each.name for each in self._problem.outcomes])
        # The parameters' scales may have changed, so no hyperparameters are reused as they are.
        states = {name: state._replace(update_count=0) for name, state in states.items()}
        self._models, states = self._models.update(names, states)
        self._checks_incumbent = False
        return states

    @limit_blas_threads()
    def trace_pareto_front(self) -> Recommendation:
        """Return the predicted Pareto front as `recommend` would. It is empty without a model."""
        if recommender := self._create_recommender(self._fit_models()):
            return recommender.trace_pareto_front()
        return Recommendation(self._trials.x[:0], [])

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial: `number`, `status`, the parameters and the outcomes."""
        trials = self._trials
        own = pd.DataFrame({"number": trials.numbers, "status": trials.statuses})
        columns = {
            parameter.name: [self._decode(parameter, value) for value in values.tolist()]
            for parameter, values in zip(trials.parameters, trials.x.T, strict=True)
        }
        outcomes = pd.DataFrame(trials.y, columns=[outcome.name for outcome in trials.outcomes])
        return pd.concat([own, pd.DataFrame(columns), outcomes], axis=1)

    @property
    def best_trial(self) -> Trial | None:
        """The best completed trial that satisfies every constraint, or None if there is none.

        With several objectives, it is the best by the first outcome in `trials` that has one.
        Replicates count by their mean.
        """
        observed = ObservedTrials(self._trials, self._problem, is_strict=True)
        if not len(observed.x):
            return None
        key = observed.objective_keys[0]
        best = observed.find_best(key)
        if not observed.is_feasible[best] or (
            key is not None and np.isnan(observed.losses[key][best])
        ):
            return None
        trials = self._trials.observed
        return self._get_trial(trials.trial_indices[trials.group_ids == best][0])

    @property
    @limit_blas_threads()
    def verdict(self) -> Verdict:
        """Whether to continue, widen the bounds, confirm a point or stop. It fits the models."""
        trials, recommendation = self._trials, self.recommend(DEFAULT_BATCH_SIZE)
        context = recommendation.context
        adjusted_y = context.normalizer.adjusted_y if context else None
        observed = ObservedTrials(trials, self._problem, adjusted_y)
        if recommendation.context is None and TrialStatus.PENDING.value not in trials.statuses:
            extended = _add_new_points(trials, recommendation)
            if len(extended.x) == len(trials.x):
                return EXHAUSTED_DESIGN_VERDICT
        return build_verdict(decide_stopping(recommendation, observed), observed, "trial")

    def __repr__(self) -> str:
        statuses, counts = np.unique(self._trials.statuses, return_counts=True)
        parts = [f"{count:,} {status}" for status, count in zip(statuses, counts, strict=True)]
        outcomes = ", ".join(self._problem.active_outcomes)
        return f"<Optimizer of {outcomes}: {', '.join(parts) or 'no trials'}>"

    @property
    def _trials(self) -> TrialSet:
        return self._models.trials

    def _initialize(
        self,
        problem: Problem,
        space: SearchSpace,
        models: SurrogateSet,
        options: Mapping[str, Any],
        learner: Learner | None,
    ) -> None:
        self._problem, self._space, self._models, self._learner = problem, space, models, learner
        self._fit_states, self._failures = {}, {}
        self._levels = {}
        self._options = parse_scalars(RecommendOptions, options)
        self._design_options = parse_scalars(DesignOptions, options)
        names = [*problem.indices, *(outcome.name for outcome in problem.outcomes)]
        self._schema = ColumnSchema(names, problem.parameters, problem.outcomes, {})
        if (method := self._options.method) != DEFAULT_METHOD:
            with error_context(f"the method {method!r} ", option="method", value=method):
                if problem.objective_count > 1 or problem.outcome_constraints:
                    raise InputError(f"takes one goal and no requirements; use {DEFAULT_METHOD!r}")
                if models.source_tasks or models.trials.descriptors or problem.is_robust:
                    raise InputError("cannot use history, properties or tolerances")
            # These methods search one regressor, which must be of the objective itself.
            self._models = replace(models, propagates_formulas=False)
        elif not models.propagates_formulas:
            self._models = replace(models, propagates_formulas=True)

    def _create_planner(self, count: int) -> Callable[[], TrialPlan]:
        """Bind `_plan_trials` to a shallow copy, which a concurrent `tell` does not change."""
        return partial(copy(self)._plan_trials, count)

    @limit_blas_threads()
    def _plan_trials(self, count: int) -> TrialPlan:
        first, models = len(self._trials.x), replace(self._models, models={})
        names = self._list_modellable(models, self._problem.active_outcomes)
        models, states = models.update(names, self._fit_states)
        if recommender := self._create_recommender(models):
            # Each search gets its own random starts. A function may be deterministic, so no
            # trial is spent on a replicate.
            seed = int(np.random.SeedSequence([self._options.seed, first]).generate_state(1)[0])
            options = replace(self._options, seed=seed)
            recommender = replace(recommender, options=options, checks_incumbent=False)
        trials = _add_new_points(self._trials, self._recommend(recommender, count))
        added_count = len(trials.x) - first
        if added_count < count and not (added_count and self._problem.shared_indices):
            # A search can miss the last points of a grid, which a design enumerates.
            trials = _add_new_points(trials, self._extend_design(trials, count - added_count))
        purposes = [trials.purposes[number] for number in trials.numbers[first:].tolist()]
        return TrialPlan(trials.x[first:], purposes, states)

    def _add_plan(self, plan: TrialPlan) -> list[Trial]:
        first, self._fit_states = len(self._trials.x), plan.fit_states
        self._set_trials(self._trials.with_pending(plan.x, plan.purposes))
        return [*map(self._get_trial, range(first, len(self._trials.x)))]

    def _list_modellable(self, models: SurrogateSet, names: list[str]) -> list[str]:
        """A constant outcome is modelled unless it is an objective, or no objective has a model."""
        objectives = [objective.outcome for objective in self._problem.objectives]
        modellable = models.list_modellable(names)
        if objectives and not any(name in modellable for name in objectives):
            return modellable
        others = [name for name in names if name not in objectives]
        constants = models.list_modellable(others, allow_constant=True)
        return [name for name in names if name in modellable or name in constants]

    def _fit_models(self) -> SurrogateSet:
        names = self._list_modellable(self._models, [each.name for each in self._problem.outcomes])
        if names:
            with nullcontext() if self._space.is_finite else warm_up_jvm():
                self._models = self._models.fit(names, self._options.seed, self._learner)
        return self._models

    def _create_recommender(self, models: SurrogateSet) -> BatchRecommender | None:
        """Return None unless some outcome with an objective or a constraint has a model."""
        if not models.models:
            return None
        names = self._list_modellable(models, list(models.surrogates))
        if not (problem := self._problem.keep_outcomes(names)).active_outcomes:
            return None
        return BatchRecommender(models, problem, self._space, self._options, self._checks_incumbent)

    def _recommend(
        self, recommender: BatchRecommender | None, count: int, *, is_last: bool = False
    ) -> Recommendation:
        if recommender is None:
            return self._extend_design(self._trials, count, is_last=is_last)
        modelled = recommender.problem.active_outcomes
        unmodelled = [name for name in self._problem.active_outcomes if name not in modelled]
        return replace(recommender.recommend(count), unmodelled_outcomes=tuple(unmodelled))

    def _extend_design(
        self, trials: TrialSet, count: int, *, is_last: bool = False
    ) -> Recommendation:
        arguments = self._problem, self._space, self._design_options, is_last
        return DesignRecommender(trials, self._models.source_tasks, *arguments).recommend(count)

    def _get_trial(self, index: int) -> Trial:
        values = zip(self._trials.parameters, self._trials.x[index].tolist(), strict=True)
        params = {parameter.name: self._decode(parameter, value) for parameter, value in values}
        return replace(self._trials.get_trial(index), params=params)

    def _decode(self, parameter: Parameter, value: float) -> Any:
        return self._levels.get(parameter.name, {}).get(value, parameter.decode(value))

    def _set_trials(self, trials: TrialSet) -> None:
        self._models = replace(self._models, trials=trials, models={})

    def _find_pending(self, trial: Trial | int) -> int:
        number = trial.number if isinstance(trial, Trial) else trial
        is_number = isinstance(number, Integral) and not isinstance(number, bool)
        if not is_number or number not in self._trials.numbers:
            raise InputError(
                f"there is no trial {number!r}; give a Trial or its number", value=number
            )
        index = int((self._trials.numbers == number).argmax())
        stored = self._get_trial(index)
        if (
            isinstance(trial, Trial)
            and stored.status is TrialStatus.PENDING
            and trial.params != stored.params
        ):
            raise InputError(f"trial {number} has other params in this optimizer", row=number)
        if stored.status is not TrialStatus.PENDING:
            message = f"trial {number} is already {stored.status}; add_trial records a replicate"
            raise InputError(message, row=number)
        return index

    def _finish(self, trials: TrialSet, index: int, values: Any, status: Any) -> TrialSet:
        with error_context(row=int(trials.numbers[index])):
            report = parse_report(self._problem, self._schema, trials.x[index], values, status)
        return trials.with_result(index, *report)


def _add_new_points(trials: TrialSet, recommendation: Recommendation) -> TrialSet:
    """Return `trials` with a pending trial for each recommended point that repeats no other."""
    x = np.vstack([trials.x, recommendation.x])
    first_indices = np.unique(get_duplicate_group_ids(trials.encoding.scale(x)), return_index=True)[
        1
    ]
    new = np.sort(first_indices[first_indices >= len(trials.x)]) - len(trials.x)
    return trials.with_pending(recommendation.x[new], [recommendation.purposes[k] for k in new])
