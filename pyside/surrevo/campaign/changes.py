"""The change log: its entries, and finding deleted runs in it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from surrevo.campaign.cells import RUN, Cell, Row
from surrevo.campaign.snapshot import Edit, Section


class Origin(StrEnum):
    """Where a change was made."""

    SURREVO = "surrevo"
    SHEET = "sheet"
    SETUP_FILE = "setup file"


class Stack(StrEnum):
    """The command that reverts a change. An undo is itself a change, on the redo stack."""

    UNDO = "undo"
    REDO = "redo"


class SavedSheet(NamedTuple):
    """A sheet as another program saved it, relative to the version that merged it.

    Attributes:
        cells: By run, the cells that differ. None is a blank cell, or a run that the sheet lacks.
        columns: Its headings.
        labels: For each run that the sheet does not list under its number: the text in "run".
    """

    cells: Mapping[int, Mapping[str, Cell | None] | None]
    columns: tuple[str, ...]
    labels: Mapping[int, str]


@dataclass(frozen=True, eq=False)
class Change:
    """One transaction of the log.

    Attributes:
        time: In ISO 8601, with the UTC offset.
        description: A gerund phrase, such as "planning round 2".
        is_written: Whether the sheet may have been written at this version.
        notices: What the user should know about an outside edit.
    """

    number: int
    time: str
    description: str
    origin: Origin
    is_written: bool
    notices: Sequence[str]
    saved_sheet: SavedSheet | None
    load_edits: Callable[[], list[Edit]]

    @cached_property
    def edits(self) -> list[Edit]:
        return self.load_edits()


def find_deleted_rows(changes: Iterable[Change], runs: Iterable[int]) -> dict[int, Row]:
    """Return the last cells of those `runs` that were deleted. `changes` has the newest first."""
    remaining, rows = set(runs), dict[int, dict[str, Cell]]()
    for change in changes:
        if not remaining:
            break
        edits = [e for e in change.edits if e.section is Section.RUNS and e.run in remaining]
        deleted = {edit.run for edit in edits if edit.column == RUN and edit.after is None}
        for edit in edits:
            if edit.run in deleted:
                rows.setdefault(edit.run, {})[edit.column] = edit.before
        remaining -= deleted
    return dict(rows)
