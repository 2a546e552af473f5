"""The levels of a categorical parameter: their text, their order, and matching cells to them.

A level is a float only if formatting it reproduces its text. Any other level is a string, so that
"1.1" and "1.10" are distinct and "007" retains its zeros.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from functools import cache

from surrevo.formatting import format_number
from surrevo.text import format_cell

type Level = str | float

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,3})?"
_QUANTITY = re.compile(rf"(?P<number>{_NUMBER})(?: ?(?P<percent>%)| ?°\w?| [^\W\d]\S*)?")
_CANONICAL_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.0|\.\d*[1-9])?")
_THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def format_level(level: object) -> str:
    return format_number(level) if isinstance(level, float) else format_cell(str(level))


def is_plain_number(text: str) -> bool:
    """Return whether `text` survives conversion to a float, as "7" does and "007" does not."""
    number = _parse_float(text)
    return math.isfinite(number) and format_level(number + 0.0) == text


def parse_level_value(text: str) -> Decimal | None:
    """Return the exact number that a level such as "007", "2,4" or "40 °C" denotes, or None."""
    match = _QUANTITY.fullmatch(text)
    if not match or _THOUSANDS_COMMA.fullmatch(match["number"]):
        return None
    value = Decimal(match["number"].replace(",", "."))
    return value.scaleb(-2) if match["percent"] else value


def sort_levels(levels: Collection[Level]) -> tuple[Level, ...]:
    """Return floats by value, then strings by text. Other spellings of numbers sort by value.

    So writing the levels 2 and 10 as "2.0" and "10.0" changes neither their indices nor a recipe.
    """
    ordered = sorted(levels, key=lambda level: (isinstance(level, str), level))
    texts = [level for level in levels if isinstance(level, str)]
    units = {re.sub(_NUMBER, "", text, count=1).strip() for text in texts}
    values = {level: parse_level_value(format_level(level)) for level in levels}
    if len(units) == 1 and None not in values.values() and not all(map(is_plain_number, texts)):
        ordered.sort(key=lambda level: values[level] or 0)
    return tuple(ordered)


def find_levels(levels: Sequence[Level], cells: Iterable[object]) -> list[int | None]:
    """Return the index in `levels` of each of `cells`, or None where it matches no level.

    Tried in turn: the exact text; the text regardless of case; the value, if exactly one level has
    it. A value is compared only if the level is a float or the cell is a number in canonical form,
    so 7 and "7" match "007", and "07" does not.
    """
    texts = [*map(format_level, levels)]
    exact = {text: index for index, text in enumerate(texts)}
    caseless = {text.casefold(): index for text, index in exact.items()}

    @cache
    def group_by_value() -> dict[Decimal | None, list[int]]:
        indices: dict[Decimal | None, list[int]] = {}
        for index, text in enumerate(texts):
            indices.setdefault(parse_level_value(text), []).append(index)
        return indices

    def find_level(cell: object) -> int | None:
        text = format_level(cell)
        if (index := exact.get(text, caseless.get(text.casefold()))) is not None:
            return index
        if not math.isfinite(number := _parse_float(text)):
            return None
        if not isinstance(cell, str) or _CANONICAL_NUMBER.fullmatch(text):
            match group_by_value().get(Decimal(text)):
                case [index]:
                    return index
        match group_by_value().get(Decimal(format_level(number))):
            case [index] if isinstance(levels[index], float):
                return index
        return None

    return [*map(find_level, cells)]


def find_distinct_levels(levels: Sequence[Level], cells: Sequence[object]) -> list[int | None]:
    """As `find_levels`, for `cells` that list levels: no two of them match one level by value."""
    indices = find_levels(levels, cells)
    keys = [format_level(cell).casefold() for cell in cells]
    keys_by_index: dict[int | None, set[str]] = {}
    for index, key in zip(indices, keys, strict=True):
        keys_by_index.setdefault(index, set()).add(key)
    return [
        index
        if index is None
        or len(keys_by_index[index]) == 1
        or key == format_level(levels[index]).casefold()
        else None
        for index, key in zip(indices, keys, strict=True)
    ]


def extend_levels(levels: Sequence[Level], cells: Sequence[object]) -> tuple[Level, ...]:
    """Return `levels`, followed by those of `cells` that match none of them, ordered by text.

    Float levels become strings if a new level such as "1.10" would not survive as a float. That is
    unless `cells` spell a known level that way too, as "1.0" for 1, and their values are distinct.
    """
    pairs = [*zip(map(format_level, cells), find_distinct_levels(levels, cells), strict=True)]
    added: dict[str, str] = {}
    for text in sorted(text for text, index in pairs if index is None and text):
        added.setdefault(text.casefold(), text)
    if not isinstance(levels[0], float):
        return (*levels, *added.values())
    numbers = {text: number for text, _ in pairs if math.isfinite(number := _parse_float(text))}
    is_respelled = any(
        index is not None and text != format_level(levels[index]) for text, index in pairs
    )
    are_distinct = len({*map(format_level, numbers.values())}) == len(numbers)
    are_plain = all(is_plain_number(text) for text in added.values() if text in numbers)
    if are_plain or (is_respelled and are_distinct):
        return (*levels, *(numbers.get(text, text) for text in added.values()))
    return (*map(format_level, levels), *added.values())


def _parse_float(text: str) -> float:
    """Return the value of a literal with a decimal point, or NaN for any other `text`."""
    return float(text) if "," not in text and re.fullmatch(_NUMBER, text) else math.nan
