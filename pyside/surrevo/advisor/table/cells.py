"""`Grid`, the intermediate representation of every source, and the classification of cells."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from surrevo.advisor.table.numbers import parse_number
from surrevo.formatting import format_rows
from surrevo.text import format_cell

type Cell = str | float
type Cells = NDArray[np.object_]
type Mask = NDArray[np.bool_]
type CellType = Literal["empty", "placeholder", "number", "quantity", "date", "text"]
NUMERIC_TYPES = ("number", "quantity")
UNCACHED_FORMULA = "#UNSAVED!"
"""Sentinel for a formula with no cached value. It is parsed as a missing value, like #REF!."""

# "Na", "Nd" and "None" must not match: they are valid category levels.
_MISSING = re.compile(
    r"NA|(?i:n/a|n\.a\.?|nan|null|<na>|#n/a|#nv|#[¡¿]?[\w/]+[!?])|Err:\d+|NaT|[-–—?.]*"
)
_OUT_OF_RANGE = re.compile(r"(?i)[-+]?(inf(inity)?|∞)|[<>≤≥~≈]=? ?([-+]?[\d.,e-]+ ?%?|lo[dq])")

_DAY, _MONTH = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
_YEAR, _FULL_YEAR = r"(19|20)?\d\d", r"(19|20)\d\d"
_MONTH_NAME = (
    r"(jan(uary?)?|feb(ruary?)?|m(ar(ch)?|ärz?)|apr(il)?|ma[yi]|ju(n[ei]?|l[yi]?)|aug(ust)?"
    r"|sep(t(ember)?)?|o[ck]t(ober)?|nov(ember)?|de[cz](ember)?)\.?"
)
_DATE = re.compile(
    rf"(?i)((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_FULL_YEAR}[-/.年]{_MONTH}[-/.月]{_DAY}日?"
    rf"|({_DAY}[-/.]{_MONTH}|{_MONTH}[-/.]{_DAY})[-/.]{_YEAR}|{_FULL_YEAR}-(0[1-9]|1[0-2])"
    rf"|{_DAY}(st|nd|rd|th|\.)?[- ]?{_MONTH_NAME}([-, ]*{_YEAR})?"
    rf"|{_MONTH_NAME}[- ]({_DAY}(st|nd|rd|th)?(,? {_YEAR})?|{_YEAR}))((T|,? )\d\d?:\d\d.*)?"
)


class Percent(float):
    """A stored fraction whose cell has a percentage format."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The untyped cells of a source.

    Attributes:
        cells: Shape `(rows, columns)`. Stripped text ("" if empty), or a float if the source
            stores a number.
        row_numbers: The 1-based number of each row in the source.
        separator: The field separator of a text file (" " for any whitespace), else None.
        field_counts: The number of fields in each row of a text file, else None.
        hidden_row_numbers: The 1-based numbers of a workbook's hidden rows.
        notes: Messages for the user about the parsing decisions made so far.
        is_encoding_assumed: Whether non-ASCII text was decoded as Windows-1252 without evidence.
    """

    cells: Cells
    row_numbers: NDArray[np.int64]
    separator: str | None = None
    field_counts: NDArray[np.int64] | None = None
    hidden_row_numbers: frozenset[int] = frozenset()
    notes: tuple[str, ...] = ()
    is_encoding_assumed: bool = False

    def select_rows(self, rows: np.ndarray | slice) -> Self:
        """Return a grid of `rows`: a mask, an index array or a slice."""
        return replace(
            self,
            cells=self.cells[rows],
            row_numbers=self.row_numbers[rows],
            field_counts=None if self.field_counts is None else self.field_counts[rows],
        )

    def append_note(self, note: str) -> Self:
        """Return a copy with `note` appended to `notes`."""
        return replace(self, notes=(*self.notes, note))

    def drop_rows(self, row_mask: Mask, reason: str) -> Self:
        """Return a grid without the rows in `row_mask`, with a note that gives `reason`."""
        if not row_mask.any():
            return self
        note = f"Left out {format_rows(self.row_numbers[row_mask].tolist())}: {reason}."
        return self.select_rows(~row_mask).append_note(note)


def to_cell(value: object) -> Cell:
    """Convert a value from a workbook or a DataFrame to a cell.

    Args:
        value: Any scalar.

    Returns:
        A float if `value` is a float or an int of at most 53 bits, else its stripped text.
    """
    if isinstance(value, float) or (type(value) is int and value.bit_length() <= 53):
        return float(value)
    return str(value).strip()


def format_cells(cells: Cells) -> list[str]:
    """Return the text of each of `cells`, formatting each distinct value once."""
    texts = {cell: format_cell(cell) for cell in set(cells)}
    return list(map(texts.__getitem__, cells))


def is_missing(text: str) -> bool:
    """Return whether `text` is empty, a missing-value token or a spreadsheet error."""
    return bool(_MISSING.fullmatch(text))


def is_date(text: str) -> bool:
    """Return whether `text` is a date, optionally followed by a time."""
    return bool(_DATE.fullmatch(text))


def is_placeholder(text: str) -> bool:
    """Return whether `text` is a missing or out-of-range value, such as "n/a" or "<0.1"."""
    return is_missing(text) or bool(_OUT_OF_RANGE.fullmatch(text))


def classify_cell(cell: Cell) -> CellType:
    """Return the type of `cell`. A "quantity" is a number with a unit."""
    text = format_cell(cell)
    if text.removeprefix("-").replace(".", "", 1).isdecimal():
        return "number"
    if is_placeholder(text):
        return "placeholder" if text else "empty"
    if is_date(text):
        return "date"
    if literal := parse_number(text):
        return "quantity" if literal.unit else "number"
    return "text"


def classify_cells(cells: Cells) -> NDArray[np.str_]:
    """Return the `CellType` of each of `cells`, in an array of the same shape."""
    return np.vectorize(classify_cell, otypes=["U11"])(cells)
