"""Decide which declared categories must be read as text, because parsing would alter a level."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from surrevo.advisor.table.cells import Cells, is_missing
from surrevo.advisor.table.notation import Notation
from surrevo.domain.levels import is_plain_number
from surrevo.errors import InputError
from surrevo.names import find_column
from surrevo.text import format_cell

type ColumnSelector = Callable[[Sequence[str]], Iterable[str]]
"""A function from a table's column names to a subset of them."""
type Categories = Iterable[str | int] | str | int | ColumnSelector

_MAX_PLAIN_MAGNITUDE = 1e15
"""A float level is formatted with 15 significant digits."""


def resolve_categories(names: Sequence[str], categories: Categories) -> list[str]:
    """Return those of `names` that `categories` refers to. Other references are ignored."""
    if callable(categories):
        return list(categories(names))
    if isinstance(categories, str) or not isinstance(categories, Iterable):
        categories = [categories]
    resolved = []
    for reference in categories:
        with suppress(InputError):
            resolved.append(find_column(names, reference))
    return resolved


def has_only_plain_numbers(cells: Cells, notation: Notation) -> bool:
    """Return whether each cell is missing, or is displayed and written unchanged once parsed.

    Args:
        cells: One column's source cells.
        notation: The format in which the table's numbers are written.
    """

    def is_plain(cell: str | float) -> bool:
        if not isinstance(cell, str):
            return abs(cell) < _MAX_PLAIN_MAGNITUDE
        text = format_cell(cell)
        if not is_plain_number(text):
            return is_missing(text)
        return notation.format_number(float(text), column="") == text

    return all(map(is_plain, set(cells)))
