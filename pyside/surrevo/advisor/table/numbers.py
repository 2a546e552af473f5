"""Parse numeric literals with decimal marks, thousands separators, signs and units."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|CHF)"
# Any other unit requires a preceding space, so that "316L" and "4a" are not parsed as numbers.
_ATTACHED_UNIT = r"%|° ?[CF]?|[kmμn]?(?:m|g|s|Hz)|[mμ][lLMAV]|[kMG]?Pa|m?bar|psi|rpm|ppm|min|h"
_NUMBER_LITERAL = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<currency_prefix>{_CURRENCY}) ?(?P<inner_sign>-?))?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]{0,400}[0-9.])?)(?P<exponent>[eEdD][-+]?[0-9]{1,3})?"
    r"(?P<trailing_sign>-?)(?: ?(?:±|\+/-) ?[0-9.,]+)?"
    rf"(?: ?(?P<currency_suffix>{_CURRENCY})| ?(?P<unit>{_ATTACHED_UNIT})"
    r"| (?P<other_unit>[^\W\d][^\s,;]{0,11}|°\S+))?"
)
_CENSORED_LITERAL = re.compile(r"(?:(?P<less_than>[<≤≦⩽＜])|[>≥≧⩾＞])=? ?(?P<number>.+)")
_SYMBOL_TRANSLATION = str.maketrans("−–‐’º", "---'°")


def _compile_digits_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """Match digits that are ungrouped, or grouped in the Western or the Indian style."""
    grouped = (
        rf"[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+"
        rf"|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    )
    return re.compile(rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+")


# These three are keyed by the decimal mark.
_DIGITS = {".": _compile_digits_pattern(".", ","), ",": _compile_digits_pattern(",", ".")}
_MANTISSA = {mark: re.compile(rf"\d+[{mark}]?\d*|[{mark}]\d+") for mark in ".,"}
_TO_FLOAT_SYNTAX = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_NON_FLOAT_CHARACTER = re.compile(r"[^-+0-9.,eE\n]|[eE][-+]?\d{4}")
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class NumberLiteral(NamedTuple):
    """A number parsed under both decimal marks.

    Attributes:
        point_value: The value if the decimal mark is ".", or NaN if that is invalid.
        comma_value: The value if the decimal mark is ",", or NaN if that is invalid.
        unit: The unit, or "".
        censoring: -1 if left-censored ("<0.1"), 1 if right-censored (">68"), else 0.
    """

    point_value: float
    comma_value: float
    unit: str = ""
    censoring: int = 0


def parse_number(text: str) -> NumberLiteral | None:
    """Parse a number with an optional sign, currency, uncertainty and unit.

    Args:
        text: The stripped text of a cell.

    Returns:
        The literal, with a percentage as a fraction, or None if `text` is not a number.
    """
    if not text.isascii():
        # NFKC normalization would turn 10² into 102.
        if re.search(r"\d[²³¹⁰-⁻¼-¾]", text):
            return None
        text = unicodedata.normalize("NFKC", text.translate(_SYMBOL_TRANSLATION))
    is_parenthesized = text.startswith("(") and text.endswith(")")
    match = _NUMBER_LITERAL.fullmatch(text[1:-1] if is_parenthesized else text)
    if not match:
        return None
    sign, _, inner_sign, digits, exponent, trailing_sign, _, unit, other_unit = match.groups("")
    sign += inner_sign + trailing_sign
    if is_parenthesized:  # Accounting notation for a negative number.
        sign += "-"
    if len(sign) > 1:
        return None
    power = int(exponent[1:] or 0)
    if unit == "%":
        power -= 2  # Unlike division by 100, this gives 12.3% exactly the float 0.123.
    point_value, comma_value = (
        float(f"{sign}{digits.translate(_TO_FLOAT_SYNTAX[mark])}e{power}")
        if (_MANTISSA if exponent else _DIGITS)[mark].fullmatch(digits)
        else math.nan
        for mark in ".,"
    )
    if math.isnan(point_value) and math.isnan(comma_value):
        return None
    return NumberLiteral(point_value, comma_value, unit or other_unit)


def parse_censored_number(text: str) -> NumberLiteral | None:
    """Parse `text` as a censored value such as "<0.1". Return None if it is not one."""
    match = _CENSORED_LITERAL.fullmatch(text)
    if match and (literal := parse_number(match["number"])):
        return literal._replace(censoring=-1 if match["less_than"] else 1)
    return None


def parse_plain_numbers(texts: list[str]) -> NDArray[np.float64] | None:
    """Parse many numbers at once: the fast path of `parse_number`.

    Args:
        texts: Cell texts.

    Returns:
        The values under a decimal point and under a decimal comma, shape `(2, len(texts))`. None
        unless all `texts` are float literals with the same decimal mark.
    """
    joined = "\n".join(texts)
    if _NON_FLOAT_CHARACTER.search(joined) or ("." in joined and "," in joined):
        return None
    try:
        values = np.array(list(map(float, joined.replace(",", ".").split("\n"))))
    except ValueError:
        return None
    if len(values) != len(texts):
        return None
    mark = "," if "," in joined else "."
    has_mark = np.array([mark in text for text in texts])
    # The values if `mark` is a thousands separator.
    grouped_values = np.where(has_mark, math.nan, values)
    candidates = np.where(has_mark & (np.abs(values) < 1000), values, math.nan)
    for i in np.flatnonzero(np.round(candidates, 3) == candidates).tolist():
        if texts[i][-4:-3] == mark and _AMBIGUOUS_NUMBER.fullmatch(texts[i]):
            grouped_values[i] = float(texts[i].replace(mark, ""))
    return np.array([values, grouped_values] if mark == "." else [grouped_values, values])
