"""Sheet metadata that calamine does not expose. `xlsx.py`, `ods.py` and `xls.py` extract it."""

import re
from dataclasses import dataclass, field

type GridIndex = tuple[int, int]
"""A 0-based row index and column index."""

_BUILT_IN_PERCENT_FORMAT_IDS = (9, 10, 67, 68)
# A % in quoted, escaped or bracketed text is a literal, and does not scale the value by 100.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')


@dataclass
class Markup:
    """The metadata of one sheet.

    Attributes:
        hidden_rows: The 0-based indices of the hidden rows.
        percent_cells: The cells with a percentage format.
        uncached_formulas: The formula cells with no cached value.
        formula_errors: The error text of each failed formula whose cached value is a number.
    """

    hidden_rows: list[int] = field(default_factory=list)
    percent_cells: list[GridIndex] = field(default_factory=list)
    uncached_formulas: list[GridIndex] = field(default_factory=list)
    formula_errors: dict[GridIndex, str] = field(default_factory=dict)


def is_percent_format(format_id: int, format_code: str | None) -> bool:
    """Return whether an Excel number format displays positive numbers as percentages.

    Args:
        format_id: The format's id, which is used if there is no `format_code`.
        format_code: The format string. Its first section applies to positive numbers.
    """
    if not format_code:
        return format_id in _BUILT_IN_PERCENT_FORMAT_IDS
    return "%" in _FORMAT_LITERAL.sub("", format_code).partition(";")[0]
