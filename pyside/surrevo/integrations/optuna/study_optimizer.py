"""Declaring a study to `Optimizer`, and asking it for a point."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from optuna.study import StudyDirection

from surrevo.config.problem import MAX_CONSTRAINTS
from surrevo.domain.trial import Purpose, TrialStatus
from surrevo.integrations.optuna.conditions import format_constraint
from surrevo.integrations.optuna.dimensions import (
    CategoricalDimension,
    ContinuousDimension,
    LogIntegerDimension,
)
from surrevo.integrations.optuna.encoding import StudyEncoding
from surrevo.integrations.optuna.outcomes import Outcomes, collect_outcomes
from surrevo.integrations.optuna.records import TrialRecord
from surrevo.objective import Array
from surrevo.optimize.optimizer import Optimizer


class StudyOptimizer(Optimizer):
    """An `Optimizer` for one proposal, loaded with all trials at once.

    Each proposal gets a new one, since a study's search space and pending points can change.

    Args:
        records: The trials to learn from.
        fixed: By dimension index, the coordinates that the proposal must have.
        startup_trial_count: With fewer completed trials, it extends the space-filling design.
    """

    def __init__(
        self,
        encoding: StudyEncoding,
        records: Sequence[TrialRecord],
        directions: Sequence[StudyDirection],
        fixed: Mapping[int, float],
        seed: int,
        startup_trial_count: int,
    ) -> None:
        records = [record for record in records if record.params or record.proposal]
        x = encoding.encode_trials(records)
        is_valid = ~np.isnan(x).any(axis=1)
        records = [record for record, valid in zip(records, is_valid, strict=True) if valid]
        outcomes = collect_outcomes(records, directions)
        objectives = {f"y{k}": direction for k, direction in enumerate(directions)}
        constraints = [f"g{k}" for k in range(outcomes.constraints.shape[1])]
        super().__init__(
            minimize=[n for n, each in objectives.items() if each is StudyDirection.MINIMIZE],
            maximize=[n for n, each in objectives.items() if each is StudyDirection.MAXIMIZE],
            require=[f"{name} <= 0" for name in constraints],
            seed=seed,
            **_declare_space(encoding, fixed),
        )
        self._keys = [dimension.key for dimension in encoding.dimensions]
        if (outcomes.statuses == TrialStatus.COMPLETED.value).sum() < startup_trial_count:
            outcomes = _withhold_results(outcomes)
        self._load_trials(records, x[is_valid], outcomes, [*objectives, *constraints])

    def reuse_hyperparameters(self, previous: Self) -> None:
        """Start the fits from those of `previous`, if it modelled a subset of the same study."""
        trials, previous_trials = self._trials, previous._trials
        is_same_problem = (
            self._keys == previous._keys and trials.outcomes == previous_trials.outcomes
        )
        if is_same_problem and len(trials.x) >= len(previous_trials.x):
            self._fit_states = previous._fit_states

    def ask_point(self, rank: int = 0) -> tuple[Array, Purpose | None] | None:
        """Return point `rank` of a new batch with its purpose, or None if no point is untried."""
        if not (trials := self.ask(rank + 1)):
            return None
        columns = [self._trials.names.index(key) for key in self._keys]
        return self._trials.x[-1, columns], trials[-1].purpose

    def _load_trials(
        self, records: Sequence[TrialRecord], x: Array, outcomes: Outcomes, names: list[str]
    ) -> None:
        """`add_trial` would take quadratic time, and lose the purposes that schedule best bets."""
        empty, y = self._trials, np.hstack([outcomes.objectives, outcomes.constraints])
        purposes = [record.proposal and record.proposal.purpose for record in records]
        trials = replace(
            empty.with_pending(x[:, [self._keys.index(name) for name in empty.names]]),
            y=y[:, [names.index(outcome.name) for outcome in empty.outcomes]],
            statuses=outcomes.statuses,
            purposes={number: each for number, each in enumerate(purposes, start=1) if each},
        )
        self._set_trials(trials)


def _withhold_results(outcomes: Outcomes) -> Outcomes:
    statuses = np.full(len(outcomes.statuses), TrialStatus.PENDING.value)
    return Outcomes(outcomes.objectives * np.nan, outcomes.constraints * np.nan, statuses)


def _declare_space(encoding: StudyEncoding, fixed: Mapping[int, float]) -> dict[str, Any]:
    """Return the keywords of `Optimizer` that declare the search space."""
    dimensions = encoding.dimensions
    levels = {
        each.key: each.levels for each in dimensions if isinstance(each, CategoricalDimension)
    }
    numeric = [each for each in dimensions if each.key not in levels]
    keys = {j: dimensions[j].key for j in fixed}
    constraints = [
        format_constraint(dimensions, child, condition)
        for child, conditions in enumerate(encoding.conditions)
        if child not in fixed
        for condition in conditions
    ]
    return {
        "levels": levels,
        "bounds": {each.key: each.bounds for each in numeric},
        "integers": [each.key for each in numeric if not isinstance(each, ContinuousDimension)],
        "log_scale": [each.key for each in numeric if isinstance(each, LogIntegerDimension)],
        "fixed": {
            key: levels[key][int(fixed[j])] if key in levels else fixed[j]
            for j, key in keys.items()
        },
        "constraints": constraints[:MAX_CONSTRAINTS],
    }
