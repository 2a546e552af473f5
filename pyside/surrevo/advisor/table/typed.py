"""`TypedTable`, the result of `read_table`, and the construction of its columns."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from surrevo.advisor.table.cells import Cells, format_cells
from surrevo.advisor.table.kinds import Kind, is_mostly_missing, merge_levels
from surrevo.advisor.table.level_notations import are_design_patterns
from surrevo.advisor.table.notation import Notation
from surrevo.advisor.table.parsed_numbers import DecimalMarks, ParsedNumbers
from surrevo.domain.levels import parse_level_value
from surrevo.formatting import format_quoted
from surrevo.text import normalize_text

UNIT_NOTE = "Read the numbers of"


class BadCell(NamedTuple):
    """A cell of a number or category column that has no valid value."""

    row: int
    column: str
    text: str


class Remark(NamedTuple):
    """A message for the user about a parsing decision, with the data needed to filter it.

    Attributes:
        text: The message.
        column: The column that is reported as empty or mostly empty. None for all other remarks,
            even those that mention a column.
        is_unit: Whether the message reports the unit of a number column.
    """

    text: str
    column: str | None = None
    is_unit: bool = False


@dataclass(frozen=True, eq=False)
class TypedTable:
    """A table of trials with typed columns. Every Series has the index of `frame`."""

    frame: pd.DataFrame
    """The columns of all kinds, indexed by the 1-based row numbers of the source.
    Number columns are float64 and the others strings."""
    kinds: dict[str, Kind]
    """The kind of each column."""
    bad_cells: tuple[BadCell, ...]
    """The invalid cells, including blank ones. Each is NA in `frame`."""
    remarks: tuple[Remark, ...]
    """The parsing decisions to report to the user."""
    censored: dict[str, pd.Series[int]] = field(default_factory=dict)
    """For each number column with censored values: -1 for `<0.1`, 1 for `>68`, else 0.
    `frame` holds the limit."""
    words: dict[str, pd.Series[str]] = field(default_factory=dict)
    """For each number column: the text of each cell that is neither blank nor a number, such as
    `failed` or `n/a`, and NA elsewhere. `frame` holds NaN for both text and blank cells."""
    notation: Notation = field(default_factory=Notation)
    """The source's separator, decimal mark and units."""
    raw: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The unparsed cells: text ("" if blank), or a float if the source stores a number.
    It has every non-empty row below the header, in order, including the rows (units, summaries)
    and the columns (margin notes) that `frame` omits. Labels are the same as in `frame`."""
    marks: DecimalMarks = field(default_factory=DecimalMarks, repr=False)
    """Resolves ambiguous numbers such as 1.234 when a column is parsed again."""

    @property
    def notes(self) -> tuple[str, ...]:
        """The text of each of `remarks`."""
        return tuple(remark.text for remark in self.remarks)

    @property
    def percent(self) -> frozenset[str]:
        """The columns written or formatted as percentages. `frame` holds fractions: 40% is 0.4."""
        return frozenset(name for name, unit in self.notation.units.items() if unit == "%")


class TypedColumn(NamedTuple):
    """One column's source cells, parsed values and metadata."""

    kind: Kind
    cells: Cells
    values: pd.Series[Any]
    remarks: tuple[Remark, ...] = ()
    censoring: pd.Series[int] | None = None
    unit: str = ""


def build_number_column(
    name: str, parsed: ParsedNumbers, index: pd.Index[int], marks: DecimalMarks
) -> TypedColumn:
    """Build a column of kind "number".

    Args:
        name: The column name.
        parsed: Its cells, parsed under both decimal marks.
        index: The row numbers.
        marks: The table-wide evidence for the decimal mark.

    Returns:
        The column, with float64 values.

    Raises:
        InputError: If the decimal mark of a cell is ambiguous.
    """
    values = pd.Series(parsed.resolve_values(name, index.to_numpy(), marks), index)
    scale = "as fractions (50% is 0.5)" if parsed.unit == "%" else f"in {parsed.unit}"
    remarks = (Remark(f"{UNIT_NOTE} {name!r} {scale}.", is_unit=True),) if parsed.unit else ()
    censoring = pd.Series(parsed.censoring, index) if parsed.censoring.any() else None
    return TypedColumn("number", parsed.cells, values, remarks, censoring, parsed.unit)


