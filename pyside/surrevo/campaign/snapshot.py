"""The contents of a campaign at one version, and the edits between two versions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple, Self

from surrevo.campaign.cells import NOTE, RESERVED_COLUMNS, RUN, Cell, CellIndex, Row
from surrevo.errors import InputError

MAX_RUNS = 50_000
UNKNOWN_RUN = 0
"""The run of an issue with a row that has no valid run number."""
WHOLE_ROW = ""
"""The column of an issue with a row that could not be split into cells."""


class Issue(NamedTuple):
    """A text from outside that is not in use, and is kept until the user decides.

    Attributes:
        is_conflict: True if `text` is valid but competes with the stored value. Else it is invalid.
    """

    text: str
    message: str
    is_conflict: bool = False


class Section(StrEnum):
    """The part of a `Snapshot` that an `Edit` changes."""

    RUNS = "runs"
    ISSUES = "issues"
    SETUP = "setup"
    COLUMNS = "columns"


class Edit(NamedTuple):
    """One changed value. None means absent. `run` and `column` apply to runs and issues only."""

    section: Section
    run: int
    column: str
    before: Any
    after: Any

    def invert(self) -> Self:
        return self._replace(before=self.after, after=self.before)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An immutable version of a campaign. Unchanged rows are shared between versions.

    Attributes:
        setup: The text of `setup.toml`.
        columns: All headings of the sheet, with the reserved ones.
        last_run: The highest run number that was ever issued. No undo lowers it.
        separator: The field separator in which the sheet is written.
        decimal: Its decimal mark.
    """

    setup: str = ""
    columns: tuple[str, ...] = RESERVED_COLUMNS
    runs: Mapping[int, Row] = frozendict()
    issues: Mapping[int, Mapping[str, Issue]] = frozendict()
    last_run: int = 0
    separator: str = ","
    decimal: str = "."

    @property
    def user_columns(self) -> list[str]:
        return [name for name in self.columns if name not in RESERVED_COLUMNS]

    def get_cell(self, run: int, column: str) -> Cell | None:
        return self.runs.get(run, {}).get(column)

    def get_issue(self, run: int, column: str) -> Issue | None:
        return self.issues.get(run, {}).get(column)

    def get_value(self, edit: Edit) -> Any:
        """Return the current value of what `edit` changes."""
        return {
            Section.RUNS: self.get_cell(edit.run, edit.column),
            Section.ISSUES: self.get_issue(edit.run, edit.column),
            Section.SETUP: self.setup,
            Section.COLUMNS: self.columns,
        }[edit.section]

    def with_columns(self, names: Iterable[str]) -> Self:
        """Insert those of `names` that are new before the note."""
        if not (added := [name for name in dict.fromkeys(names) if name not in self.columns]):
            return self
        return replace(self, columns=(*(n for n in self.columns if n != NOTE), *added, NOTE))

    def with_runs(self, rows: Mapping[int, Row | None]) -> Self:
        """Add or replace whole runs. None deletes one.

        Raises:
            InputError: If this takes the number of runs beyond `MAX_RUNS`.
        """
        if not rows:
            return self
        runs = dict(self.runs)
        for run, row in rows.items():
            if row is None:
                runs.pop(run, None)
            else:
                runs[run] = {**row, RUN: Cell(str(run))}
        if len(runs) > len(self.runs):
            check_run_count(len(runs))
        names = [name for row in rows.values() for name in row or ()]
        return replace(self.with_columns(names), runs=runs, last_run=max(self.last_run, *rows))

    def with_new_runs(self, rows: Iterable[Row]) -> Self:
        """Add runs under numbers that were never issued."""
        return self.with_runs(dict(enumerate(rows, self.last_run + 1)))

    def with_cells(self, cells: Mapping[CellIndex, Cell | None]) -> Self:
        """Set cells of existing runs, and remove the issues that this settles."""
        settled = dict.fromkeys([*cells, *((run, WHOLE_ROW) for run, _ in cells)])
        return replace(self, runs=_update_rows(self.runs, cells)).with_issues(settled)

    def with_issues(self, issues: Mapping[CellIndex, Issue | None]) -> Self:
        return replace(self, issues=_update_rows(self.issues, issues))

    def apply_edits(self, edits: Iterable[Edit]) -> Self:
        """Return the version in which each of `edits` has its value `after`."""
        values: dict[Section, dict[CellIndex, Any]] = {section: {} for section in Section}
        for edit in edits:
            values[edit.section][edit.run, edit.column] = edit.after
        return replace(
            self,
            runs=_update_rows(self.runs, values[Section.RUNS]),
            issues=_update_rows(self.issues, values[Section.ISSUES]),
            setup=next(iter(values[Section.SETUP].values()), self.setup),
            columns=next(iter(values[Section.COLUMNS].values()), self.columns),
        )


def check_run_count(count: int) -> None:
    if count > MAX_RUNS:
        raise InputError(f"a campaign can have {MAX_RUNS:,} runs; got {count:,}", value=count)


def compute_edits(old: Snapshot, new: Snapshot) -> list[Edit]:
    """Return the edits that turn `old` into `new`. They omit `last_run` and the notation."""
    edits = [
        *_compare_rows(Section.RUNS, old.runs, new.runs),
        *_compare_rows(Section.ISSUES, old.issues, new.issues),
    ]
    if old.setup != new.setup:
        edits.append(Edit(Section.SETUP, 0, "", old.setup, new.setup))
    if old.columns != new.columns:
        edits.append(Edit(Section.COLUMNS, 0, "", old.columns, new.columns))
    return edits


def update_row[T](row: Mapping[str, T], values: Mapping[str, T | None]) -> dict[str, T]:
    """Return a copy of `row` with `values` set, where None removes a column."""
    return {name: value for name, value in {**row, **values}.items() if value is not None}


def _update_rows[T](
    rows: Mapping[int, Mapping[str, T]], values: Mapping[CellIndex, T | None]
) -> Mapping[int, Mapping[str, T]]:
    by_run: dict[int, dict[str, T | None]] = {}
    for (run, column), value in values.items():
        by_run.setdefault(run, {})[column] = value
    updated = dict(rows)
    for run, row_values in by_run.items():
        if row := update_row(rows.get(run, {}), row_values):
            updated[run] = row
        else:
            updated.pop(run, None)
    return updated


def _compare_rows(
    section: Section, old: Mapping[int, Mapping[str, Any]], new: Mapping[int, Mapping[str, Any]]
) -> Iterator[Edit]:
    for run in sorted(run for run in old.keys() | new.keys() if old.get(run) is not new.get(run)):
        before, after = old.get(run, {}), new.get(run, {})
        for column in {**before, **after}:
            if before.get(column) != after.get(column):
                yield Edit(section, run, column, before.get(column), after.get(column))
