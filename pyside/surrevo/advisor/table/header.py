"""Detect the header row among titles, export metadata and units rows."""

import re

import numpy as np
from numpy.typing import NDArray

from surrevo.advisor.table.cells import Cells, Grid, Mask, classify_cells
from surrevo.advisor.table.delimited import validate_field_counts
from surrevo.advisor.table.numbers import parse_number
from surrevo.errors import InputError
from surrevo.formatting import format_rows
from surrevo.text import format_cell

_UNIT = re.compile(r"[\[(].*|.*/.*|[kmM]?[KNJWV]|deg.*|-+")
_SAMPLE_CELL_COUNT = 20_000
_MIN_SAMPLE_ROWS = 50
_MAX_SAMPLE_ROWS = 400


def find_numeric_columns(cell_types: NDArray[np.str_]) -> Mask:
    """Find the columns that hold mostly numbers, ignoring rows too narrow to be data.

    Args:
        cell_types: The result of `sample_cell_types`.

    Returns:
        A mask of the columns.
    """
    wide_rows = cell_types[_find_wide_rows(cell_types)]
    data_rows = wide_rows[(wide_rows == "number").any(axis=1)]
    number_counts = (data_rows == "number").sum(axis=0)
    text_counts = (data_rows == "text").sum(axis=0)
    return (number_counts >= np.maximum(text_counts, 1)) & (2 * number_counts >= len(data_rows))