def build_text_column(name: str, kind: Kind, cells: Cells, index: pd.Index[int]) -> TypedColumn:
    """Build a column of strings.

    Args:
        name: The column name.
        kind: Any kind except "number". For "category", variants of a level are merged.
        cells: The source cells.
        index: The row numbers.

    Returns:
        The column, with NA for blank cells and for a category's missing values.
    """
    texts = format_cells(cells)
    text_counts = Counter(texts)
    remarks: tuple[Remark, ...] = ()
    if kind == "category":
        levels = merge_levels(text_counts)
        remarks = (*_describe_level_variants(name, levels), *_describe_equal_values(name, levels))
    else:
        levels = {text: text for text in text_counts if text}
        if not levels:
            remarks = (Remark(f"{name!r} is empty.", column=name),)
        elif kind == "notes" and is_mostly_missing(text_counts):
            message = f"{name!r} is mostly empty, so it is taken for notes; fill it in to use it."
            remarks = (Remark(message, column=name),)
    values = pd.Series(list(map(levels.get, texts)), index, dtype="string")
    return TypedColumn(kind, cells, values, remarks)


def assign_columns(table: TypedTable, columns: Mapping[str, TypedColumn]) -> TypedTable:
    """Add or replace columns.

    Args:
        table: The table, which is not modified.
        columns: The new columns by name.

    Returns:
        A copy of `table` with `columns` and their metadata.
    """
    bad_cells = [cell for cell in table.bad_cells if cell.column not in columns]
    censored = {name: series for name, series in table.censored.items() if name not in columns}
    words = {name: series for name, series in table.words.items() if name not in columns}
    for name, column in columns.items():
        if column.kind not in ("number", "category"):
            continue
        index, is_invalid = column.values.index, column.values.isna().to_numpy()
        texts = format_cells(column.cells[is_invalid])
        row_numbers = index[is_invalid].tolist()
        bad_cells += [
            BadCell(row, name, text) for row, text in zip(row_numbers, texts, strict=True)
        ]
        if column.kind == "number":
            invalid_texts = np.full(len(index), None, dtype=object)
            invalid_texts[is_invalid] = [text or None for text in texts]
            words[name] = pd.Series(invalid_texts, index, dtype="string")
        if column.censoring is not None:
            censored[name] = column.censoring
    values = {name: column.values for name, column in columns.items()}
    units = {**table.notation.units, **{name: column.unit for name, column in columns.items()}}
    # Replacing a mostly empty column invalidates its remark. An empty column remains empty.
    remarks = [
        remark
        for remark in table.remarks
        if remark.column is None
        or remark.column not in columns
        or not any(format_cells(columns[remark.column].cells))
    ]
    replaced_unit_notes = tuple(f"{UNIT_NOTE} {name!r} " for name in columns)
    remarks = [remark for remark in remarks if not remark.text.startswith(replaced_unit_notes)]
    return replace(
        table,
        frame=pd.DataFrame({str(name): series for name, series in table.frame.items()} | values),
        kinds=table.kinds | {name: column.kind for name, column in columns.items()},
        bad_cells=tuple(sorted(bad_cells, key=lambda cell: cell.row)),
        remarks=(*remarks, *(remark for column in columns.values() for remark in column.remarks)),
        censored=censored,
        words=words,
        notation=replace(
            table.notation, units={name: unit for name, unit in units.items() if unit}
        ),
    )


def _describe_level_variants(name: str, levels: Mapping[str, str]) -> tuple[Remark, ...]:
    if merged := [text for text, level in levels.items() if level != text]:
        return (Remark(f"In {name!r}, merged with another spelling: {format_quoted(merged)}."),)
    if len(set(map(normalize_text, levels))) < len(levels) and not are_design_patterns(levels):
        return (Remark(f"In {name!r}, letter case tells substances apart, as with 'Co' and 'CO'."),)
    return ()


def _describe_equal_values(name: str, levels: Mapping[str, str]) -> tuple[Remark, ...]:
    """Report levels such as "7" and "007", which may be one level that a spreadsheet rewrote."""
    values = {level: parse_level_value(level) for level in levels.values() if " " not in level}
    counts = Counter(values.values())
    if equal := sorted(
        level for level, value in values.items() if value is not None and counts[value] > 1
    ):
        text = f"In {name!r}, equal as numbers but different levels: {format_quoted(equal)}."
        return (Remark(text),)
    return ()
