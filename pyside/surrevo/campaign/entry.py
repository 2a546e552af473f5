"""Checking a value against its column when it is entered, whichever way it comes."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import pandas as pd

from surrevo.advisor.loading.outcomes import DEFAULT_TOKEN_MEANINGS
from surrevo.advisor.table.cells import Percent, is_date, is_missing
from surrevo.advisor.table.notation import normalize_unit
from surrevo.advisor.table.numbers import NumberLiteral, parse_censored_number, parse_number
from surrevo.advisor.table.units import is_heading_unit
from surrevo.campaign.cells import (
    RESERVED_COLUMNS,
    ROUND,
    STATUS,
    Cell,
    create_censored_cell,
    create_number_cell,
    quote_text,
)
from surrevo.campaign.column_rules import ColumnKind, ColumnRule
from surrevo.config.outcome_words import make_word_key
from surrevo.config.schema import LARGEST_FRACTION
from surrevo.domain.levels import find_levels, is_plain_number
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.errors import InputError, check_choice, error_context
from surrevo.formatting import format_list, format_number
from surrevo.text import format_cell

STATUSES = ("planned", "done", "failed", "dropped")
MAX_CELL_LENGTH = 32_000
"""Excel truncates a cell at 32,767 characters."""
LIMIT_TOLERANCE = 0.1
"""The fraction of an outcome's declared range by which measurement noise may exceed it."""

_STATUS_BY_MEANING = {"pending": "planned", "failed": "failed"}
_UNWRITABLE = re.compile("[\x00\ud800-\udfff]")
# The table reader accepts these, but in a single entry they are more often typing errors:
# "412 388", "(1)", "5-" and "1d3". A no-break space is a spreadsheet's thousands separator.
_DOUBTFUL_NUMBER = re.compile(r"\d \d|^\(|\d-$|\d[dD][-+]?\d")
_NUMBER_START = re.compile(r"(?i)[-+<>≤≥~≈=(.,\s]*(\d|∞|inf(inity)?$)")
_MISTYPED_NUMBER = re.compile(r"(?=.*\d)[-+]?[\d.,lIOo ]+")
# A unit is short, or has a symbol. "phases" is a word.
_UNIT = re.compile(r"[^\W\d]{1,4}|\S*[^\w\s]\S*")
_BRACKETED = re.compile(r"[(\[]([^)\]]+)")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?")
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0+)?")


