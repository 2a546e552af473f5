"""Extract the data rows and columns, dropping units rows, summaries, footers and margin notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrevo.advisor.table.cells import NUMERIC_TYPES, Grid, Mask, classify_cells, is_missing
from surrevo.advisor.table.header import find_numeric_columns, sample_cell_types
from surrevo.advisor.table.parsed_numbers import ParsedNumbers
from surrevo.errors import InputError
from surrevo.formatting import format_quoted, format_rows
from surrevo.names import make_name_key
from surrevo.text import format_cell, normalize_text

_SUMMARY_LABEL = re.compile(
    r"(?i)((grand|overall|column) )?((sub)?totals?|sum(me)?|gesamt|mean|average|avg|mittelwert"
    r"|moyenne|median|min(imum)?|max(imum)?|count|variance|range|sd|sem|rsd|cv"
    r"|st(an)?d(ard)?\.? ?(dev(iation)?|err(or)?)?|stdev)\.?( ?\(.*\))?:?"
)
_SUBTOTAL_SUFFIX = re.compile(r"(?i)(sub)?total|sum|average|mean|ergebnis")
_MIN_ROWS_FOR_UNLABELED_SUMMARY = 5
_MAX_UNITS_ROWS = 3
_MAX_FOOTER_ROWS = 100


class Body(NamedTuple):
    """The data region of a table.

    Attributes:
        headings: The heading of each retained column, or "" if it has none.
        column_indices: The index of each retained column in the source grid.
        grid: The data cells.
        parsed_columns: Each column of `grid`, parsed as numbers.
    """

    headings: list[str]
    column_indices: NDArray[np.intp]
    grid: Grid
    parsed_columns: list[ParsedNumbers]


def find_body(
    headings: list[str], grid: Grid, declared_names: Sequence[str], *, keeps_rows: bool = False
) -> Body:
    """Drop the rows and columns that are not data.

    Args:
        headings: One heading for each column of `grid`.
        grid: The rows below the header.
        declared_names: Prefixes of headings whose columns must not be dropped as margin notes.
        keeps_rows: Each row is known to be data, even if it resembles a summary or a footer.

    Returns:
        The data region. The notes of its grid list what was dropped.

    Raises:
        InputError: If no data row remains, or `grid` contains a second table.
    """
    declared_prefixes = tuple(map(make_name_key, declared_names))
    column_indices = np.arange(len(headings))
    while True:  # Dropping rows can empty a column, which requires another pass.
        column_mask, grid = _select_data_columns(headings, require_rows(grid), declared_prefixes)
        headings = list(compress(headings, column_mask))
        column_indices = column_indices[column_mask]
        parsed_columns = list(map(ParsedNumbers.from_cells, grid.cells.T, headings, strict=True))
        data_grid = grid if keeps_rows else _select_data_rows(headings, grid, parsed_columns)
        require_rows(data_grid)
        row_mask = np.isin(grid.row_numbers, data_grid.row_numbers)
        if row_mask.all() or (data_grid.cells != "").any(axis=0).all():
            parsed_columns = [column.select_rows(row_mask) for column in parsed_columns]
            return Body(headings, column_indices, data_grid, parsed_columns)
        grid = data_grid


def require_rows(grid: Grid) -> Grid:
    """Return `grid` unchanged.

    Raises:
        InputError: If `grid` has no cells.
    """
    if not grid.cells.size:
        raise InputError("the table has no rows of data")
    return grid


def _select_data_columns(
    headings: Sequence[str], grid: Grid, declared_prefixes: tuple[str, ...]
) -> tuple[Mask, Grid]:
    """Drop margin notes and unnamed empty columns. Return the column mask and the new grid."""
    cell_counts = (grid.cells != "").sum(axis=0)
    has_heading = np.array([bool(heading) for heading in headings])
    is_sparse = 2 * cell_counts < cell_counts.max()
    is_trailing = np.arange(len(headings)) > np.flatnonzero(~is_sparse)[-1]
    is_margin = is_sparse & np.logical_or.accumulate(
        is_trailing & ~has_heading & (cell_counts == 0)
    )
    is_margin &= [not make_name_key(heading).startswith(declared_prefixes) for heading in headings]
    is_margin |= is_sparse & ~has_heading & has_heading.any()
    is_margin &= cell_counts > 0
    if is_margin.any():
        row_numbers = grid.row_numbers[(grid.cells[:, is_margin] != "").any(axis=1)].tolist()
        grid = grid.append_note(
            f"Left out the cells beside the table in {format_rows(row_numbers)}."
        )
    column_mask = (has_heading | (cell_counts > 0)) & ~is_margin
    grid = replace(grid, cells=grid.cells[:, column_mask])
    return column_mask, grid.select_rows((grid.cells != "").any(axis=1))


def _select_data_rows(
    headings: Sequence[str], grid: Grid, parsed_columns: Sequence[ParsedNumbers]
) -> Grid:
    """Drop repeated headers, units rows, footers and summary rows."""
    numeric_columns = find_numeric_columns(sample_cell_types(grid))
    if not numeric_columns.any():
        return grid
    is_number = np.column_stack([column.is_valid for column in parsed_columns]) & numeric_columns
    has_numbers = is_number.sum(axis=1) > 0
    is_unmeasured = _find_unmeasured_trials(grid, has_numbers, numeric_columns)
    is_filled = grid.cells != ""

    def drop_rows(subset: Grid, row_indices: Iterable[int], reason: str) -> Grid:
        """Drop rows from `subset`. `row_indices` index `grid`, not `subset`."""
        row_numbers = grid.row_numbers[list(row_indices)]
        return subset.drop_rows(np.isin(subset.row_numbers, row_numbers), reason)

    remaining = drop_rows(grid, _find_repeated_headers(headings, grid), "the header again")
    units_rows = _find_units_rows(grid, numeric_columns, is_unmeasured)
    remaining = drop_rows(remaining, units_rows, "units or remarks under the header")
    is_text_row = ~has_numbers & ~is_unmeasured
    is_remaining = np.isin(grid.row_numbers, remaining.row_numbers)
    _check_single_table(grid, is_text_row & is_remaining, has_numbers, numeric_columns)
    is_footnote = is_text_row & (2 * is_filled.sum(axis=1) <= is_filled.any(axis=0).sum())
    footer_rows = _find_footer_rows(grid, is_footnote, numeric_columns)
    remaining = drop_rows(remaining, footer_rows, "a summary or notes under the table")
    summary_rows = _find_labeled_summaries(grid, is_filled, is_number, numeric_columns)
    remaining = drop_rows(remaining, summary_rows, "a summary of other rows")
    remaining = drop_rows(remaining, _find_subtotals(grid, numeric_columns), "subtotals")
    is_remaining = np.isin(grid.row_numbers, remaining.row_numbers)
    summary_rows = _find_unlabeled_summary(grid, parsed_columns, numeric_columns, is_remaining)
    return drop_rows(remaining, summary_rows, "the sum or mean of the rows above")


def _find_unmeasured_trials(grid: Grid, has_numbers: Mask, numeric_columns: Mask) -> Mask:
    """Return a mask of the rows that have no number but share a category level with other rows.

    These are trials whose outcome is blank or text.
    """
    has_shared_level = np.zeros(len(has_numbers), dtype=bool)
    if not has_numbers.all():
        for cells in grid.cells.T[~numeric_columns]:
            # Two occurrences are not enough: two concatenated files repeat the same footnote.
            frequent = {cell for cell, count in Counter(cells).items() if count > 2}
            shared = (frequent | set(cells[has_numbers])) & set(cells[~has_numbers])
            levels = {cell for cell in shared if not is_missing(format_cell(cell))}
            has_shared_level |= [cell in levels for cell in cells]
    return has_shared_level & ~has_numbers


def _find_repeated_headers(headings: Sequence[str], grid: Grid) -> list[int]:
    """Return the indices of the rows that equal `headings`, as in concatenated files."""
    row_indices = list(range(len(grid.row_numbers))) if any(headings) else []
    for heading, cells in zip(headings, grid.cells.T, strict=True):
        matches = {
            cell
            for cell in set(cells[row_indices])
            if normalize_text(format_cell(cell)) == normalize_text(heading)
        }
        row_indices = [row for row in row_indices if cells[row] in matches]
    return row_indices


def _find_units_rows(grid: Grid, numeric_columns: Mask, is_unmeasured: Mask) -> Iterator[int]:
    """Yield the indices of the leading rows that have text in `numeric_columns`."""
    for row, cells in enumerate(grid.cells[:_MAX_UNITS_ROWS, numeric_columns]):
        cell_types = classify_cells(cells)
        text_count = (cell_types == "text").sum()
        numbers = set(map(format_cell, cells[np.isin(cell_types, NUMERIC_TYPES)]))
        # The unit of a dimensionless quantity is written "-" or "1".
        is_units_row = (text_count > 1 and numbers <= {"1"}) or (
            not numbers and (text_count or "-" in cells)
        )
        if is_unmeasured[row] or not is_units_row:
            return
        yield row


def _check_single_table(
    grid: Grid, is_text_row: Mask, has_numbers: Mask, numeric_columns: Mask
) -> None:
    """Raise `InputError` at a second header, below which the columns may have other meanings."""
    for row in np.flatnonzero(is_text_row[1:-1] & has_numbers[2:]) + 1:
        cells, row_number = grid.cells[row, numeric_columns], int(grid.row_numbers[row])
        names = set(cells[classify_cells(cells) == "text"])
        follows_empty_row = row_number > grid.row_numbers[row - 1] + 1
        is_separate = follows_empty_row and (grid.cells[row] != "").all()
        if len(names) == len(cells) and (is_separate or len(names) > 1):
            raise InputError(
                f"row {row_number} ({format_quoted(cells.tolist(), 3)}) starts a second table; "
                "give each table its own sheet or file",
                row=row_number,
            )


def _is_summary_label(cell: object) -> bool:
    return isinstance(cell, str) and bool(_SUMMARY_LABEL.fullmatch(cell))


def _find_footer_rows(grid: Grid, is_footnote: Mask, numeric_columns: Mask) -> list[int]:
    """Return the indices of the trailing footnotes and summary rows.

    A label such as "Mean" marks a summary only if it is not a category level of its column.
    """
    row_indices = []
    for row in range(len(grid.row_numbers) - 1, 1, -1)[:_MAX_FOOTER_ROWS]:
        column = int((grid.cells[row] != "").argmax())
        label = grid.cells[row, column]
        is_summary = _is_summary_label(label) and (
            numeric_columns[column] or (grid.cells[:, column] == label).sum() == 1
        )
        if not (is_summary or is_footnote[row]):
            break
        row_indices.append(row)
    return row_indices


def _find_labeled_summaries(
    grid: Grid, is_filled: Mask, is_number: Mask, numeric_columns: Mask
) -> list[int]:
    """Return the indices of the rows that start with a summary label in a numeric column."""
    first_columns = is_filled.argmax(axis=1)
    starts_with_number = is_number[np.arange(len(first_columns)), first_columns]
    candidates = np.flatnonzero(numeric_columns[first_columns] & ~starts_with_number).tolist()
    return [row for row in candidates if _is_summary_label(grid.cells[row, first_columns[row]])]


def _find_subtotals(grid: Grid, numeric_columns: Mask) -> Iterator[int]:
    """Yield the indices of rows labeled like "water Total", where "water" is a category level."""
    for cells in grid.cells.T[~numeric_columns]:
        levels = set(cells)
        for level in levels:
            group, _, suffix = str(level).rpartition(" ")
            if group and group in levels and _SUBTOTAL_SUFFIX.fullmatch(suffix):
                yield from np.flatnonzero(cells == level).tolist()


def _find_unlabeled_summary(
    grid: Grid, parsed_columns: Sequence[ParsedNumbers], numeric_columns: Mask, row_mask: Mask
) -> list[int]:
    """Return the index of the last row in `row_mask` if it holds the column sums or means."""
    row_indices = np.flatnonzero(row_mask)
    if len(row_indices) < _MIN_ROWS_FOR_UNLABELED_SUMMARY:
        return []
    last_row = row_indices[-1]
    first_column = (grid.cells != "").any(axis=0).argmax()
    follows_empty_row = grid.row_numbers[last_row] > grid.row_numbers[last_row - 1] + 1
    is_separate = grid.cells[last_row, first_column] == "" or follows_empty_row
    columns = list(compress(parsed_columns, numeric_columns))
    for mark in ".,":
        values = np.column_stack([column.get_values(mark)[row_indices] for column in columns])
        has_value = np.isfinite(values[-1]) & (values[-1] != 0)
        # One column can match by chance, and a design's center point equals the parameter means.
        if has_value.sum() < (1 if is_separate else 2):
            continue
        preceding, summary = values[:-1, has_value], values[-1, has_value]
        with np.errstate(all="ignore"):
            sums = np.nansum(preceding, axis=0)
            means = sums / np.isfinite(preceding).sum(axis=0)
            ranges = np.fmax.reduce(preceding) - np.fmin.reduce(preceding)
            is_sum = np.allclose(summary, sums, rtol=1e-6, atol=0)
            is_mean = (abs(summary - means) <= ranges / 200).all() and (ranges > 0).sum() > 1
        if is_sum or (is_mean and is_separate):
            return [int(last_row)]
    return []
