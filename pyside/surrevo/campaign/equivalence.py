"""Telling a user's edit from a spreadsheet program's rewriting of a cell that nobody touched."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from surrevo.advisor.table.cells import is_date
from surrevo.advisor.table.notation import normalize_unit
from surrevo.advisor.table.numbers import parse_censored_number, parse_number
from surrevo.campaign.cells import ROUND, STATUS, Cell
from surrevo.campaign.entry import list_numeric_readings, parse_status, parse_whole_number
from surrevo.errors import InputError
from surrevo.text import format_cell, normalize_text

MIN_DISPLAYED_DIGITS = 9
"""Excel's general format rounds a long number to at least this many digits, with leading zeros."""

_SCIENTIFIC = re.compile(r"-?\d[.,]\d\d+E[-+]\d+")
_THREE_DECIMALS = re.compile(r"-?\d{1,3}[.,]\d{3}")
_DATE_LIKE = re.compile(r"\d{1,4}([-/.:]\d{1,4})+")
_TIME = re.compile(r"(?i)(\d\d?):(\d\d)(?::\d\d(?:\.\d+)?)?(?: ?([ap])m)?")
_SERIAL_DATE = re.compile(r"\d{5}")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_MONTHS = ("jan", "feb", "m.r", "apr", "ma[yi]", "jun", "jul", "aug", "sep", "o.t", "nov", "de")
_BOOLEANS = ({"true", "wahr", "vrai", "verdadero"}, {"false", "falsch", "faux", "falso"})


@dataclass(frozen=True, eq=False)
class CellComparer:
    """Compares the cells of one sheet with stored ones.

    Attributes:
        decimal: The sheet's decimal mark.
        levels: Those of each category, where "1.10" is not "1.1".
        get_texts: Returns all texts that the sheet has in a column.
    """

    decimal: str
    is_encoding_assumed: bool
    levels: Mapping[str, Collection[str]]
    get_texts: Callable[[str], Collection[str | float]]

    def is_same(self, column: str, source: str | float, cell: Cell | None) -> bool:
        """Return whether the sheet's `source` can be `cell`, unedited."""
        if column == STATUS:
            with suppress(InputError):
                return parse_status(str(source)) == (cell.text if cell else "")
        if cell is None or source == "":
            return cell is None and source == ""
        is_label = column in self.levels
        stored = cell.label if is_label else cell.format(self.decimal)
        if source in (stored, cell.text):
            return True
        text = format_cell(source)
        if text == format_cell(stored) or is_misreading(text, stored, self.is_encoding_assumed):
            return True
        if column == ROUND:
            return parse_whole_number(text) == parse_whole_number(stored)
        if cell.mark and not is_label:
            return self._is_same_number(source, text, cell) or _is_thousandfold(text, cell)
        # A program rewrites every occurrence of a text, so one that survives proves an edit.
        return stored not in self.get_texts(column) and _is_reformatted(text, stored)

    def is_doubtful(self, column: str, source: str | float, cell: Cell) -> bool:
        """Return whether `source`, for which `is_same` holds, is another valid value too."""
        text = source if isinstance(source, str) else format_cell(source)
        if column in self.levels:
            return text != cell.label and text in self.levels[column]
        return _is_thousandfold(text, cell)

    def _is_same_number(self, source: str | float, text: str, cell: Cell) -> bool:
        if not isinstance(cell.value, float):
            literal, stored = parse_censored_number(text), parse_censored_number(str(cell.value))
            return bool(
                literal
                and stored
                and literal.censoring == stored.censoring
                and literal[self.decimal == ","] == stored.point_value
            )
        if isinstance(source, float):
            return math.isclose(source, cell.value, rel_tol=1e-14)
        if not (literal := parse_number(text)):
            return False
        if literal.unit and normalize_unit(literal.unit) not in normalize_unit(cell.format(".")):
            return False
        preferred, other = literal[:2] if self.decimal == "." else literal[1::-1]
        number = other if math.isnan(preferred) else preferred
        # A new uncertainty, as in "50 ± 2", is an edit.
        return _is_rounding(text, number, cell.value) and "±" not in text