class EntryParser:
    """Converts entered values to cells. The first number of a column determines its unit.

    Args:
        decimal: The decimal mark of an ambiguous text such as "1.250".
        is_from_sheet: Whether a spreadsheet program may have rewritten the texts.
    """

    def __init__(
        self, rules: Mapping[str, ColumnRule], decimal: str, *, is_from_sheet: bool = False
    ) -> None:
        self._rules, self._decimal, self._is_from_sheet = dict(rules), decimal, is_from_sheet

    def parse(self, column: str, value: Any) -> Cell | None:
        """Return the cell for a number or a text, or None for a blank.

        Raises:
            InputError: If `column` does not accept `value`.
        """
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return None
        is_number = isinstance(value, Real)
        text = format_cell(float(value)) if isinstance(value, float) else str(value).strip()
        with error_context(column=column, value=value):
            _check_text(text)
            if not text or column in RESERVED_COLUMNS:
                return _parse_reserved(column, text)
            rule = self._rules.get(column) or ColumnRule(column, ColumnKind.FREE)
            if rule.kind is ColumnKind.LEVEL:
                return _parse_level(rule, text, is_lossy=is_number or self._is_from_sheet)
            cell = self._parse_real(rule, value) if is_number else self._parse_text(rule, text)
            if isinstance(cell.value, float):
                _check_number(rule, cell.value, cell.text)
                _check_limits(rule, cell.value, cell)
        if cell.mark and rule.unit is None:
            self._rules[column] = replace(rule, unit=cell.unit)
        return cell

    def _parse_real(self, rule: ColumnRule, value: Real) -> Cell:
        number = float(value)
        unit = rule.unit or ""
        if isinstance(value, Percent) and unit != "%":
            return self._parse_text(rule, create_number_cell(number, "%", self._decimal).text)
        if (
            unit == "%"
            and not isinstance(value, Percent)
            and math.inf > abs(number) > LARGEST_FRACTION
        ):
            raise InputError(f"it holds percentages; write '{number:g}%' or {number / 100:g}")
        return create_number_cell(number, unit, self._decimal)

    def _parse_text(self, rule: ColumnRule, text: str) -> Cell:
        normalized = format_cell(text)
        literal = parse_number(normalized) or parse_censored_number(normalized)
        if literal and _DOUBTFUL_NUMBER.search(text):
            literal = None
        if rule.kind is ColumnKind.FREE:
            with suppress(InputError):
                if literal and (rule.unit or _PLAIN_NUMBER.fullmatch(text)):
                    return self._parse_literal(rule, text, literal)
            return Cell(text)
        if literal and rule.accepts_codes and rule.unit is None and literal.unit.isalpha():
            literal = literal if _UNIT.fullmatch(literal.unit) else None
        if literal and (rule.kind is ColumnKind.MEASUREMENT or not literal.censoring):
            return self._parse_literal(rule, text, literal)
        if is_missing(normalized) or make_word_key(text) in map(make_word_key, rule.texts):
            return Cell(text)
        if rule.kind is ColumnKind.NUMBER:
            raise InputError(f"{quote_text(text)} is not a number")
        if rule.accepts_codes and (is_date(normalized) or not _MISTYPED_NUMBER.fullmatch(text)):
            return Cell(text)
        digit_count, letter_count = sum(map(str.isdigit, text)), sum(map(str.isalpha, text))
        if _NUMBER_START.match(normalized) or digit_count >= letter_count:
            raise InputError(
                f"{quote_text(text)} is neither one finite number nor a word such as 'failed'"
            )
        return Cell(text)

    def _parse_literal(self, rule: ColumnRule, text: str, literal: NumberLiteral) -> Cell:
        mark = self._select_mark(text, literal)
        number = literal.point_value if mark == "." else literal.comma_value
        unit, is_in_heading = (
            rule.unit or "",
            bool(literal.unit) and is_heading_unit(rule.name, literal.unit),
        )
        if rule.unit is None and _can_define_unit(rule.name, literal.unit):
            unit = literal.unit
        elif unit == "%" and not literal.unit:
            if self._is_from_sheet and 0 < abs(number) <= LARGEST_FRACTION:
                raise InputError(f"it holds percentages; write {text}% or {100 * number:g}%")
            number = float(format_number(number / 100))
        elif not unit and is_in_heading:
            number = float(format_number(100 * number)) if literal.unit == "%" else number
        elif literal.unit and normalize_unit(literal.unit) != normalize_unit(unit):
            expected = f"are in {unit}" if unit else "have no unit, or that of the heading"
            raise InputError(f"{quote_text(text)} is in {literal.unit}, but its numbers {expected}")
        if literal.censoring:
            return create_censored_cell(text, number, literal.censoring, mark, unit)
        return Cell(text, number, mark, unit)

    def _select_mark(self, text: str, literal: NumberLiteral) -> str:
        if math.isnan(literal.point_value) or math.isnan(literal.comma_value):
            return "," if math.isnan(literal.point_value) else "."
        if literal.point_value != literal.comma_value:
            other_mark = "." if self._decimal == "," else ","
            if re.search(rf"\d[{other_mark}]\d{{3}}", text):
                raise InputError(
                    f"{text} could be thousands; write {text.replace(other_mark, '')} "
                    f"or {text.replace(other_mark, self._decimal)}"
                )
        return self._decimal


