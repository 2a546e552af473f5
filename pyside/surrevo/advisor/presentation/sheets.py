"""Output path validation, and serialisation of tables as CSV, TSV and XLSX."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
lazy import xlsxwriter

from surrevo.advisor.table import TypedTable
from surrevo.advisor.table.cells import Cell, to_cell
from surrevo.advisor.table.generated_columns import PREDICTION_SUFFIXES, find_user_columns
from surrevo.advisor.table.notation import Notation
from surrevo.domain.precision import is_on_grid
from surrevo.errors import InputError
from surrevo.files import write_file
from surrevo.text import escape_formula

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
PAGE_SUFFIXES = (".html", ".htm")
MODEL_SUFFIXES = (".json",)


class Sheet(NamedTuple):
    """A table, with the delimiter, decimal mark and units in which to write it."""

    frame: pd.DataFrame
    notation: Notation = Notation()


def check_output(
    path: str | PathLike[str], suffixes: tuple[str, ...], source_paths: Iterable[Path]
) -> Path:
    """Validate an output path.

    Args:
        path: The output file.
        suffixes: The allowed suffixes, in lower case.
        source_paths: The input files, which are never overwritten, even with `force=True`.

    Returns:
        `path` as a `Path`.

    Raises:
        InputError: If `path` is one of `source_paths`, or its suffix is not in `suffixes`.
    """
    path = Path(path)
    if path.exists() and any(source.exists() and path.samefile(source) for source in source_paths):
        raise InputError(f"{path} is an input, and will not be overwritten", value=path)
    if path.suffix.lower() not in suffixes:
        message = f"cannot write {path}: its name must end in {' or '.join(suffixes)}"
        raise InputError(message, value=path)
    return path


def build_data_entry_sheet(
    candidates: pd.DataFrame, columns: Sequence[str], notation: Notation
) -> Sheet:
    """Arrange candidates so that their rows can be appended to the input table.

    Args:
        candidates: The parameter values and predictions, one row per candidate.
        columns: The input table's columns.
        notation: The input table's notation.

    Returns:
        A sheet that starts with the user's columns. Those absent from `candidates` are empty.
    """
    user_columns = find_user_columns(columns)
    generated_columns = [name for name in candidates if name not in user_columns]
    frame = candidates.reindex(columns=[*user_columns, *generated_columns])
    return Sheet(frame, _add_prediction_units(notation, notation.units))


def build_annotated_sheet(
    frame: pd.DataFrame, table: TypedTable, model_notation: Notation, *, as_numbers: bool
) -> Sheet:
    """Build the sheet for a table with predictions appended.

    Args:
        frame: The raw cells of `table`, with the prediction columns.
        table: The parsed table.
        model_notation: The notation of the training table, which has the outcomes' units.
        as_numbers: Replace the text of uncensored numeric cells by their values, for a workbook.

    Returns:
        A copy of `frame`, in the notation of `table`.
    """
    frame = frame.copy()
    if as_numbers:
        for name in [name for name, kind in table.kinds.items() if kind == "number"]:
            values = table.frame[name]
            uncensored = values.where(table.censored.get(name, 0 * values) == 0).dropna()
            frame.loc[uncensored.index, name] = uncensored
    return Sheet(frame, _add_prediction_units(table.notation, model_notation.units))


def format_delimited(sheet: Sheet) -> str:
    """Format a sheet as delimited text.

    Args:
        sheet: The table and its notation.

    Returns:
        A header line and a line per row. Text that a spreadsheet would evaluate is escaped.
    """
    frame, notation = sheet
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=notation.separator, lineterminator="\n")
    writer.writerow(escape_formula(str(name)) for name in frame)
    for row in _iterate_rows(frame):
        writer.writerow(
            escape_formula(cell) if isinstance(cell, str) else notation.format_number(cell, name)
            for name, cell in row
        )
    return buffer.getvalue()


def encode_delimited(sheet: Sheet) -> bytes:
    """Encode a sheet as the content of a delimited text file.

    Args:
        sheet: The table and its notation.

    Returns:
        ASCII if possible, otherwise UTF-8 with the byte order mark that Excel needs to detect it.
    """
    text = format_delimited(sheet)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def write_sheets(path: Path, sheets: Mapping[str, Sheet], *, force: bool) -> None:
    """Write sheets to a file. Text cells are never written as formulas or hyperlinks.

    Args:
        path: The output file. Its suffix selects the format.
        sheets: By title. A delimited text file contains only the first.
        force: Replace a file that surrevo did not write.

    Raises:
        InputError: If `path` cannot be written.
    """
    if path.suffix.lower() == ".xlsx":
        write_file(path, _encode_workbook(sheets), force=force)
        return
    frame, notation = next(iter(sheets.values()))
    if path.suffix.lower() == ".tsv":
        notation = replace(notation, separator="\t")
    write_file(path, encode_delimited(Sheet(frame, notation)), force=force)


def _add_prediction_units(notation: Notation, units: Mapping[str, str]) -> Notation:
    """Return `notation` with "%" for the generated columns of each percentage in `units`."""
    prediction_units = {
        f"{name} {suffix}": "%"
        for name, unit in units.items()
        if unit == "%"
        for suffix in (*PREDICTION_SUFFIXES, "measured")
    }
    return replace(notation, units={**prediction_units, **notation.units})


def _encode_workbook(sheets: Mapping[str, Sheet]) -> bytes:
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        header_format = workbook.add_format({"bold": True})
        for title, (frame, notation) in sheets.items():
            worksheet = workbook.add_worksheet(title)
            worksheet.freeze_panes(1, 0)
            percent_formats = {
                name: workbook.add_format({"num_format": _select_percent_format(frame[name])})
                for name, unit in notation.units.items()
                if unit == "%" and name in frame
            }
            for j, name in enumerate(frame):
                worksheet.write_string(0, j, str(name), header_format)
            for i, row in enumerate(_iterate_rows(frame), 1):
                for j, (name, cell) in enumerate(row):
                    if cell == "":  # With a percent format, Excel parses a later "86" as 86%.
                        worksheet.write_blank(i, j, None, percent_formats.get(name))
                    elif isinstance(cell, str):
                        worksheet.write_string(i, j, cell)
                    elif name in notation.units and name not in percent_formats:
                        worksheet.write_string(i, j, notation.format_number(cell, name))
                    else:
                        worksheet.write_number(i, j, cell, percent_formats.get(name))
            worksheet.autofit()
    return buffer.getvalue()


def _select_percent_format(cells: pd.Series[Any]) -> str:
    """Return the Excel percent format with the fewest decimals, 1 to 4, that `cells` need."""
    percentages = 100 * pd.to_numeric(cells, errors="coerce").dropna().to_numpy(float)
    decimal_count = next((k for k in (1, 2, 3) if is_on_grid(percentages, 10.0**-k).all()), 4)
    return f"0.{'0' * decimal_count}%"


def _iterate_rows(frame: pd.DataFrame) -> Iterator[list[tuple[str, Cell]]]:
    """Yield each row as (column name, cell) pairs, with "" for a missing value."""
    for row in frame.astype(object).where(frame.notna(), "").to_numpy().tolist():
        yield [(str(name), to_cell(cell)) for name, cell in zip(frame, row, strict=True)]
