"""Going back in the change log: undo, redo, restoring a run, and listing what was changed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from surrevo.campaign.cells import RUN, quote_cell
from surrevo.campaign.changes import Change, Stack, find_deleted_rows
from surrevo.campaign.session import Session
from surrevo.campaign.setup_file import list_changed_options
from surrevo.campaign.snapshot import Edit, Section, Snapshot
from surrevo.errors import InputError
from surrevo.formatting import format_list, format_quoted, format_rows

_PREFIXES = {Stack.UNDO: "undoing ", Stack.REDO: "redoing "}


class Reversal(NamedTuple):
    """What an undo or a redo will do.

    Attributes:
        description: The change that is undone or redone, such as "editing 1 run".
        effects: A phrase for each run, cell or option that will change.
    """

    description: str
    effects: list[str]

    def __str__(self) -> str:
        return f"{self.description}: {format_list(self.effects, 6, '; ')}"


def preview_reversal(session: Session, stack: Stack) -> Reversal | None:
    """Return what `reverse` will do, or None if it will raise."""
    change = session.store.get_top(stack)
    if change is None or _revert_change(session.state.snapshot, change) is None:
        return None
    edits = [edit.invert() for edit in change.edits]
    return Reversal(_get_original_description(change), _describe_edits(session, edits))


def reverse(session: Session, stack: Stack) -> str:
    """Revert the latest change on `stack`, and put that reversal on the other one.

    Returns:
        The description of the original change.

    Raises:
        InputError: If `stack` is empty, or an outside edit has changed the same cells since.
    """
    if (change := session.store.get_top(stack)) is None:
        raise InputError(f"there is nothing to {stack}")
    description = _get_original_description(change)
    if (snapshot := _revert_change(session.state.snapshot, change)) is None:
        raise InputError(f"cannot {stack} {description}, since the same cells were edited later")
    session.store.remove_from_stack(stack, change.number)
    other_stack = Stack.REDO if stack is Stack.UNDO else Stack.UNDO
    session.commit(snapshot, _PREFIXES[stack] + description, stack=other_stack)
    return description


def restore_run(session: Session, run: int) -> None:
    """Commit the deleted `run` with its last cells. Raise `InputError` if there is no such run."""
    snapshot = session.state.snapshot
    if run in snapshot.runs:
        raise InputError(f"run {run} is not deleted", row=run)
    if not (rows := find_deleted_rows(session.store.list_changes(), [run])):
        raise InputError(f"the campaign never had a run {run!r}", value=run)
    session.commit(snapshot.with_runs(rows), f"restoring run {run}")


def build_log_frame(changes: Sequence[Change]) -> pd.DataFrame:
    """Return a row for each edit in `changes`, oldest first."""

    def format_value(value: Any) -> str | None:
        if value is None or isinstance(value, str):
            return value
        return value.text if hasattr(value, "text") else ", ".join(value)

    rows = [
        (
            *(change.number, change.time, change.description, edit.section.value),
            *(edit.run or None, edit.column or None, *map(format_value, (edit.before, edit.after))),
        )
        for change in reversed(changes)
        for edit in change.edits
    ]
    columns = ["change", "time", "description", "section", RUN, "column", "before", "after"]
    return pd.DataFrame(rows, columns=columns).astype({RUN: "Int64"})


def _get_original_description(change: Change) -> str:
    return change.description.removeprefix("undoing ").removeprefix("redoing ")


def _revert_change(snapshot: Snapshot, change: Change) -> Snapshot | None:
    """Return `snapshot` without `change`, or None if a later edit overlaps with it."""
    if any(snapshot.get_value(edit) != edit.after for edit in change.edits):
        return None
    reverted = snapshot.apply_edits(edit.invert() for edit in change.edits)
    columns = set(reverted.columns)
    is_consistent = all(RUN in row and columns.issuperset(row) for row in reverted.runs.values())
    return reverted if is_consistent else None


def _describe_edits(session: Session, edits: Sequence[Edit]) -> list[str]:
    cell_edits = [edit for edit in edits if edit.section is Section.RUNS]
    added = [edit.run for edit in cell_edits if edit.column == RUN and edit.after]
    removed = [edit.run for edit in cell_edits if edit.column == RUN and edit.before]
    effects = [
        f"{verb} {format_rows(runs, noun='run')}"
        for verb, runs in (("adds", added), ("removes", removed))
        if runs
    ]
    whole_runs = {*added, *removed}
    effects += [
        f"sets run {e.run}, {e.column} from {quote_cell(e.before)} to {quote_cell(e.after)}"
        for e in cell_edits
        if e.run not in whole_runs
    ]
    for edit in edits:
        if edit.section is Section.SETUP:
            keywords = list_changed_options(edit.before, edit.after, session.directory.path)
            effects.append(f"changes {format_list(keywords) or 'comments'} in the setup")
        elif edit.section is Section.COLUMNS:
            effects.append(_describe_columns(edit.before, edit.after))
        elif edit.section is Section.ISSUES:
            subject = f"run {edit.run}" if edit.run else "the sheet"
            effects.append(f"{'shows' if edit.after else 'dismisses'} a warning on {subject}")
    return effects


def _describe_columns(before: Sequence[str], after: Sequence[str]) -> str:
    added, removed = [n for n in after if n not in before], [n for n in before if n not in after]
    parts = [
        f"{verb} the column {format_quoted(names)}"
        for verb, names in (("adds", added), ("removes", removed))
        if names
    ]
    return " and ".join(parts) or "reorders the columns"
