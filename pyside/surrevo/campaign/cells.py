"""A stored cell: the text as it was entered, and its typed value."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from surrevo.advisor.table.notation import Notation

RUN, ROUND, STATUS, PURPOSE, NOTE = "run", "round", "status", "purpose", "note"
RESERVED_COLUMNS = (RUN, ROUND, STATUS, PURPOSE, NOTE)

_SWAPPED_MARKS = str.maketrans(".,", ",.")
_MARK = re.compile(r"[.,](?=\d)")


class Cell(NamedTuple):
    """A cell that is not blank.

    Attributes:
        text: As entered.
        value: A number (a fraction for a percentage), or the canonical text of a level or of a
            censored number such as "<0.1". None if that is `text` itself.
        mark: The decimal mark under which `text` was parsed. "" if it is not numeric.
        unit: The unit of `value`, if the column's cells have one.
    """

    text: str
    value: float | str | None = None
    mark: str = ""
    unit: str = ""

    @property
    def key(self) -> float | str:
        """Equal for cells that have the same meaning."""
        return self.text if self.value is None else self.value

    @property
    def label(self) -> str:
        """The cell as a level of a category."""
        return self.value if isinstance(self.value, str) and not self.mark else self.text

    def format(self, decimal: str) -> str:
        """Return `text` with the decimal mark `decimal`, and with `unit` if it has none."""
        text, _, mark, unit = self
        if mark and mark != decimal:
            if text[-1].isdigit():
                text = text.translate(_SWAPPED_MARKS)
            else:  # A unit such as "wt.%" keeps its point.
                text = _MARK.sub(lambda match: match[0].translate(_SWAPPED_MARKS), text)
        if unit and text[-1].isdigit() and unit not in text:
            return text + (unit if unit == "%" else f" {unit}")
        return text


type Row = Mapping[str, Cell]
"""The cells of one run, by column. It always has `RUN`."""
type CellIndex = tuple[int, str]
"""A run's number and a column."""


def create_number_cell(value: float, unit: str = "", decimal: str = ".") -> Cell:
    """Return the cell for a number that was not entered as text."""
    text = Notation(decimal=decimal, units={"": unit}).format_number(value, "")
    return Cell(text, value + 0.0, decimal, unit)


def create_censored_cell(text: str, limit: float, direction: int, mark: str, unit: str) -> Cell:
    """Return the cell for a value below (`direction` -1) or above (1) `limit`."""
    canonical = ("<" if direction < 0 else ">") + create_number_cell(limit, unit).text
    return Cell(text, canonical, mark, unit)


def have_same_value(first: Cell | None, second: Cell | None) -> bool:
    """Return whether both cells are blank, or have the same meaning."""
    return first == second or bool(first and second and first.key == second.key)


def quote_cell(cell: Cell | None) -> str:
    """Return the start of a cell's text for a message."""
    return quote_text(cell.text if cell else "")


def quote_text(text: str, max_length: int = 60) -> str:
    """Return the `repr` of the first `max_length` characters of `text`, or "blank"."""
    shortened = text if len(text) <= max_length else f"{text[:max_length]}…"
    return repr(shortened) if text else "blank"
