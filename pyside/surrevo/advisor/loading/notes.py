"""Sentences on how a table was loaded. A saved model stores them with its rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from surrevo.advisor.loading.columns import METADATA_KINDS
from surrevo.advisor.loading.outcomes import OutcomeCells
from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable
from surrevo.advisor.table.generated_columns import find_generated_columns
from surrevo.arrays import Mask
from surrevo.domain.trial import TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.formatting import format_count, format_list, format_rows


def describe_unset_columns(table: TypedTable, setup: Setup) -> tuple[list[str], list[str]]:
    """Return a sentence on the columns that might have been inputs, and one on plain metadata."""
    generated = find_generated_columns(list(table.kinds))
    by_reason: dict[str, list[str]] = {}
    metadata = []
    for name in setup.columns("result", "ignored"):
        if not (reason := setup.reason("roles", name)):
            continue
        if table.kinds.get(name) in METADATA_KINDS or name in generated:
            metadata.append(f"{name} ({reason})")
        else:
            by_reason.setdefault(reason, []).append(name)
    unset = "; ".join(f"{format_list(names, 12)} ({reason})" for reason, names in by_reason.items())
    return (
        [f"Not set by recipes: {unset}. To set one, give --settable COL."] if unset else [],
        [f"Not used as inputs: {format_list(metadata, 20)}."] if metadata else [],
    )


def describe_dropped_cells(
    table: TypedTable,
    outcomes: Mapping[str, OutcomeCells],
    inputs: pd.DataFrame,
    is_unknown: Mask,
    is_included: Mask,
) -> str:
    """Return the cells because of which included rows were dropped, or "" if there are none."""
    texts = {(cell.row, cell.column): cell.text for cell in table.bad_cells}
    masks = {str(name): inputs[name].isna().to_numpy() & ~is_unknown for name in inputs}
    masks |= {name: ~cells.is_pending & is_unknown for name, cells in outcomes.items()}
    parts = []
    for name, mask in masks.items():
        cells = [
            f"{row} ({texts[row, name]!r})" if texts.get((row, name)) else f"{row} (empty)"
            for row in inputs.index[mask & is_included]
        ]
        if cells:
            parts.append(f"{name} in {format_rows(cells, 10)}")
    return "; ".join(parts)


def describe_dataset(trials: TrialSet) -> list[str]:
    """Return sentences on pending, failed, censored and incomplete rows, and on log scales."""
    notes = []
    for status, text in (
        (TrialStatus.PENDING, "Under way, so recipes keep clear"),
        (TrialStatus.FAILED, "Failed, so recipes avoid their region"),
    ):
        if numbers := trials.numbers[trials.get_status_mask(status)].tolist():
            notes.append(f"{text}: {format_rows(numbers)}.")
    for outcome, values, censoring in zip(
        trials.outcomes, trials.y.T, trials.censoring.T, strict=True
    ):
        if censoring.any():
            rows = format_rows(trials.numbers[censoring != 0].tolist())
            notes.append(f"{outcome.name} is taken as at most or at least its limit in {rows}.")
        if count := int((np.isnan(values) & np.isfinite(trials.y).any(axis=1)).sum()):
            notes.append(
                f"{outcome.name} is missing in {format_count(count, 'row')} with other results."
            )
    if logarithmic := [each.name for each in trials.parameters if each.linear_threshold]:
        notes.append(f"On a log scale: {format_list(logarithmic, 20)}.")
    return notes
