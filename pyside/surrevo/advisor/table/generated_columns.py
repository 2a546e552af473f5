"""Detect surrevo's own output columns in a table that is read back as input."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surrevo.advisor.table.cells import Grid, classify_cells

PREDICTION_SUFFIXES = ("predicted", "lower", "upper")
_TRAILING_COLUMNS = ("cost", "chance", "purpose", "support", "nearest rows", "candidate row")
_PURPOSE_VALUES = frozenset(("best bet", "explore", "check"))


def find_generated_columns(columns: Sequence[str]) -> list[str]:
    """Find the columns that surrevo generated.

    They are contiguous: each outcome's prediction and interval, then `_TRAILING_COLUMNS` in order.
    A name that collided with a user's column has trailing underscores.

    Args:
        columns: All column names, in table order.

    Returns:
        The generated names, in table order.
    """
    generated: list[str] = []
    expected: Sequence[str] = ()
    for name in columns:
        stem = name.rstrip("_")
        outcome = stem.removesuffix(" predicted")
        # A formula objective has no data column. Its predictions follow those of the outcomes.
        if outcome != stem and (outcome in columns or expected):
            predictions = [f"{outcome} {suffix}" for suffix in PREDICTION_SUFFIXES]
            expected = [*predictions, *_TRAILING_COLUMNS]
        if stem in expected:
            generated.append(name)
        expected = expected[expected.index(stem) + 1 :] if stem in expected else ()
    return generated


def find_user_columns(columns: Sequence[str]) -> list[str]:
    """Find the columns that surrevo did not generate.

    Args:
        columns: All column names, in table order.

    Returns:
        The complement of `find_generated_columns(columns)`, in table order.
    """
    generated = find_generated_columns(columns)
    return [name for name in columns if name not in generated]


def clear_pasted_predictions(grid: Grid) -> Grid:
    """Clear the generated cells, which have no heading, of rows pasted from surrevo's output.

    Args:
        grid: All rows of the source, including the header.

    Returns:
        A copy without those cells and with a note, or `grid` if there are none.
    """
    cells = grid.cells
    for column in np.flatnonzero(cells[0] == "").tolist():
        is_pasted = cells[:, column] != ""
        if not is_pasted.any() or not {*cells[is_pasted, column]} <= {*_PURPOSE_VALUES, "purpose"}:
            continue
        first_row = int(is_pasted.argmax())
        # "purpose" below a title is in the table's header. Below data, it is in a pasted header.
        if cells[first_row, column] != "purpose" or "number" in classify_cells(
            cells[first_row - 1]
        ):
            user_columns = np.flatnonzero((cells[:first_row, :column] != "").any(axis=0))
            cells = cells.copy()
            cells[is_pasted, user_columns.max(initial=0) + 1 :] = ""
            note = "Left out the predictions in pasted rows."
            return replace(grid, cells=cells).append_note(note)
    return grid
