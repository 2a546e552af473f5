"""A table's separator, decimal mark and units, so that output can use the same format."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

_HEADING_UNIT = re.compile(r"(?<=[ (\[_])[^ ()\[\]_]+")
"""A token of a heading that may be a unit, such as the "g" of "mass (g)" or "mass_g"."""
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
"""A number whose decimal point could be parsed as a thousands separator."""


@dataclass(frozen=True)
class Notation:
    """The text format of a table.

    Attributes:
        separator: The field separator.
        decimal: The decimal mark.
        units: The unit, such as "g" or "%", of each column whose cells include one.
    """

    separator: str = ","
    decimal: str = "."
    units: Mapping[str, str] = frozendict()

    def format_number(self, value: float, column: str) -> str:
        """Format a number so that `read_table` parses it unambiguously.

        Args:
            value: The number. A percentage is given as a fraction.
            column: The column whose unit is appended.

        Returns:
            The text of the cell.
        """
        unit = self.units.get(column, "")
        text = f"{100 * value:.15g}" if unit == "%" else repr(value + 0.0).removesuffix(".0")
        is_default = (self.separator, self.decimal, unit) == (",", ".", "")
        if not is_default and _AMBIGUOUS_NUMBER.fullmatch(text):
            text += "0"
        return text.replace(".", self.decimal) + (unit if unit in ("", "%") else f" {unit}")


def normalize_unit(unit: str) -> str:
    """Return `unit` in NFKC form, without spaces or a leading degree sign."""
    return unicodedata.normalize("NFKC", unit).replace(" ", "").removeprefix("°")


def get_candidate_units(heading: str, cell_unit: str) -> list[str]:
    """List the units that a column may have.

    Args:
        heading: The column's heading.
        cell_unit: The unit in its cells, or "".

    Returns:
        `cell_unit` if there is one, else each token of `heading` that may be a unit; normalized.
    """
    return [*map(normalize_unit, [cell_unit] if cell_unit else _HEADING_UNIT.findall(heading))]
