"""Convert a file or a DataFrame to a grid of cells."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import chardet
import numpy as np
import pandas as pd

from surrevo.advisor.table.cells import Cell, Grid, to_cell
from surrevo.advisor.table.delimited import read_delimited
from surrevo.advisor.table.sizes import LIMITS, check_limit, check_shape
from surrevo.advisor.table.workbook import read_workbook
from surrevo.errors import InputError
from surrevo.text import format_cell

# A table has too little text to distinguish legacy code pages, so only cp1252 is detected.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# A ZIP archive (xlsx, xlsb, ods), and an OLE file (xls, or any encrypted workbook).
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")


def read_file(path: Path, sheet: str | int | None, encoding: str | None) -> Grid:
    """As `read_grid`, for the file at `path`. Also raises `InputError` if it cannot be read."""
    return read_grid(read_bytes(path), sheet, encoding)


def read_grid(
    data: bytes, sheet: str | int | None, encoding: str | None, headings: Collection[str] = ()
) -> Grid:
    """Parse a workbook or delimited text into a grid.

    The file signature determines the format, since instruments often name text files .xls.

    Args:
        data: The content of the file.
        sheet: The name or 1-based position of a workbook's sheet, or None to select one.
        encoding: The codec of a text file, or None to detect it.
        headings: As for `read_delimited`.

    Returns:
        The non-empty rows.

    Raises:
        InputError: If `data` is malformed or too large, or `sheet` or `encoding` does not match it.
    """
    if data.startswith(_WORKBOOK_SIGNATURES):
        return read_workbook(data, sheet)
    if sheet is not None:
        raise InputError(
            f"a text file has no sheets; omit the sheet option (got {sheet!r})",
            option="sheet",
            value=sheet,
        )
    if encoding is not None:
        return read_delimited(data, encoding, headings)
    encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            "neither a text table nor a workbook; if it is text, set the encoding option",
            option="encoding",
        )
    grid = read_delimited(data, encoding, headings)
    if encoding.endswith("1252") and not data.isascii():
        return replace(grid, is_encoding_assumed=True).append_note(
            "Read as Windows-1252; if names look wrong, set the encoding option."
        )
    return grid


def read_bytes(path: Path) -> bytes:
    """Return a file's content. Raise `InputError` if it is unreadable, empty or too large."""
    if path.is_dir():
        raise InputError("the path is a directory, not a file", value=path)
    try:
        size = path.stat().st_size
        check_limit(size, "bytes")
        with path.open("rb") as file:
            # A pipe reports a size of 0.
            data = file.read(size or LIMITS["bytes"] + 1)
    except OSError as error:
        raise InputError(error.strerror or str(error), value=path) from error
    check_limit(len(data), "bytes")
    if not data:
        raise InputError("the file is empty", value=path)
    return data


def convert_frame(frame: pd.DataFrame) -> tuple[list[str] | None, Grid]:
    """Convert a DataFrame to headings and a grid.

    Args:
        frame: The data. Named index levels, as after `set_index` or `groupby`, become columns.

    Returns:
        The headings (None if the columns are 0, 1, 2...) and the non-empty rows, numbered from 1.

    Raises:
        InputError: If `frame` exceeds a size limit.
    """
    check_shape(*frame.shape)
    has_default_columns = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    index_levels = [name for name in frame.index.names if name is not None and name not in frame]
    if index_levels:
        frame = frame.reset_index(index_levels)
    cells = np.empty(frame.shape, dtype=object)
    for column_index, (_, series) in enumerate(frame.items()):
        cells[:, column_index] = convert_series(series)
    grid = Grid(cells, np.arange(len(cells)) + 1).select_rows((cells != "").any(axis=1))
    if has_default_columns and not index_levels:
        return None, grid
    return list(map(_format_heading, frame.columns)), grid


def convert_series(series: pd.Series[float]) -> list[Cell]:
    """Return the values of `series` as cells, with "" for a missing value."""
    if series.dtype.kind == "f" and str(series.dtype).lower() != "float64":
        # Convert via text, so that a float32 0.1 does not become 0.10000000149.
        series = series.astype(str).where(series.notna()).map(float, na_action="ignore")
    return [
        "" if is_na else value if type(value) is float else to_cell(value)
        for value, is_na in zip(series.tolist(), series.isna().tolist(), strict=True)
    ]


def _format_heading(label: object) -> str:
    """Return a column label as text, joining the levels of a MultiIndex label with spaces."""
    levels = label if isinstance(label, tuple) else [label]
    return " ".join(format_cell(to_cell(level)) for level in levels).strip()
