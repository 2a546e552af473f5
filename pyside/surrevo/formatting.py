"""Formatting numbers and lists for messages."""

import math
from collections.abc import Sequence


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[object], max_items: int = 8, separator: str = ", ") -> str:
    """Join the first `max_items` items, and append the number of those omitted."""
    omitted = f" and {len(items) - max_items:,} more" if len(items) > max_items else ""
    return separator.join(map(str, items[:max_items])) + omitted


def format_quoted(items: Sequence[object], max_items: int = 8) -> str:
    """As `format_list`, with the `repr` of each item."""
    return format_list([repr(item) for item in items], max_items)


def format_rows(numbers: Sequence[object], max_items: int = 8, noun: str = "row") -> str:
    """Return text such as "row 4" or "rows 4, 7"."""
    return f"{noun}{'' if len(numbers) == 1 else 's'} {format_list(numbers, max_items)}"


def format_number(number: float) -> str:
    """Return `number` to 15 significant digits, without trailing zeros."""
    return f"{number:.15g}"


def format_to_precision(number: float, precision: float) -> str:
    """Return `number` with the decimals that show `precision` to two significant digits."""
    if not 1e-6 <= precision < 1e9:
        digit_count = math.log10(max(abs(number), precision) / precision)
        return f"{number:.{2 + math.ceil(digit_count)}g}"
    decimals = max(0, 1 - math.floor(math.log10(precision)))
    return f"{round(number, decimals) + 0.0:.{decimals}f}"
