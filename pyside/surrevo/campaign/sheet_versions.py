"""Finding the version from which a sheet was edited: the closest one that was ever written."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from surrevo.campaign.cells import PURPOSE, Cell, Row
from surrevo.campaign.changes import Change
from surrevo.campaign.equivalence import CellComparer
from surrevo.campaign.sheet import SheetRow
from surrevo.campaign.snapshot import Section, Snapshot, update_row
from surrevo.domain.trial import Purpose

IMPOSSIBLE = 10**9
"""The distance to a version that lacks a planned run which the sheet has."""


class SheetVersion(NamedTuple):
    """An earlier sheet, as the rows in which it differs from `snapshot`. {} is an absent row."""

    snapshot: Snapshot
    rows: Mapping[int, Row]
    columns: tuple[str, ...]

    def get_row(self, run: int) -> Row:
        return self.rows[run] if run in self.rows else self.snapshot.runs.get(run, {})


def find_closest_versions(
    rows: Mapping[int, SheetRow],
    columns: Sequence[str],
    snapshot: Snapshot,
    changes: Sequence[Change],
    comparer: CellComparer,
    *,
    is_export: bool,
) -> list[SheetVersion]:
    """Return the versions that differ from the sheet in the fewest cells, newest first.

    Args:
        rows: The sheet's rows, by run number.
        columns: Its headings.
        changes: The log, newest first.
        is_export: The sheet may be any version, and may omit runs and columns.
    """

    def count_differences(run: int, stored: Row) -> int:
        if (row := rows.get(run)) is None:
            return len(columns) if stored and not is_export else 0
        if not stored and row.cells.get(PURPOSE) in list(Purpose):
            return IMPOSSIBLE
        return sum(
            not comparer.is_same(name, text, stored.get(name))
            for name, text in row.cells.items()
            if not (row.error or (is_export and text == ""))
        )

    def iterate_candidates() -> Iterator[tuple[int, Mapping[int, Row], tuple[str, ...]]]:
        """Walk the log backwards, and update the distance for each row that a change touched."""
        earlier_rows: dict[int, Row] = {}
        version = SheetVersion(snapshot, earlier_rows, snapshot.columns)
        distances = {
            run: count_differences(run, version.get_row(run)) for run in {*rows, *snapshot.runs}
        }
        total, earlier_columns = sum(distances.values()), snapshot.columns
        for change in changes:
            if change.is_written or is_export:
                yield total, earlier_rows, earlier_columns
            if saved := change.saved_sheet:
                saved_rows = {
                    run: {} if cells is None else update_row(version.get_row(run), cells)
                    for run, cells in saved.cells.items()
                }
                offsets = (
                    count_differences(r, c) - distances.get(r, 0) for r, c in saved_rows.items()
                )
                yield total + sum(offsets), earlier_rows | saved_rows, saved.columns
            if change is changes[-1]:
                return
            previous: dict[int, dict[str, Cell | None]] = {}
            for edit in change.edits:
                if edit.section is Section.RUNS:
                    previous.setdefault(edit.run, {})[edit.column] = edit.before
                elif edit.section is Section.COLUMNS:
                    earlier_columns = edit.before
            for run, cells in previous.items():
                earlier_rows[run] = update_row(version.get_row(run), cells)
                total -= distances.get(run, 0)
                distances[run] = count_differences(run, earlier_rows[run])
                total += distances[run]

    closest, min_distance = [SheetVersion(snapshot, {}, snapshot.columns)], math.inf
    for distance, earlier_rows, earlier_columns in iterate_candidates():
        distance += 0 if is_export else len({*columns} ^ {*earlier_columns})
        if distance < min_distance:
            closest, min_distance = [], distance
        if distance == min_distance:
            closest.append(SheetVersion(snapshot, dict(earlier_rows), earlier_columns))
        if min_distance == 0:
            break
    return closest
