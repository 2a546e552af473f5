"""Cells that are entered through surrevo: checking them, and applying all or none."""

from collections.abc import Mapping
from typing import Any

from surrevo.campaign.cells import NOTE, STATUS, Cell, CellIndex, have_same_value, quote_cell
from surrevo.campaign.derived import recompute_derived
from surrevo.campaign.entry import EntryParser
from surrevo.campaign.snapshot import Snapshot
from surrevo.campaign.state import State
from surrevo.errors import InputError
from surrevo.formatting import format_list
from surrevo.names import find_column


class CellErrors(InputError):
    """Some cells were refused. `cell_messages` has the cause for each."""

    def __init__(
        self, cell_messages: Mapping[CellIndex, str], summary: str = "nothing was recorded"
    ) -> None:
        parts = [
            f"run {run}, {column}: {text}" if run and column else text
            for (run, column), text in cell_messages.items()
        ]
        run, column = next(iter(cell_messages))
        message = f"{summary}: {format_list(parts, 5, '; ')}"
        super().__init__(message, row=run or None, column=column if run and column else None)
        self.cell_messages = cell_messages


def key_by_column(state: State, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values` with each key replaced by the full name of its column."""
    columns, keyed = state.snapshot.user_columns, {}
    for reference, value in values.items():
        name = reference if reference in (STATUS, NOTE) else find_column(columns, reference)
        if name in keyed:
            raise InputError(f"the column {name!r} is given twice", column=name)
        keyed[name] = value
    return keyed


def apply_entries(
    state: State,
    snapshot: Snapshot,
    entries: Mapping[CellIndex, Any],
    expected_texts: Mapping[CellIndex, str] = frozendict(),
    *,
    overwrite: bool = True,
) -> Snapshot:
    """Return `snapshot` with `entries`, and with the columns that are derived from them.

    Args:
        state: The campaign, which `snapshot` may extend by a run.
        expected_texts: As for `Campaign.edit`.
        overwrite: Whether an entry may replace a recorded result.

    Raises:
        CellErrors: If any entry is invalid or refused.
    """
    parser, cells, messages = EntryParser(state.runs.rules, snapshot.decimal), {}, {}
    for (run, column), value in entries.items():
        try:
            if run not in snapshot.runs or column not in (*state.runs.rules, STATUS, NOTE):
                missing = f"run {run!r}" if run not in snapshot.runs else f"column {column!r}"
                raise InputError(f"the campaign has no {missing}, so no such cell for {value!r}")
            index = int(run), column
            cells[index] = cell = parser.parse(column, value)
            if expected_texts:
                _check_unchanged(state, index, cell, expected_texts)
            if not overwrite:
                _check_no_result(state, index, cell)
        except InputError as error:
            messages[run, column] = error.message
    if messages:
        raise CellErrors(messages)
    snapshot = snapshot.with_cells(cells)
    return snapshot.with_cells(recompute_derived(state, snapshot, cells))


def _check_unchanged(
    state: State, index: CellIndex, cell: Cell | None, expected_texts: Mapping[CellIndex, str]
) -> None:
    runs, (run, column) = state.runs, index
    row = state.snapshot.runs[run]
    for name in [column, *(n for n in runs.columns if n not in state.measured_columns)]:
        current = runs.get_status(row) if name == STATUS else runs.format_cell(name, row.get(name))
        if name == column and have_same_value(cell, row.get(name)):
            continue
        if current.split() != expected_texts.get((run, name), current).split():
            subject = "it" if name == column else f"its {name}"
            raise InputError(f"{subject} was changed to {current!r} meanwhile")


def _check_no_result(state: State, index: CellIndex, cell: Cell | None) -> None:
    stored, issue = state.snapshot.get_cell(*index), state.snapshot.get_issue(*index)
    is_recorded = index[1] in state.outcome_columns and state.runs.is_result(stored)
    if is_recorded and not have_same_value(cell, stored) and not (issue and issue.is_conflict):
        raise InputError(f"{quote_cell(stored)} is recorded already; --force replaces it")