def sample_cell_types(grid: Grid) -> NDArray[np.str_]:
    """Classify the first rows of `grid`, resolving each "quantity" to "number" or "text"."""
    column_count = grid.cells.shape[1]
    row_count = np.clip(_SAMPLE_CELL_COUNT // column_count, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS)
    cell_types = classify_cells(grid.cells[:row_count])
    # "28 days" is a heading if it is the only number with a unit in its column.
    has_unit = cell_types == "quantity"
    has_single_unit = (has_unit.sum(axis=0) == 1) & (cell_types == "number").any(axis=0)
    return np.where(has_unit, np.where(has_single_unit, "text", "number"), cell_types)


def _find_wide_rows(cell_types: NDArray[np.str_]) -> Mask:
    """Return a mask of the rows with over half as many non-empty cells as the median data row."""
    widths = (cell_types != "empty").sum(axis=1)
    has_numbers = (cell_types == "number").any(axis=1)
    data_widths = widths[has_numbers] if has_numbers.any() else widths
    # The median of the last rows prevents a long preamble from determining the width.
    return widths > max(np.median(data_widths), np.median(data_widths[-5:])) / 2


def split_header(grid: Grid, header: bool | None) -> tuple[list[str] | None, Grid]:
    """Separate the header from the rows below it, and drop the preamble.

    Args:
        grid: All non-empty rows of the source.
        header: Whether there is a header row, or None to detect it.

    Returns:
        The headings (None if there is no header) and the rows below them.

    Raises:
        InputError: If `header` is None and detection is ambiguous, or a row has the wrong
            field count.
    """
    cell_types = _mask_overflow_columns(sample_cell_types(grid))
    numeric_columns = find_numeric_columns(cell_types)
    header_row = None
    if header is not False:
        header_row = _find_header_row(grid, cell_types, numeric_columns, is_required=bool(header))
    if header_row is None:
        has_numbers = (cell_types[:, numeric_columns] == "number").any(axis=1)
        first_row = int((_find_wide_rows(cell_types) & has_numbers).argmax())
    else:
        first_row = header_row
    if first_row:
        preamble_rows = format_rows(grid.row_numbers[:first_row].tolist())
        grid = grid.append_note(f"Skipped {preamble_rows} above the table.")
    table = grid.select_rows(slice(first_row, None))
    table = validate_field_counts(table, has_header=header_row is not None)
    if header_row is None:
        return None, table
    return _extract_headings(grid, header_row), table.select_rows(slice(1, None))


def _mask_overflow_columns(cell_types: NDArray[np.str_]) -> NDArray[np.str_]:
    """Mark the columns beyond the last heading as empty, so that header detection ignores them.

    Applies only if the first data row has no cells there, and the last row has its numbers in the
    same columns as the first.
    """
    is_number, is_filled = cell_types == "number", cell_types != "empty"
    text_rows = np.flatnonzero(~is_number.any(axis=1) & ((cell_types == "text").sum(axis=1) > 1))
    if len(text_rows) and text_rows[-1] + 1 < len(cell_types):
        header_width = np.flatnonzero(is_filled[text_rows].any(axis=0))[-1] + 1
        first_data_row = text_rows[-1] + 1
        is_consistent = (is_number[first_data_row] == is_number[-1]) | ~is_filled[-1]
        if (
            is_number[first_data_row].sum() > 1
            and is_consistent[:header_width].all()
            and not is_filled[first_data_row, header_width:].any()
        ):
            return np.where(np.arange(cell_types.shape[1]) < header_width, cell_types, "empty")
    return cell_types


def _find_header_row(
    grid: Grid, cell_types: NDArray[np.str_], numeric_columns: Mask, *, is_required: bool
) -> int | None:
    """Return the index of the row that has text above `numeric_columns`, or None.

    An ambiguous row is the header if `is_required`, and raises `InputError` otherwise.
    """
    is_wide = _find_wide_rows(cell_types)
    widths = (cell_types != "empty").sum(axis=1)
    number_counts = (cell_types[:, numeric_columns] == "number").sum(axis=1)
    text_counts = (cell_types[:, numeric_columns] == "text").sum(axis=1)
    # The first wide row that has numbers and the fewest text cells.
    data_row = int(np.where(is_wide & (number_counts > 0), text_counts, np.inf).argmin())
    is_above_data = np.arange(len(cell_types)) < data_row
    spans_table = is_wide | ((text_counts > 1) & (2 * text_counts >= numeric_columns.sum()))
    text_rows = np.flatnonzero(
        is_above_data & spans_table & (number_counts == 0) & (text_counts > 0)
    )
    # Headings can be numbers (wavelengths), and data can be text ("failed").
    is_mixed = is_above_data & is_wide & (number_counts > 0)
    is_mixed &= widths > widths[text_rows].max(initial=0)
    if len(text_rows):
        is_mixed &= text_counts > number_counts
    if is_mixed.any():
        row = int(np.where(is_mixed, widths, 0).argmax())
        if text_counts[row] <= number_counts[row] and not is_required:
            raise _make_ambiguous_header_error(grid, row)
        return row
    if len(text_rows):
        return _select_header_row(grid, text_rows, data_row, numeric_columns)
    first_wide_row = int(is_wide.argmax())
    if is_required or not numeric_columns.any() or _is_range_index(grid, first_wide_row):
        return first_wide_row
    if _has_possible_heading(grid, data_row, cell_types):
        raise _make_ambiguous_header_error(grid, data_row)
    return None


def _select_header_row(
    grid: Grid, candidates: NDArray[np.intp], data_row: int, numeric_columns: Mask
) -> int:
    """Return the row in `candidates` with the most distinct names.

    Ties go to the first row after the last empty row.
    """
    # A title split at spaces resembles a header, as does "Gas,argon" above two columns.
    if grid.separator == " " or numeric_columns.tolist() == [True, True]:
        widths = (grid.cells[: data_row + 1] != "").sum(axis=1)
        full_rows = candidates[widths[candidates] == widths[data_row]].tolist()
        name_rows = [row for row in full_rows if not _is_units_row(grid.cells[row])]
        return name_rows[-1] if name_rows else [*full_rows, int(candidates[-1])][0]
    # Increases by one at each empty row of the source.
    row_offsets = grid.row_numbers - np.arange(len(grid.row_numbers))

    def score_row(row: int) -> tuple[int, int]:
        names = {cell for cell in grid.cells[row] if cell != "" and not str(cell).endswith(":")}
        return len(names), row_offsets[row]

    best_row = max(candidates.tolist(), key=score_row)
    if best_row - 1 in candidates and _is_header_above_units(grid, best_row - 1):
        return best_row - 1
    # A row of group names has blanks where the header below it has column names.
    if (
        best_row + 1 in candidates
        and _find_blank_headings(grid, best_row).any()
        and not _is_header_above_units(grid, best_row)
    ):
        return best_row + 1
    return best_row


def _find_blank_headings(grid: Grid, row: int) -> Mask:
    """Return a mask of the columns that are empty in `row` but not in the next row."""
    return (grid.cells[row] == "") & (grid.cells[row + 1] != "")


def _is_header_above_units(grid: Grid, row: int) -> bool:
    """Return whether `row` is a header with blanks, followed by a row of units or descriptions."""
    names = [cell for cell in grid.cells[row] if cell != ""]
    is_blank = _find_blank_headings(grid, row)
    is_adjacent = grid.row_numbers[row + 1] == grid.row_numbers[row] + 1
    if not (is_adjacent and 0 < is_blank.sum() < len(names) == len(set(names))):
        return False
    # An index column often has no heading.
    return not is_blank[1:].any() or _is_units_row(grid.cells[row + 1])


def _is_units_row(cells: Cells) -> bool:
    """Return whether at least half of the non-empty `cells` are units."""
    texts = filter(None, map(format_cell, cells))
    is_unit = [bool(_UNIT.fullmatch(text) or parse_number(f"1{text}")) for text in texts]
    return 2 * sum(is_unit) >= len(is_unit)


def _extract_headings(grid: Grid, row: int) -> list[str]:
    """Return the texts of `row`, filling blanks from the row above if the header spans both."""
    cells = grid.cells[row]
    is_adjacent = row > 0 and grid.row_numbers[row - 1] == grid.row_numbers[row] - 1
    if is_adjacent and (grid.cells[row - 1] != "").sum() > 1:
        has_data = (grid.cells[row + 1 :] != "").any(axis=0)
        cells = np.where((cells == "") & has_data, grid.cells[row - 1], cells)
    return list(map(format_cell, cells))


def _is_range_index(grid: Grid, row: int) -> bool:
    """Return whether `row` is 0, 1, 2..., the header that pandas writes for unnamed columns."""
    texts = [format_cell(cell) for cell in grid.cells[row] if cell != ""]
    return len(texts) > 2 and texts == list(map(str, range(len(texts))))


def _has_possible_heading(grid: Grid, row: int, cell_types: NDArray[np.str_]) -> bool:
    """Return whether `row` has a text above dates, or above category levels that exclude it."""
    for column in np.flatnonzero(cell_types[row] == "text"):
        cells_below = grid.cells[row + 1 : len(cell_types), column].tolist()
        is_categorical = 3 * len(set(cells_below)) <= len(cells_below)
        if is_categorical and grid.cells[row, column] not in cells_below:
            return True
        if (cell_types[row + 1 :, column] == "date").any():
            return True
    return False


def _make_ambiguous_header_error(grid: Grid, row: int) -> InputError:
    row_number = int(grid.row_numbers[row])
    preview = ", ".join(format_cell(cell)[:20] for cell in grid.cells[row, :6] if cell != "")
    return InputError(
        f"row {row_number} ({preview}) could be column names or data; set the header option",
        option="header",
        row=row_number,
    )