def is_misreading(text: str, stored: str, is_encoding_assumed: bool) -> bool:
    """Return whether `text` is `stored` after a pass through the wrong encoding."""

    def is_garbled(character: str, original: str) -> bool:
        if character == original or original.isascii():
            return character == original
        if character in "?\ufffd" or not is_encoding_assumed:
            return character in "?\ufffd"
        # A code page that lacks "ł" may write "l".
        is_base_letter = f" LETTER {character.upper()} WITH " in unicodedata.name(original, "")
        return is_base_letter or not character.isascii()

    if stored.isascii():
        return False
    stored = format_cell(stored)
    with suppress(UnicodeError):
        if text.encode("cp1252").decode() == stored:
            return True
    if len(text) == len(stored):
        return all(map(is_garbled, text, stored, strict=True))
    return is_encoding_assumed and _NON_ASCII.split(text) == _NON_ASCII.split(stored)


def _is_thousandfold(text: str, cell: Cell) -> bool:
    """Return whether a program with the other decimal mark has read "0.045" as `text`, "45"."""
    if not (isinstance(cell.value, float) and cell.value and text.lstrip("-").isdecimal()):
        return False
    return bool(_THREE_DECIMALS.fullmatch(cell.text)) and int(text) == round(1000 * cell.value)


def _is_rounding(text: str, number: float, stored: float) -> bool:
    """Return whether `number`, written as `text`, is `stored` as a spreadsheet displays it."""
    if math.isclose(number, stored, rel_tol=1e-14):
        return True
    digits = re.sub(r"\D", "", text.partition("E")[0])
    if not (_SCIENTIFIC.fullmatch(text) or len(digits) >= MIN_DISPLAYED_DIGITS):
        return False
    rounded = float(f"{stored:.{max(len(digits.lstrip('0')), 1)}g}")
    return math.isclose(rounded, number, rel_tol=1e-14)


def _is_reformatted(text: str, stored: str) -> bool:
    """Return whether `text` is `stored` parsed as a number, a date or a Boolean and rewritten."""
    if text.isdecimal() and stored.isdecimal():  # Excel keeps 15 digits, and pads with zeros.
        return int(text) in (int(stored), int(stored[:15].ljust(len(stored), "0")))
    literals, readings = (parse_number(text), parse_number(stored)), list_numeric_readings(stored)
    if len({literal.unit for literal in literals if literal}) == 1 and any(
        _is_rounding(text, a, b) for a in list_numeric_readings(text) for b in readings
    ):
        return True
    if is_date(stored) or _DATE_LIKE.fullmatch(stored):
        if _SERIAL_DATE.fullmatch(text):  # Days since Excel's epoch, if a cell lost its format.
            text = (date(1899, 12, 30) + timedelta(int(text))).isoformat()
        elif re.sub(r"\d", "0", text) == re.sub(r"\d", "0", stored):
            return False
        # The program adds the current year to "1/2".
        is_subset = _count_date_parts(stored) <= _count_date_parts(text)
        return is_subset and bool(is_date(text) or _TIME.fullmatch(text))
    pair = {normalize_text(text), normalize_text(stored)}
    return any(pair <= spellings for spellings in _BOOLEANS)


def _count_date_parts(text: str) -> Counter[int]:
    """Return the nonzero ones among the day, month, two-digit year, hour and minute of `text`."""

    def format_time(match: re.Match[str]) -> str:
        hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else match[1]
        return f"{hour} {match[2]}"

    text = _TIME.sub(format_time, text.casefold())
    months = [number for number, name in enumerate(_MONTHS, 1) if re.search(name, text)]
    return Counter(filter(None, [*months, *(int(part) % 100 for part in re.findall(r"\d+", text))]))
