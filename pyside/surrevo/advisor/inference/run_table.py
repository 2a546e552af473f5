"""Applying the status column of a campaign's run table: its `runs.csv`, or an export of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from surrevo.advisor.inference.declared import get_declared_roles
from surrevo.advisor.inference.statuses import KnownStatuses
from surrevo.advisor.loading.columns import convert_column_types
from surrevo.advisor.table import TypedTable
from surrevo.advisor.table.typed import BadCell, Remark
from surrevo.domain.trial import Purpose, TrialStatus
from surrevo.errors import TooLittleData
from surrevo.formatting import format_rows
from surrevo.text import normalize_text

_RUN_COLUMNS = ("run", "round", "status", "purpose")


def apply_run_statuses(
    table: TypedTable, outcome_names: Collection[str]
) -> tuple[TypedTable, KnownStatuses]:
    """Remove the dropped runs of a run table, and the outcomes of its complete failed runs.

    As in the campaign, the partial outcomes of a failed run are usable, while complete ones are
    what was declared failed.

    Args:
        table: Any table. One that is not a run table is returned unchanged.
        outcome_names: The modelled outcomes.

    Returns:
        The table, with its row numbers unchanged, and the statuses of its failed runs.

    Raises:
        TooLittleData: If every run is dropped.
    """
    status_name = find_run_columns(table).get("status")
    if status_name is None or status_name in outcome_names:
        return table, frozendict()
    statuses = table.frame[status_name].fillna("").astype(str).map(normalize_text)
    dropped_rows, failed_rows = (
        statuses.index[statuses == status].tolist() for status in ("dropped", "failed")
    )
    if len(dropped_rows) == len(statuses):
        raise TooLittleData("every run has the status 'dropped'", column=status_name)
    if dropped_rows:
        table = _remove_rows(table, dropped_rows)
        remark = Remark(f"Not used, for the status 'dropped': {format_rows(dropped_rows)}.")
        table = replace(table, remarks=(*table.remarks, remark))
    if failed_rows:
        table = convert_column_types(table, outcome_names, ())
        complete_rows = set(failed_rows)
        for name in outcome_names:
            is_filled = table.frame[name].notna() | table.words[name].notna()
            complete_rows.intersection_update(is_filled.index[is_filled])
        table = _clear_cells(table, sorted(complete_rows), outcome_names)
    return table, dict.fromkeys(failed_rows, TrialStatus.FAILED)


def prepare_run_table(
    table: TypedTable, options: Mapping[str, Any], candidate_columns: Collection[str]
) -> tuple[TypedTable, dict[str, Any], KnownStatuses]:
    """Return `apply_run_statuses` for the outcomes in `options`, with `options` adapted to it.

    The run table's own columns are ignored unless `options` give them a role, and the dropped rows
    are removed from `trust` and `leave_out`.
    """
    options = dict(options)
    if not (run_columns := find_run_columns(table)):
        return table, options, frozendict()
    declared = get_declared_roles(table, options, candidate_columns)
    declared_names = declared.constrained.union(declared.roles)
    undeclared_names = [name for name in run_columns.values() if name not in declared_names]
    options["ignore"] = [*options.get("ignore", ()), *undeclared_names]
    used_table, statuses = apply_run_statuses(table, declared.results)
    dropped_rows = table.frame.index.difference(used_table.frame.index).tolist()
    for keyword in options.keys() & {"trust", "leave_out"}:
        options[keyword] = [row for row in options[keyword] if row not in dropped_rows]
    return used_table, options, statuses


def read_rounds(table: TypedTable) -> dict[int, int]:
    """Return the round of each row of a run table that has one, by row number."""
    if (name := find_run_columns(table).get("round")) is None:
        return {}
    rounds = pd.to_numeric(table.frame[name], errors="coerce").dropna()
    return dict(zip(rounds.index.tolist(), rounds.astype(int).tolist(), strict=True))


def has_proposed_runs(table: TypedTable) -> bool:
    """Return whether `table` is a run table with a run that the optimiser proposed."""
    name = find_run_columns(table).get("purpose")
    return name is not None and bool(table.frame[name].isin(list(Purpose)).any())


def find_run_columns(table: TypedTable) -> dict[str, str]:
    """Return the name in `table` of each of `_RUN_COLUMNS`, or {} if one is missing."""
    # An exact match takes precedence: a campaign may also have a user's column "Status".
    names = {normalize_text(name): name for name in table.kinds} | {n: n for n in table.kinds}
    return {key: names[key] for key in _RUN_COLUMNS} if names.keys() >= {*_RUN_COLUMNS} else {}


def _remove_rows(table: TypedTable, rows: Sequence[int]) -> TypedTable:
    frame = table.frame.drop(index=rows)
    return replace(
        table,
        frame=frame,
        bad_cells=tuple(cell for cell in table.bad_cells if cell.row in frame.index),
        censored={name: cells.drop(index=rows) for name, cells in table.censored.items()},
        words={name: cells.drop(index=rows) for name, cells in table.words.items()},
        raw=table.raw.drop(index=rows, errors="ignore"),
    )


def _clear_cells(table: TypedTable, rows: Sequence[int], names: Collection[str]) -> TypedTable:
    """Return `table` with blank cells in `rows` of the number columns `names`."""
    frame, raw = table.frame.copy(), table.raw.astype(object)
    censored, words = dict(table.censored), dict(table.words)
    is_cleared = frame.index.isin(rows)
    frame.loc[is_cleared, list(names)] = float("nan")
    raw.loc[raw.index.isin(rows), raw.columns.isin(names)] = ""
    for name in names:
        words[name] = words[name].mask(is_cleared)
        if name in censored:
            censored[name] = censored[name].mask(is_cleared, 0)
    blank_cells = {(row, name): BadCell(row, name, "") for row in rows for name in names}
    bad_cells = {(cell.row, cell.column): cell for cell in table.bad_cells} | blank_cells
    return replace(
        table,
        frame=frame,
        bad_cells=tuple(sorted(bad_cells.values(), key=lambda cell: cell.row)),
        censored=censored,
        words=words,
        raw=raw,
    )
