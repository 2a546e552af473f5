"""Normalising the text of names and cells, and escaping it for spreadsheets."""

import re
import unicodedata

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\ufeff]")
# Leading apostrophes match too, so that the text "'=1" and the escaped "=1" stay distinct.
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?![\d.,]*([eE][+-]?\d+)?%?$))")


def normalize_text(text: str) -> str:
    """Return `text` case-folded, NFKC-normalised and with whitespace collapsed, for matching."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def format_cell(cell: str | float) -> str:
    """Return a cell's text without invisible characters, extra whitespace or a formula escape."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    visible = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    return unescape_formula(" ".join(visible.split()))


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Invert `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
