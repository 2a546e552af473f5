"""The rows and outcome cells that option `leave_out` excludes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable, find_column
from surrevo.arrays import Mask
from surrevo.domain.levels import format_level
from surrevo.errors import InputError, check_count, error_context
from surrevo.formatting import format_rows


class Exclusion(NamedTuple):
    row: int
    outcome: str
    """The excluded outcome, or "" if the whole row is excluded."""
    cell_label: str
    """The invalid cell's column and value, formatted for a warning."""


@error_context(option="leave_out")
def parse_exclusions(table: TypedTable, entries: Iterable[Any]) -> list[Exclusion]:
    """Resolve the entries of option `leave_out`.

    Args:
        table: The trial table.
        entries: Row numbers, or mappings with "row", "value", and "column" or "result". A mapping
            is skipped if the cell no longer has that value, as after sorting.

    Returns:
        The exclusions that apply.

    Raises:
        InputError: If an entry is malformed, or names an unknown row or column.
    """
    exclusions = []
    for entry in entries:
        match entry:
            case {"row": int(row), "value": value, **rest} if len(rest) == 1:
                name = find_column(list(table.kinds), str(rest.get("result", rest.get("column"))))
                if pd.notna(cell := table.frame[name].get(row)) and cell == value:
                    formatted = (
                        f"{100 * cell:.13g}%" if name in table.percent else format_level(cell)
                    )
                    exclusions.append(
                        Exclusion(row, name if "result" in rest else "", f" ({name} {formatted})")
                    )
            case Mapping():
                raise InputError(
                    f"leave_out takes a row, or a row, column and value; got {entry}", value=entry
                )
            case _ if check_count("a row to leave out", entry) in table.frame.index:
                exclusions.append(Exclusion(int(entry), "", ""))
            case _:
                raise InputError(
                    f"cannot leave out row {entry}: the table has no such experiment",
                    row=int(entry),
                    value=entry,
                )
    return exclusions


def get_exclusion_mask(
    table: TypedTable, exclusions: Iterable[Exclusion], outcome: str = ""
) -> Mask:
    """Return a mask of the rows that are excluded entirely, or for `outcome`."""
    return table.frame.index.isin(
        [exclusion.row for exclusion in exclusions if exclusion.outcome in ("", outcome)]
    )


def describe_exclusions(exclusions: Iterable[Exclusion], setup: Setup) -> list[str]:
    """Return one warning for each distinct reason."""
    rows_by_reason: dict[str, list[str]] = {}
    for exclusion in exclusions:
        reason = setup.reason("leave_out", str(exclusion.row))
        rows_by_reason.setdefault(reason, []).append(f"{exclusion.row}{exclusion.cell_label}")
    return [
        f"Left out as {reason}: {format_rows(rows, 12)}. If that is no mistake, give --trust ROW."
        if reason
        else f"Left out, as the setup says: {format_rows(rows, 12)}."
        for reason, rows in rows_by_reason.items()
    ]
