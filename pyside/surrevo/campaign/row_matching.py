"""Finding the run that each row of a sheet stands for.

A row's number is not enough. In a sheet that was opened before a round was planned, a user may
number a run of their own 13, and the round may have a run 13 too.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from surrevo.campaign.cells import PURPOSE, ROUND, Row
from surrevo.campaign.changes import Change, find_deleted_rows
from surrevo.campaign.entry import list_numeric_readings, parse_whole_number
from surrevo.campaign.equivalence import CellComparer
from surrevo.campaign.sheet import ParsedSheet, SheetRow
from surrevo.campaign.snapshot import Snapshot
from surrevo.domain.trial import Purpose
from surrevo.errors import InputError
from surrevo.formatting import format_quoted, format_rows
from surrevo.text import format_cell

MAX_CHECKED_ROWS = 100


class RowMatch(NamedTuple):
    """The rows of a sheet, sorted by what they are.

    Attributes:
        known: By run number, the rows of runs that exist or were deleted.
        new: The rows of runs that the campaign has never had.
        invalid: The rows that have no usable run number, with their `error` set.
        skipped: Summaries, units and footnotes.
        deleted_rows: The last stored cells of each deleted run among `known`.
    """

    known: dict[int, SheetRow]
    new: list[SheetRow]
    invalid: list[SheetRow]
    skipped: list[SheetRow]
    deleted_rows: dict[int, Row]


def match_rows(
    sheet: ParsedSheet,
    snapshot: Snapshot,
    changes: Sequence[Change],
    comparer: CellComparer,
    parameters: Sequence[str],
    *,
    is_export: bool,
) -> RowMatch:
    """Assign the rows of `sheet` to runs. `changes` is the log, newest first."""
    numbered: dict[int, list[SheetRow]] = {}
    unmatched: list[SheetRow] = []
    for row in sheet.rows:
        number = parse_whole_number(row.label)
        (numbered.setdefault(number, []) if number else unmatched).append(row)
    absent = [run for run in numbered if run <= snapshot.last_run and run not in snapshot.runs]
    deleted_rows = find_deleted_rows(changes, absent)
    known = {}
    for run, rows in numbered.items():
        if stored := snapshot.runs.get(run) or deleted_rows.get(run):
            if len(rows) > 1:  # The first with the run's settings is it. Copies become new runs.
                rows.sort(
                    key=lambda row: len({*_list_differences(row, stored, comparer)} & {*parameters})
                )
            if _is_same_run(rows[0], stored, comparer, parameters):
                known[run] = rows.pop(0)
        unmatched += rows
    unmatched.sort(key=lambda row: row.line)
    # A row of the sheet may have been corrected since it was saved. Two exports may be unrelated.
    max_differences = 0 if is_export else 1
    unmatched = _match_earlier_saves(unmatched, known, snapshot, changes, comparer, max_differences)
    deleted_rows |= find_deleted_rows(
        changes, known.keys() - snapshot.runs.keys() - {*deleted_rows}
    )
    match = RowMatch(known, [], [], [], deleted_rows)
    for row in unmatched:
        number = parse_whole_number(row.label)
        if not number and not row.error and row.line in sheet.non_data_lines:
            match.skipped.append(row)
        elif row.error or (row.label and not number):
            error = row.error or f"a run has a positive whole number; got {row.label!r}"
            match.invalid.append(row._replace(error=error))
        elif any(text != "" for text in row.cells.values()):
            match.new.append(row)
    return match


def refuse_doubtful_rows(match: RowMatch, parameters: Sequence[str]) -> RowMatch:
    """Return `match` for an export, where only a complete row of the user's own is a new run.

    Raises:
        InputError: If two rows with one number differ.
    """
    new, invalid = [], list(match.invalid)
    for row in match.new:
        number = parse_whole_number(row.label)
        if number and (other := match.known.get(number)):
            if row.cells != other.cells:
                message = f"run {number} stands in two rows, {other.line} and {row.line}"
                raise InputError(message, row=number)
        elif number and row.cells.get(PURPOSE) in list(Purpose):
            error = f"the campaign planned no such run {number}; to add it, clear its number"
            invalid.append(row._replace(error=error))
        elif missing := [name for name in parameters if row.cells.get(name, "") == ""]:
            cause = f"the campaign has no run {number}" if number else "it has no run number"
            error = f"{cause}, and a new run needs {format_quoted(missing)}"
            invalid.append(row._replace(error=error))
        else:
            new.append(row)
    return match._replace(new=new, invalid=invalid)


def check_rows_belong(
    match: RowMatch, snapshot: Snapshot, comparer: CellComparer, parameters: Sequence[str]
) -> None:
    """Refuse a sheet in which most numbered rows have settings that are nearer to another run's.

    Raises:
        InputError: If so. The sheet is another campaign's, or only some columns were sorted.
    """
    runs = [run for run in match.known if run in snapshot.runs]
    runs = runs[:: len(runs) // MAX_CHECKED_ROWS + 1]
    suspects = []
    for run in runs:
        row = match.known[run]
        given = [name for name in parameters if row.cells.get(name, "") != ""]
        differences = _list_differences(row, snapshot.runs[run], comparer)
        if not row.error and 2 * len(set(given) & set(differences)) > len(given):
            suspects.append(run)
    if len(suspects) < 2 or 2 * len(suspects) <= len(runs):
        return
    stored = [snapshot.runs[run] for run in runs]
    distances = sum(
        _compute_distances([match.known[run] for run in runs], stored, name, comparer)
        for name in parameters
    )
    is_misplaced = np.min(distances, axis=1) < np.diag(distances)
    misplaced = [run for run, flag in zip(runs, is_misplaced, strict=True) if flag]
    if 2 * len(misplaced := sorted(set(misplaced) & set(suspects))) > len(runs):
        raise InputError(
            f"{format_rows(misplaced, noun='run')} have other settings than were planned, so it "
            "belongs to another campaign, or only some of its columns were sorted",
            row=misplaced[0],
        )


def _compute_distances(
    rows: Sequence[SheetRow], stored: Sequence[Row], column: str, comparer: CellComparer
) -> np.ndarray:
    """Return the distance in `column`, from 0 to 1, between each of `rows` and each of `stored`."""
    sources, cells = [row.cells.get(column, "") for row in rows], [r.get(column) for r in stored]
    is_different = np.array([[not comparer.is_same(column, s, c) for c in cells] for s in sources])
    x = np.array([[*list_numeric_readings(format_cell(s)), np.nan][0] for s in sources])
    y = np.array([c.value if c and isinstance(c.value, float) else np.nan for c in cells])
    gaps = np.abs(x[:, None] - y)
    scale = np.nan_to_num(gaps).max() or 1.0
    return np.where(np.isnan(gaps), is_different, gaps / scale)


def _list_differences(row: SheetRow, stored: Row, comparer: CellComparer) -> list[str]:
    return [n for n, text in row.cells.items() if not comparer.is_same(n, text, stored.get(n))]


def _is_same_run(
    row: SheetRow, stored: Row, comparer: CellComparer, parameters: Sequence[str]
) -> bool:
    """A row is its number's run if it has that run's round and purpose, or else its settings."""

    def list_matches(names: Sequence[str]) -> list[bool]:
        return [comparer.is_same(n, row.cells[n], stored.get(n)) for n in names if n in row.cells]

    if all(list_matches([ROUND, PURPOSE])) or row.error:
        return True
    matches = list_matches([name for name in parameters if row.cells.get(name, "") != ""])
    has_purpose = PURPOSE in stored and list_matches([PURPOSE]) == [True]
    return all(matches) or (has_purpose and 2 * sum(matches) > len(matches))


def _match_earlier_saves(
    rows: list[SheetRow],
    known: dict[int, SheetRow],
    snapshot: Snapshot,
    changes: Sequence[Change],
    comparer: CellComparer,
    max_differences: int,
) -> list[SheetRow]:
    """Add to `known` the rows that became runs when the same sheet was saved before.

    Returns:
        The other `rows`.
    """
    labels: dict[int, str] = {}
    for change in changes if rows else ():
        labels |= change.saved_sheet.labels if change.saved_sheet else {}
    labels = {run: label for run, label in labels.items() if run not in known}
    stored: Mapping[int, Row] = {
        **find_deleted_rows(changes, labels.keys() - snapshot.runs.keys()),
        **snapshot.runs,
    }
    remaining = list(rows)
    for limit in range(max_differences + 1):  # Exact matches go first.
        for row in list(remaining):
            for run in sorted(run for run, label in labels.items() if label == row.label):
                matches = [
                    comparer.is_same(name, text, stored[run][name])
                    for name, text in row.cells.items()
                    if text != "" and name in stored[run]
                ]
                difference_count = matches.count(False)
                if difference_count <= limit and sum(matches) > difference_count:
                    known[run] = row
                    del labels[run]
                    remaining.remove(row)
                    break
    return remaining
