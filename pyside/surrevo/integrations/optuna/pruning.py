"""Estimating the final value of a pruned trial from its last intermediate value."""

from collections.abc import Sequence

import numpy as np
from optuna.trial import TrialState

from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.integrations.optuna.records import TrialRecord
from surrevo.objective import Array


def estimate_pruned_values(records: Sequence[TrialRecord], values: Array) -> Array:
    """Return `values` with an estimate for each pruned trial that has one, shape (n,).

    The estimate has the same z-score among the complete trials' final values as the trial's last
    report has among theirs at that step, so the two may differ in units. It is clipped to the
    complete trials' range, so it is neither a new best value nor an outlier.

    Args:
        values: The objective value of each trial, or NaN if it is not complete.
    """
    complete = np.flatnonzero(np.abs(values) < MAX_MAGNITUDE)
    pruned_by_step: dict[int, list[int]] = {}
    for index, record in enumerate(records):
        if record.state is TrialState.PRUNED and record.intermediate_values:
            pruned_by_step.setdefault(max(record.intermediate_values), []).append(index)
    estimates = values.copy()
    for step, pruned in pruned_by_step.items():
        reports = _get_reports(records, complete.tolist(), step)
        if not (has_report := ~np.isnan(reports)).any():
            continue
        reports, finals = reports[has_report], values[complete[has_report]]
        scale = finals.std() / reports.std() if np.ptp(reports) and np.ptp(finals) else 1.0
        mapped = finals.mean() + scale * (_get_reports(records, pruned, step) - reports.mean())
        estimates[pruned] = np.clip(mapped, values[complete].min(), values[complete].max())
    return estimates


def _get_reports(records: Sequence[TrialRecord], indices: Sequence[int], step: int) -> Array:
    """Return the intermediate values at `step`, with NaN where one is missing or infinite."""
    reports = np.array([records[index].intermediate_values.get(step, np.nan) for index in indices])
    return np.where(np.abs(reports) < MAX_MAGNITUDE, reports, np.nan)
