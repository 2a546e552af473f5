"""The three-way merge of an edited sheet into the record, by run number and cell."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from surrevo.campaign.cells import (
    RESERVED_COLUMNS,
    RUN,
    STATUS,
    Cell,
    CellIndex,
    Row,
    have_same_value,
    quote_cell,
    quote_text,
)
from surrevo.campaign.changes import Change, Origin, SavedSheet
from surrevo.campaign.derived import recompute_derived
from surrevo.campaign.entry import EntryParser, parse_whole_number
from surrevo.campaign.equivalence import CellComparer
from surrevo.campaign.row_matching import check_rows_belong, match_rows, refuse_doubtful_rows
from surrevo.campaign.sheet import ParsedSheet, SheetRow
from surrevo.campaign.sheet_versions import find_closest_versions
from surrevo.campaign.snapshot import (
    UNKNOWN_RUN,
    WHOLE_ROW,
    Issue,
    Section,
    Snapshot,
    check_run_count,
)
from surrevo.campaign.state import State
from surrevo.errors import InputError
from surrevo.formatting import format_count, format_list, format_quoted, format_rows
from surrevo.text import format_cell


class MergeResult(NamedTuple):
    """A merged sheet.

    Attributes:
        snapshot: The record with the sheet's edits, and without its `issues`.
        issues: The cells and rows that were not merged, or not certainly as the user meant.
        invalid_cells: The invalid cells and rows of the sheet, also those reported before.
        notices: Sentences on whatever was removed, replaced or kept.
        saved_sheet: The sheet relative to `snapshot`.
        is_outdated: Whether the sheet lacks something that `snapshot` has.
    """

    snapshot: Snapshot
    issues: dict[CellIndex, Issue]
    invalid_cells: set[CellIndex]
    notices: list[str]
    saved_sheet: SavedSheet
    is_outdated: bool


class SheetMerger:
    """Merges one sheet. Its edits are its differences from the closest version ever written.

    Args:
        changes: The log, newest first.
        name: The file's name, for messages.
        is_export: The sheet is a filled-in export, where a blank or an omission means nothing.
        force: Let an export replace recorded results, and any settings.

    Raises:
        InputError: If the rows of `sheet` are not this campaign's runs.
    """

    def __init__(
        self,
        state: State,
        sheet: ParsedSheet,
        changes: Sequence[Change],
        name: str,
        *,
        is_export: bool = False,
        force: bool = False,
    ) -> None:
        self._state, self._sheet, self._name = state, sheet, name
        self._is_export, self._force = is_export, force
        snapshot, separator = state.snapshot, sheet.body.separator
        default_mark = {snapshot.separator: snapshot.decimal}.get(separator or snapshot.separator)
        self._decimal = sheet.decimal or default_mark or ("," if separator == ";" else ".")
        self._parser = EntryParser(state.runs.rules, self._decimal, is_from_sheet=True)
        levels = {name: {*state.runs.rules[name].texts} for name in state.runs.label_columns}
        self._comparer = comparer = CellComparer(
            self._decimal, sheet.body.is_encoding_assumed, levels, sheet.get_texts
        )
        if len(sheet.rows) > len(snapshot.runs):
            check_run_count(len(sheet.rows))
        self._match = match_rows(
            sheet, snapshot, changes, comparer, state.parameter_columns, is_export=is_export
        )
        if is_export:
            self._match = refuse_doubtful_rows(self._match, state.parameter_columns)
        if not force:
            check_rows_belong(self._match, snapshot, comparer, state.parameter_columns)
        self._base, *self._tied_bases = find_closest_versions(
            self._match.known, sheet.columns, snapshot, changes, comparer, is_export=is_export
        )
        self._last_saved_cells = {} if is_export else _find_last_saved_cells(changes)
        self._rows: dict[int, Row | None] = {}
        self._cells: dict[CellIndex, Cell | None] = {}
        self._issues: dict[CellIndex, Issue] = {}
        self._unmerged: dict[int, dict[str, Cell | None] | None] = {}
        self._labels: dict[int, str] = {}
        self._stale_cells: dict[CellIndex, str] = {}
        self._doubtful_cells: dict[CellIndex, str] = {}
        self._reported_cells: set[CellIndex] = set()
        self._notices: list[str] = []
        self._stale_runs: set[int] = set()
        self._restored_runs: list[int] = []

    def merge(self) -> MergeResult:
        for run, row in self._match.known.items():
            self._merge_known_row(run, row)
        self._add_new_rows()
        for row in self._match.invalid:
            self._issues[UNKNOWN_RUN, row.text] = self._create_row_issue(row)
        if not self._is_export:
            self._merge_missing_rows()
            self._report_possible_edits()
        old = self._state.snapshot
        new = old.with_columns(self._list_added_columns()).with_runs(self._rows)
        new = new.with_cells(self._cells)
        new = self._merge_layout(new) if not self._is_export else new
        recomputed = recompute_derived(self._state, new, self._cells)
        for run, column in recomputed:
            self._keep_unmerged(run, column, new.get_cell(run, column))
        new = new.with_cells(recomputed)
        saved_sheet = SavedSheet(self._unmerged, self._sheet.columns, self._labels)
        is_outdated = bool(self._stale_runs or self._labels or self._doubtful_cells or recomputed)
        is_outdated |= not {*self._sheet.columns} >= {*new.columns}
        invalid_cells = {index for index, issue in self._issues.items() if not issue.is_conflict}
        return MergeResult(
            new,
            self._issues,
            invalid_cells | self._reported_cells,
            self._list_notices(new),
            saved_sheet,
            is_outdated,
        )

    def _merge_known_row(self, run: int, row: SheetRow) -> None:
        base, stored = self._base.get_row(run), self._state.snapshot.runs.get(run)
        if parse_whole_number(row.label) != run:
            self._labels[run] = row.label
        if row.error:
            self._issues[run, WHOLE_ROW] = self._create_row_issue(row)
            return
        is_same = self._comparer.is_same
        sources = {n: s for n, s in row.cells.items() if not (self._is_export and s == "")}
        edited = [n for n, source in sources.items() if not is_same(n, source, base.get(n))]
        if self._is_export and stored is not None:
            # An import fills blanks, whatever version the file was exported from.
            replaceable = self._state.outcome_columns if self._force else ()
            edited += [n for n in sources if n not in stored or n in replaceable]
        if stored is None:
            if base and not edited:
                self._unmerged[run] = dict(base)
                self._stale_runs.add(run)
                return
            stored = self._rows[run] = self._match.deleted_rows[run]
            self._restored_runs.append(run)
            base = base or stored
        for column, source in sources.items():
            cell = stored.get(column)
            if (not edited and base is stored) or is_same(column, source, cell):
                if (
                    cell
                    and source != cell.text
                    and self._comparer.is_doubtful(column, source, cell)
                ):
                    self._doubtful_cells[run, column] = format_cell(source)
            elif column in edited:
                self._merge_edit(run, column, source, base.get(column), cell)
            else:
                self._keep_unmerged(run, column, base.get(column))
                if self._is_reported(run, column, base.get(column)):
                    self._reported_cells.add((run, column))
                else:
                    self._stale_runs.add(run)
                    self._stale_cells[run, column] = format_cell(source)

    def _report_possible_edits(self) -> None:
        """Add a conflict for each cell that was taken as unedited, if an edit is as likely."""
        state, derived = self._state, self._state.list_columns("derived")
        typed = {(column, cell.key) for (_, column), cell in self._cells.items() if cell}
        for (run, column), text in self._stale_cells.items():
            stored = state.snapshot.get_cell(run, column)
            is_moved = stored and column in state.outcome_columns and (column, stored.key) in typed
            is_retyped = text and len(self._stale_runs) == 1 and column not in derived
            # The last case is an entry that the user took back, or else a colleague's older copy.
            if is_moved or is_retyped or (run, column) in self._last_saved_cells:
                self._add_conflict(run, column, stored, text)
        # A program rewrites many cells at once, and those get one notice.
        if len(self._doubtful_cells) == 1:
            [((run, column), text)] = self._doubtful_cells.items()
            self._add_conflict(run, column, state.snapshot.get_cell(run, column), text)

    def _merge_edit(
        self, run: int, column: str, source: str | float, base: Cell | None, stored: Cell | None
    ) -> None:
        text = source if isinstance(source, str) else format_cell(source)
        try:
            self._check_encoding(text)
            cell = self._parser.parse(column, source)
        except InputError as error:
            self._issues[run, column] = Issue(text, f"{error.message}, so it was not stored")
            self._keep_unmerged(run, column, Cell(text))
            return
        if self._is_export and column == STATUS and cell is None:
            return
        is_change = stored is not None and not have_same_value(cell, stored) and not self._force
        is_result = column in self._state.outcome_columns and self._state.runs.is_result(stored)
        tied_cells = [version.get_row(run).get(column) for version in self._tied_bases]
        was_seen = any(have_same_value(each, stored) for each in (base, *tied_cells))
        is_concurrent = not (was_seen or self._is_reported(run, column, base))
        if is_change and (is_concurrent or (self._is_export and is_result)):
            self._add_conflict(run, column, stored, text)
            self._keep_unmerged(run, column, cell)
            self._stale_runs.add(run)
            return
        self._cells[run, column] = cell
        is_certain = self._is_export or all(have_same_value(each, base) for each in tied_cells)
        if is_change and stored and not is_certain:
            message = (
                f"{self._name} replaced {quote_cell(stored)} by {quote_cell(cell)}, "
                "but may have been opened before that was entered"
            )
            self._issues[run, column] = Issue(stored.text, message, is_conflict=True)

    def _add_new_rows(self) -> None:
        """A row keeps the number that the user gave it, unless that was ever issued."""
        last_run, numbered = self._state.snapshot.last_run, dict[int, SheetRow]()
        for row in self._match.new:
            if (number := parse_whole_number(row.label) or 0) > last_run:
                numbered.setdefault(number, row)
        others = [row for row in self._match.new if all(row is not r for r in numbered.values())]
        renumbered = dict(enumerate(others, max([last_run, *numbered]) + 1))
        self._labels |= {run: row.label for run, row in renumbered.items()}
        for run, row in (numbered | renumbered).items():
            self._rows[run] = {}
            for column, source in row.cells.items():
                if source != "":
                    self._merge_edit(run, column, source, None, None)
        if renumbered:
            lines = format_rows([row.line for row in renumbered.values()])
            runs = format_rows(list(renumbered), noun="run")
            self._notices.append(f"In {self._name}, {lines} became {runs}.")

    def _merge_missing_rows(self) -> None:
        # An invalid row may be a run with a mistyped number, and a bare header a failed save.
        is_complete = bool(self._sheet.rows) and not self._match.invalid
        for run, stored in self._state.snapshot.runs.items():
            if run in self._match.known:
                continue
            if is_complete and self._base.get_row(run) == stored:
                self._rows[run] = None
            else:
                self._unmerged[run] = None
                self._stale_runs.add(run)

    def _list_added_columns(self) -> list[str]:
        edited = {column for _, column in self._cells}
        return [n for n in self._sheet.columns if n not in self._base.columns or n in edited]

    def _merge_layout(self, new: Snapshot) -> Snapshot:
        """Adopt the sheet's notation, the order of its columns, and the removal of unused ones."""
        sheet, base, old = self._sheet.columns, self._base, self._state.snapshot
        removed = [
            name
            for name in new.columns
            if name in base.columns
            and name not in (*sheet, *RESERVED_COLUMNS, *self._state.named_columns)
            and all(base.get_row(run).get(name) == row.get(name) for run, row in old.runs.items())
        ]
        blanks = {(run, n): None for run, row in new.runs.items() for n in removed if n in row}
        new, columns = new.with_cells(blanks), [n for n in new.columns if n not in removed]
        if sheet != base.columns:
            order = iter([name for name in sheet if name in columns])
            columns = [next(order) if name in sheet else name for name in columns]
        separator = self._sheet.body.separator
        separator = separator if separator in (",", ";", "\t") else old.separator
        return replace(new, columns=tuple(columns), separator=separator, decimal=self._decimal)

    def _keep_unmerged(self, run: int, column: str, cell: Cell | None) -> None:
        self._unmerged[run] = {**(self._unmerged.get(run) or {}), column: cell}

    def _is_reported(self, run: int, column: str, cell: Cell | None) -> bool:
        """Return whether `cell` is an invalid text that an earlier save of the sheet had."""
        issue = self._state.snapshot.get_issue(run, column)
        return bool(cell and issue and not issue.is_conflict and issue.text == cell.text)

    def _add_conflict(self, run: int, column: str, stored: Cell | None, text: str) -> None:
        message = f"{quote_cell(stored)} is stored, but {self._name} has {quote_text(text)}"
        self._issues[run, column] = Issue(text, message, is_conflict=True)

    def _create_row_issue(self, row: SheetRow) -> Issue:
        subject = f"row {row.line} of {self._name}, {quote_text(row.text, 120)},"
        return Issue(row.text, f"{subject} was not stored: {row.error}")

    def _check_encoding(self, text: str) -> None:
        """Refuse non-ASCII text if the stored texts show that Windows-1252 is the wrong guess."""
        if self._sheet.body.is_encoding_assumed and not text.isascii():
            texts = [text, *self._state.non_ascii_texts]
            if not all(each.encode("cp1252", "ignore").decode("cp1252") == each for each in texts):
                raise InputError(f"{quote_text(text)} may be misread; save the sheet as CSV UTF-8")

    def _list_notices(self, new: Snapshot) -> list[str]:
        old, name, notices = self._state.snapshot, self._name, self._notices
        if self._stale_runs:
            runs = format_rows(sorted(self._stale_runs), noun="run")
            notices.append(f"{name} lacked later changes to {runs}. They are kept.")
        if len(self._doubtful_cells) > (0 if self._is_export else 1):
            cells = _describe_cells(old, {i: Cell(t) for i, t in self._doubtful_cells.items()})
            notices.append(
                f"The program that saved {name} rewrote {cells}. The old values are kept."
            )
        if self._restored_runs:
            notices.append(f"{name} restored {format_rows(self._restored_runs, noun='run')}.")
        replaced = {
            index: cell
            for index, cell in self._cells.items()
            if index[1] in self._state.outcome_columns
            and self._state.runs.is_result(old.get_cell(*index))
            and index not in self._issues
        }
        if replaced:
            count = format_count(len(replaced), "recorded result")
            notices.append(f"{name} changed {count}: {_describe_cells(old, replaced)}.")
        notices += _describe_layout_changes(name, old, new)
        used = [n for n in self._base.columns if n in self._state.named_columns]
        if not self._is_export and (missing := [n for n in used if n not in self._sheet.columns]):
            notices.append(
                f"{name} lacked {format_quoted(missing)}, which the setup uses. It is kept."
            )
        if skipped := [*self._sheet.preamble, *(row.text for row in self._match.skipped)]:
            notices.append(f"In {name}, these rows are no runs: {format_quoted(skipped, 50)}.")
        has_new_text = any(cell and not cell.text.isascii() for cell in self._cells.values())
        if has_new_text and self._sheet.body.is_encoding_assumed:
            notices.append(f"{name} was read as Windows-1252. Check its accented letters.")
        return notices


