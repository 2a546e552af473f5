"""Select a sheet of a workbook and convert it to a grid of cells."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from surrevo.advisor.table.cells import (
    NUMERIC_TYPES,
    UNCACHED_FORMULA,
    Cell,
    Grid,
    Percent,
    classify_cell,
    to_cell,
)
from surrevo.advisor.table.markup import Markup
from surrevo.advisor.table.ods import ODS_CONTENT_PART, read_ods_markup
from surrevo.advisor.table.sizes import check_limit, check_shape
from surrevo.advisor.table.xls import read_xls_markup
from surrevo.advisor.table.xlsx import XlsxPackage
from surrevo.errors import InputError, error_context
from surrevo.formatting import format_quoted
from surrevo.names import find_name

_MAX_SAMPLE_ROWS = 200
_CORRUPT_FILE_ERRORS = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ParseError,
    ExpatError,
    KeyError,
    ValueError,
)

type LoadedSheet = tuple[CalamineSheet, Markup]
type MarkupReader = Callable[[str], Markup]
"""Returns the markup of the sheet with the given name."""


def read_workbook(data: bytes, sheet_reference: str | int | None) -> Grid:
    """Read one sheet of an xlsx, xlsb, xls or ods workbook.

    Args:
        data: The content of the file.
        sheet_reference: The sheet's name or 1-based position, or None for the first visible sheet
            that contains a table.

    Returns:
        The non-empty rows of the sheet.

    Raises:
        InputError: If the workbook is encrypted, corrupt or too large, or the sheet is unknown,
            ambiguous or empty.
    """
    try:
        data, read_markup = _prepare_workbook(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            load_sheet = partial(_load_sheet, workbook, read_markup)
            if sheet_reference is None:
                (sheet, markup), skipped_names = _select_sheet(workbook, load_sheet)
            else:
                with error_context(option="sheet"):
                    sheet_name = find_name(workbook.sheet_names, sheet_reference, "sheet")
                (sheet, markup), skipped_names = load_sheet(sheet_name), []
            grid = _build_grid(sheet, markup)
            if len(workbook.sheet_names) > 1:
                grid = grid.append_note(f"Read sheet {sheet.name!r}.")
        if skipped_names:
            return grid.append_note(
                f"Other sheets hold tables too, and were not read: {format_quoted(skipped_names)}."
            )
        return grid
    except PasswordError as error:
        raise InputError("the workbook has a password; save a copy without it") from error
    except InputError:  # A ValueError, which the next clause must not wrap.
        raise
    except _CORRUPT_FILE_ERRORS as error:
        cause = " ".join(str(error).split())
        raise InputError(f"damaged, or neither a text table nor a workbook ({cause})") from error


def _prepare_workbook(data: bytes) -> tuple[bytes, MarkupReader]:
    """Return `data` in a form that calamine can read, and the markup reader for its format.

    Reading the markup also enforces the size limits. It must precede loading a sheet: calamine
    allocates the whole cell range, and aborts the process if it runs out of memory.
    """
    if not data.startswith(b"PK"):
        return data, partial(read_xls_markup, data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_limit(sum(member.file_size for member in archive.infolist()), "bytes when unpacked")
    if ODS_CONTENT_PART in archive.namelist():
        with archive.open(ODS_CONTENT_PART) as xml:
            return data, read_ods_markup(xml).__getitem__
    package = XlsxPackage(archive)
    if package.is_xml:
        return package.normalize_part_names(data), package.read_markup
    return data, lambda _: Markup()


def _load_sheet(workbook: CalamineWorkbook, read_markup: MarkupReader, name: str) -> LoadedSheet:
    markup = read_markup(name)
    with suppress(MergedCellsNotSupported):
        return workbook.get_sheet_by_name(name, load_merged_cells=True), markup
    return workbook.get_sheet_by_name(name, load_merged_cells=False), markup


def _select_sheet(
    workbook: CalamineWorkbook, load_sheet: Callable[[str], LoadedSheet]
) -> tuple[LoadedSheet, list[str]]:
    """Return the first visible sheet with a table, and the names of the other sheets with one.

    Falls back to the first non-empty sheet. Raises `InputError` if a later table is larger.
    """
    selected = None
    cell_counts: dict[str, int] = {}
    for metadata in workbook.sheets_metadata:
        if metadata.typ == SheetTypeEnum.WorkSheet and metadata.visible == SheetVisibleEnum.Visible:
            sheet, _ = loaded = load_sheet(metadata.name)
            if _contains_table(sheet):
                selected = selected if cell_counts else loaded
                cell_counts[metadata.name] = sheet.height * sheet.width
            elif selected is None and sheet.height:
                selected = loaded
    if selected is None:
        raise InputError("every visible sheet is empty")
    if cell_counts and max(cell_counts.values()) > cell_counts[selected[0].name]:
        raise InputError(
            f"sheets {format_quoted(list(cell_counts))} all hold tables; set the sheet option",
            option="sheet",
        )
    return selected, list(cell_counts)[1:]


def _iterate_rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    """Yield the rows of `sheet` from row 1, each starting at the first non-empty column."""
    row_number = 1
    try:
        for row in sheet.iter_rows(preserve_errors=True) if sheet.start else ():
            yield row
            row_number += 1
    except BaseException as error:
        # A negative overflow causes a Rust panic, whose exception class cannot be imported.
        if type(error).__name__ not in ("OverflowError", "PanicException"):
            raise
        raise InputError(
            f"row {row_number} of sheet {sheet.name!r} has a number that is too large for its "
            "date or time format; format that cell as a number",
            row=row_number,
        ) from error


def _contains_table(sheet: CalamineSheet) -> bool:
    """Return whether at least three sampled rows have several cells, including a number."""
    top = sheet.start[0] if sheet.start else 0
    row_types = (
        [classify_cell(_convert_value(value)) for value in row if value != ""]
        for row in islice(_iterate_rows(sheet), top, top + _MAX_SAMPLE_ROWS)
    )
    return sum(len(row) > 1 and not set(row).isdisjoint(NUMERIC_TYPES) for row in row_types) >= 3


def _convert_value(value: object) -> Cell:
    return value.value if isinstance(value, CellError) else to_cell(value)


def _build_grid(sheet: CalamineSheet, markup: Markup) -> Grid:
    if sheet.start is None:
        raise InputError(f"sheet {sheet.name!r} is empty", option="sheet", value=sheet.name)
    top, left = sheet.start
    # Calamine omits the rows and columns that contain only uncached formulas.
    height = max([sheet.height, *(row - top + 1 for row, _ in markup.uncached_formulas)])
    width = max([sheet.width, *(column - left + 1 for _, column in markup.uncached_formulas)])
    check_shape(height, width)
    cells = np.full((height, width), "", dtype=object)
    for row_cells, values in zip(cells, islice(_iterate_rows(sheet), top, None), strict=False):
        row_cells[: sheet.width] = [
            value if type(value) is float else _convert_value(value) for value in values
        ]
    for row, column in markup.percent_cells:
        i, j = row - top, column - left
        if 0 <= i < height and 0 <= j < width and type(cells[i, j]) is float:
            cells[i, j] = Percent(cells[i, j])
    overrides = markup.formula_errors | dict.fromkeys(markup.uncached_formulas, UNCACHED_FORMULA)
    for (row, column), text in overrides.items():
        if 0 <= row - top < height and 0 <= column - left < width:
            cells[row - top, column - left] = text
    # Copy the value of a vertically merged cell to each of its rows.
    with suppress(MergedCellsNotSupported):
        for (first_row, column), (last_row, _) in sheet.merged_cell_ranges:
            if top <= first_row < top + sheet.height and left <= column < left + sheet.width:
                merged = cells[first_row - top : last_row - top + 1, column - left]
                merged[:] = merged[0]
    hidden_row_numbers = frozenset(row + 1 for row in markup.hidden_rows)
    grid = Grid(cells, np.arange(height) + top + 1, hidden_row_numbers=hidden_row_numbers)
    return grid.select_rows((cells != "").any(axis=1))
