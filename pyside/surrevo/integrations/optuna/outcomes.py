"""The objective and constraint values of trials, as finite outcomes for the optimiser."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from optuna.study import StudyDirection
from optuna.trial import TrialState

from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.domain.problem import MAX_OUTCOMES
from surrevo.domain.trial import TrialStatus
from surrevo.integrations.optuna.pruning import estimate_pruned_values
from surrevo.integrations.optuna.records import TrialRecord
from surrevo.objective import Array


class Outcomes(NamedTuple):
    """The results of n trials. A value is NaN unless its trial is completed and reported it.

    Attributes:
        objectives: Shape (n, objective count).
        constraints: Shape (n, constraint count). A value of at most 0 is feasible.
        statuses: `TrialStatus` values, shape (n,).
    """

    objectives: Array
    constraints: Array
    statuses: np.ndarray


def collect_outcomes(
    records: Sequence[TrialRecord], directions: Sequence[StudyDirection]
) -> Outcomes:
    """Return the outcomes of `records`.

    A trial counts as failed if it failed, has an infinitely bad objective value, or was pruned
    with no intermediate value from which to estimate one.
    """
    missing = (np.nan,) * len(directions)
    objectives = np.array([record.objective_values or missing for record in records], dtype=float)
    objectives = objectives.reshape(len(records), len(directions))
    signs = np.where(np.array(directions) == StudyDirection.MAXIMIZE, -1, 1)
    if len(directions) == 1:
        objectives[:, 0] = estimate_pruned_values(records, objectives[:, 0])
    is_completed = (signs * objectives < MAX_MAGNITUDE).all(axis=1)
    is_running = [record.state is TrialState.RUNNING for record in records]
    statuses = np.where(is_running, TrialStatus.PENDING.value, TrialStatus.FAILED.value)
    statuses = np.where(is_completed, TrialStatus.COMPLETED.value, statuses)
    constraints = _collect_constraints(records, MAX_OUTCOMES - len(directions))
    objectives[~is_completed] = constraints[~is_completed] = np.nan
    for column in objectives.T:
        _clip_infinities(column)
    for column in constraints.T:
        _clip_infinities(column)
        _shift_feasible_zeros(column)
    return Outcomes(objectives, constraints, statuses)


def _collect_constraints(records: Sequence[TrialRecord], max_count: int) -> Array:
    """Return a column per constraint. If there are too many, the last has the rest's maximum."""
    names = sorted({name for record in records for name in record.constraint_values})
    rows = [[record.constraint_values.get(name, np.nan) for name in names] for record in records]
    values = np.array(rows, dtype=float).reshape(len(records), len(names))
    if len(names) <= max_count:
        return values
    surplus = np.fmax.reduce(values[:, max_count - 1 :], axis=1)
    return np.column_stack([values[:, : max_count - 1], surplus])


def _clip_infinities(values: Array) -> None:
    """Replace in place each infinite value by the nearest finite one, or by a unit of its sign."""
    finite = values[np.abs(values) < MAX_MAGNITUDE]
    values[values >= MAX_MAGNITUDE] = finite.max() if (finite > 0).any() else 1.0
    values[values <= -MAX_MAGNITUDE] = finite.min() if (finite < 0).any() else -1.0


def _shift_feasible_zeros(values: Array) -> None:
    """Make the zeros of a flag, or of `max(0, violation)`, negative in place.

    A prediction of exactly 0 would have a probability of feasibility of only one half.
    """
    if not (values < 0).any():
        violations = values[values > 0]
        values[values == 0] = -np.median(violations) if len(violations) else -1.0
