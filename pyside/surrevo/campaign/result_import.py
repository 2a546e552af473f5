"""Recording the results of a filled-in export."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from surrevo.advisor.table.cells import Grid
from surrevo.advisor.table.sources import convert_frame, read_bytes
from surrevo.campaign.cells import CellIndex
from surrevo.campaign.changes import SavedSheet, Stack
from surrevo.campaign.session import Session
from surrevo.campaign.sheet import ParsedSheet, parse_sheet, read_sheet
from surrevo.campaign.sheet_merge import MergeResult, SheetMerger
from surrevo.campaign.snapshot import Issue, Section, compute_edits
from surrevo.errors import InputError, check_choice, error_context
from surrevo.formatting import format_quoted


class ImportPreview(NamedTuple):
    """What an import into the campaign's `version` would do.

    Attributes:
        changes: The run, the column, and the texts before and after.
        refusals: Why each invalid or conflicting cell would not be recorded.
    """

    version: str
    changes: list[tuple[Any, ...]]
    refusals: list[str]
    notices: list[str]


def read_results(
    source: object, columns: Sequence[str], read_options: Mapping[str, Any]
) -> tuple[str, ParsedSheet]:
    """Return the name of `source` for messages, and its rows.

    Raises:
        InputError: If it is neither a DataFrame nor a readable table with the column "run".
    """
    if isinstance(source, pd.DataFrame):
        headings, body = convert_frame(source)
        header = np.array([headings or [""] * body.cells.shape[1]], dtype=object)
        grid = Grid(np.vstack([header, body.cells]), np.append(0, body.row_numbers))
        name, sheet = "the table", parse_sheet(grid, columns, is_export=True)
    elif isinstance(source, str | PathLike):
        name = Path(str(source)).name
        with error_context(f"{source}: "):
            content = read_bytes(Path(source).expanduser())
            sheet = read_sheet(content, columns, is_export=True, **read_options)
    else:
        message = f"results are a DataFrame or a file path; got {type(source).__name__}"
        raise InputError(message, value=source)
    if (decimal := read_options.get("decimal")) is not None:
        sheet = replace(sheet, decimal=check_choice("decimal", decimal, (".", ",")))
    return name, sheet


def merge_results(
    session: Session, sheet: ParsedSheet, name: str, *, force: bool
) -> tuple[list[int], dict[CellIndex, Issue]]:
    """Commit the valid cells of `sheet`. Return the runs that changed, and the refused cells.

    Raises:
        InputError: If `sheet` has other results than the campaign, or other runs.
    """
    state, result = session.state, _merge_sheet(session, sheet, name, force=force)
    edits = compute_edits(state.snapshot, result.snapshot)
    if edits or result.notices:
        session.store.remove_from_stack(Stack.REDO)
        # The labels let a second import of the file recognise the runs that this one adds.
        saved_sheet = SavedSheet({}, result.snapshot.columns, result.saved_sheet.labels)
        description = f"importing {name}"
        session.commit(
            result.snapshot, description, notices=result.notices, saved_sheet=saved_sheet
        )
    return sorted({edit.run for edit in edits if edit.section is Section.RUNS}), result.issues


def preview_results(
    session: Session, sheet: ParsedSheet, name: str, *, force: bool
) -> ImportPreview:
    """Return what `merge_results` would do, and raise as it would."""
    state, result = session.state, _merge_sheet(session, sheet, name, force=force)
    changes = [
        (e.run, e.column, *(cell.text if cell else "" for cell in (e.before, e.after)))
        for e in compute_edits(state.snapshot, result.snapshot)
        if e.section is Section.RUNS
    ]
    refusals = [
        f"run {run}, {column}: {issue.message}" if run and column else issue.message
        for (run, column), issue in result.issues.items()
    ]
    return ImportPreview(state.version, sorted(changes), refusals, list(result.notices))


def describe_refusal(issue: Issue) -> str:
    remedy = " (--force or force=True replaces it)" if issue.is_conflict else ""
    return issue.message.removesuffix(", so it was not stored") + remedy


def _merge_sheet(session: Session, sheet: ParsedSheet, name: str, *, force: bool) -> MergeResult:
    state = session.state
    missing = [column for column in state.outcome_columns if column not in sheet.columns]
    unknown = [column for column in sheet.columns if column not in state.snapshot.columns]
    with error_context(f"{name}: "):
        if missing and unknown and not force:
            raise InputError(
                f"it lacks the result {format_quoted(missing)}, and has the unknown column "
                f"{format_quoted(unknown)}; correct the heading, or add the column with --force "
                "(force=True in Python)",
                column=unknown[0],
            )
        changes = session.store.list_changes()
        return SheetMerger(state, sheet, changes, name, is_export=True, force=force).merge()