def parse_plain_text(text: str, decimal: str) -> Cell:
    """Return the cell for a text of any kind, with a value if it is a plain decimal number."""
    if _PLAIN_NUMBER.fullmatch(text) and ("," if decimal == "." else ".") not in text:
        return Cell(text, float(text.replace(",", ".")), decimal)
    return Cell(text)


def parse_whole_number(text: str) -> int | None:
    """Return the run or round number in `text`, which a program may have written as "3.0"."""
    return int(match[1]) if (match := _WHOLE_NUMBER.fullmatch(text)) else None


def parse_status(text: str) -> str:
    """Return "failed", "dropped", or "" for a status that follows from the results."""
    key = make_word_key(text)
    status = _STATUS_BY_MEANING.get(DEFAULT_TOKEN_MEANINGS.get(key, ""), key or "planned")
    check_choice("a status", status, STATUSES)
    return status if status in ("failed", "dropped") else ""


def list_numeric_readings(text: str) -> list[float]:
    """Return the values of `text` under either decimal mark, if it is an uncensored number."""
    literal = parse_number(format_cell(text))
    return [value for value in literal[:2] if not math.isnan(value)] if literal else []


def _check_text(text: str) -> None:
    if len(text) > MAX_CELL_LENGTH:
        raise InputError(f"a cell can have {MAX_CELL_LENGTH:,} characters; got {len(text):,}")
    if match := _UNWRITABLE.search(text):
        raise InputError(f"a cell cannot hold the character {match[0]!r}")


def _parse_reserved(column: str, text: str) -> Cell | None:
    if column == STATUS:
        text = parse_status(text)
    elif column == ROUND and text:
        if (number := parse_whole_number(text)) is None:
            raise InputError(f"a round is a whole number; got {quote_text(text)}")
        text = str(number)
    return Cell(text) if text else None


def _parse_level(rule: ColumnRule, text: str, *, is_lossy: bool) -> Cell:
    """`is_lossy` means that `text` may be a number's rewriting of a level, as "7" is of "007"."""
    if text in rule.texts or not (rule.is_closed or (is_lossy and is_plain_number(text))):
        return Cell(text)
    [index] = find_levels(rule.texts, [text])
    if index is not None:
        return Cell(text, rule.texts[index])
    if rule.is_closed:
        raise InputError(
            f"{quote_text(text)} is not among the levels {format_list(rule.texts, 20)}"
        )
    return Cell(text)


def _check_number(rule: ColumnRule, number: float, text: str) -> None:
    if not abs(number) < MAX_MAGNITUDE:
        raise InputError(
            f"a number must be finite, and below {MAX_MAGNITUDE:g}; got {text}. "
            "For a run that gave no result, set the status 'failed'"
        )
    if rule.is_integer and not number.is_integer():
        raise InputError(f"it takes whole numbers; got {text}")


def _check_limits(rule: ColumnRule, number: float, cell: Cell) -> None:
    """A number without "%" beside one with it may be a fraction or a percentage."""
    low, high = rule.limits
    if cell.unit == "%":
        are_fractions = not rule.has_percent_limits and max(-low, high) <= LARGEST_FRACTION
        readings = [number if are_fractions else 100 * number]
    else:
        readings = [number, 100 * number] if rule.has_percent_limits else [number]
    tolerance = LIMIT_TOLERANCE * (high - low)
    if not any(low - tolerance <= each <= high + tolerance for each in readings):
        raise InputError(f"{cell.text} is far outside its bounds, {low:g} to {high:g}")


def _can_define_unit(heading: str, unit: str) -> bool:
    """Return whether the first number of a column may give it `unit`."""
    if unit in ("", "%"):
        return True
    has_own_unit = any(map(_UNIT.fullmatch, _BRACKETED.findall(heading)))
    return bool(_UNIT.fullmatch(unit)) and not has_own_unit and not is_heading_unit(heading, unit)