def _describe_cells(old: Snapshot, cells: Mapping[CellIndex, Cell | None]) -> str:
    parts = [
        f"run {run}, {column} from {quote_cell(old.get_cell(run, column))} to {quote_cell(cell)}"
        for (run, column), cell in cells.items()
    ]
    return format_list(parts, 5, "; ")


def _describe_layout_changes(name: str, old: Snapshot, new: Snapshot) -> list[str]:
    notices = []
    if deleted := sorted(old.runs.keys() - new.runs.keys()):
        runs = format_rows(deleted, noun="run")
        notices.append(f"{name} deleted {runs}. Undo or restore brings a run back.")
    if added := [column for column in new.columns if column not in old.columns]:
        notices.append(f"{name} added the column {format_quoted(added)}.")
    if removed := [column for column in old.columns if column not in new.columns]:
        notices.append(f"{name} deleted the column {format_quoted(removed)}.")
    return notices


def _find_last_saved_cells(changes: Sequence[Change]) -> Mapping[CellIndex, Cell | None]:
    """Return the cells that the latest outside save set, and that have not changed since."""
    later: set[CellIndex] = set()
    if not any(change.origin is Origin.SHEET for change in changes):
        return {}
    for change in changes:
        cells = {(e.run, e.column): e.after for e in change.edits if e.section is Section.RUNS}
        if change.origin is Origin.SHEET:
            # A cell that was recomputed is among those in which the saved sheet differs.
            unmerged = change.saved_sheet.cells if change.saved_sheet else {}
            later |= {(run, column) for run, row in unmerged.items() for column in row or ()}
            return {i: cell for i, cell in cells.items() if i not in later and i[1] != RUN}
        later |= cells.keys()
    return {}
