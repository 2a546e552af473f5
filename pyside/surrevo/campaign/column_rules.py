"""What each column accepts, from the setup and from the cells that it has."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from surrevo.advisor.table.cells import is_missing
from surrevo.advisor.table.numbers import parse_number
from surrevo.campaign.cells import Cell
from surrevo.campaign.snapshot import Snapshot
from surrevo.config.schema import to_list
from surrevo.domain.levels import format_level
from surrevo.errors import InputError
from surrevo.names import find_column


class ColumnKind(Enum):
    NUMBER = auto()
    """A numeric parameter."""
    MEASUREMENT = auto()
    """A number, a censored number, or a word such as "gelled"."""
    LEVEL = auto()
    """A category. Its cells are never numbers, even if they look like them."""
    FREE = auto()
    """Anything. A cell that is a number gets that value."""


@dataclass(frozen=True)
class ColumnRule:
    """The values that one column accepts.

    Attributes:
        unit: That of its cells, or "". None while it has no numbers.
        texts: The declared levels or words, and the non-numeric texts that it has already.
        is_closed: Whether a category accepts only `texts`.
        accepts_codes: Whether a measurement may also be a text with digits, such as a lot.
        limits: The declared possible values of an outcome, as written: 40 for "40%".
    """

    name: str
    kind: ColumnKind
    unit: str | None = None
    texts: tuple[str, ...] = ()
    is_closed: bool = False
    is_declared_category: bool = False
    is_integer: bool = False
    accepts_codes: bool = False
    limits: tuple[float, float] = (-math.inf, math.inf)
    has_percent_limits: bool = False


def build_column_rules(
    snapshot: Snapshot,
    options: Mapping[str, Any],
    modelled_outcomes: Collection[str],
    measured_columns: Collection[str],
) -> dict[str, ColumnRule]:
    """Return the rule for each of the user's columns. Malformed options are ignored."""
    columns = snapshot.user_columns

    def get_declared(keyword: str) -> dict[str, Any]:
        value = options.get(keyword)
        items = value.items() if isinstance(value, Mapping) else ((n, n) for n in to_list(value))
        return {resolve_column(columns, name): item for name, item in items}

    bounds, levels, fixed = map(get_declared, ("bounds", "levels", "fixed"))
    integers, inputs, derived = map(get_declared, ("integers", "inputs", "derived"))
    categories = {**get_declared("categories"), **get_declared("properties")}
    ignored = get_declared("ignore")
    rules = {}
    for name in columns:
        cells = [cell for row in snapshot.runs.values() if (cell := row.get(name))]
        words = [cell.label for cell in cells if not cell.mark]
        number_count = len(cells) - len(words)
        is_text = bool(words) and number_count < sum(not is_missing(word) for word in words)
        declared = [*map(format_level, to_list(levels.get(name)))]
        is_parameter = name in inputs or name in derived or not (inputs or name in ignored)
        if name in modelled_outcomes:
            kind = ColumnKind.MEASUREMENT
        elif name in categories or not all(map(parse_number, declared)):
            kind = ColumnKind.LEVEL
        elif is_text and not (name in bounds or declared):
            kind = ColumnKind.FREE if name in measured_columns else ColumnKind.LEVEL
        elif name in measured_columns:
            kind = ColumnKind.MEASUREMENT
        elif name in bounds or declared or (number_count and is_parameter):
            kind = ColumnKind.NUMBER
        else:
            kind = ColumnKind.FREE
        if kind is ColumnKind.LEVEL:
            fixed_level = [format_level(fixed[name])] if name in fixed else []
            texts = [*declared, *fixed_level, *(cell.label for cell in cells)]
        else:
            texts = [*_list_declared_words(options.get("words")), *words]
        unit = _find_unit(cells) if number_count else None
        rules[name] = ColumnRule(
            name,
            kind,
            unit,
            tuple(dict.fromkeys(texts)),
            is_closed=bool(declared),
            is_declared_category=kind is ColumnKind.LEVEL
            and (name in categories or bool(declared)),
            is_integer=name in integers,
            accepts_codes=name not in modelled_outcomes and name not in bounds,
            limits=_parse_limits(bounds.get(name) if name in modelled_outcomes else None),
            has_percent_limits="%" in str(bounds.get(name)),
        )
    return rules


def resolve_column(columns: list[str], reference: Any) -> str:
    """Return the column that `reference` identifies, or its own text if there is none."""
    try:
        return find_column(columns, reference)
    except InputError:
        return str(reference)


def _find_unit(cells: list[Cell]) -> str:
    return next((cell.unit for cell in cells if cell.unit), "")


def _list_declared_words(words: object) -> list[str]:
    if not isinstance(words, Mapping):
        return []
    return [
        word
        for text, meaning in words.items()
        for word in (meaning if isinstance(meaning, Mapping) else [text])
    ]


def _parse_limits(bounds: object) -> tuple[float, float]:
    """Return the ends of `bounds`, with infinity where one is open or invalid."""

    def parse_end(end: object, default: float) -> float:
        literal = parse_number(str(end).removesuffix("%").strip())
        return literal.point_value if literal and not math.isnan(literal.point_value) else default

    low, high = ends if len(ends := to_list(bounds)) == 2 else (None, None)
    return parse_end(low, -math.inf), parse_end(high, math.inf)
