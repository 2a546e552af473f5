"""Tokenising formulas, whose column names may contain spaces, units and operator characters."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from surrevo.errors import InputError
from surrevo.names import find_column, make_name_key

MAX_LENGTH = 50_000
"""The maximum number of characters in a formula."""
BOOLEAN_OPERATORS = ("and", "or")

_QUOTED = r"""`(?P<name>(?:[^`]|``)*+)`|"(?P<double>[^"]*)"|'(?P<single>[^']*)'"""
_RESERVED = r"(?i:and|or)\b|(?:nonzero|lookup)(?=\s*\()"
_BRACKETS = r"[(\[](?:[^()\[\]]|[(\[][^()\[\]]*+[)\]])*+[)\]]"
# Two operands are never adjacent, so "Lap shear (MPa)" is one identifier.
_HEADING = rf"[^\W\d]\w*+(?:\s*+(?:{_BRACKETS}|%|(?!{_RESERVED})\w++))*+"
TOKEN = re.compile(
    rf"{_QUOTED}|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?P<percent>\s*%)?"
    rf"|(?P<identifier>{_RESERVED}|{_HEADING})"
)


def get_token_text(token: re.Match[str]) -> str:
    """Return the text of a match of `TOKEN`, without its quotes or backticks."""
    if token["name"]:
        return token["name"].replace("``", "`")
    return token[0][1:-1] if token[0][0] in "`'\"" else token[0]


def quote_headings(text: str, columns: Sequence[str]) -> str:
    """Quote the column names that are not single tokens, such as "Cu/Zn" or "2-MeTHF".

    Args:
        text: A formula or a constraint.
        columns: The table's column names.

    Returns:
        `text` with backticks around each such name.
    """

    def quote_match(match: re.Match[str]) -> str:
        return f"`{match[0].replace('`', '``')}`" if match["heading"] else match[0]

    pattern = _compile_heading_pattern(tuple(columns))
    return pattern.sub(quote_match, text) if pattern else text


def parse_lookup_key(text: str) -> str | None:
    """Return the key column of a formula such as "lookup(ligand)", or None for other formulas."""
    call = re.fullmatch(r"\s*lookup\s*\(\s*(.+?)\s*\)\s*", str(text)[:MAX_LENGTH])
    if call is None:
        return None
    token = TOKEN.fullmatch(call[1])
    return get_token_text(token) if token else call[1]


def list_identifiers(text: str) -> list[str]:
    """Return the identifiers in `text`, except boolean operators and `.property` names."""
    text = str(text)[:MAX_LENGTH]
    identifiers = (
        get_token_text(token)
        for token in TOKEN.finditer(text)
        if (token["identifier"] or token["name"]) and not text.endswith(".", 0, token.start())
    )
    return [each for each in identifiers if each and each.casefold() not in BOOLEAN_OPERATORS]


def split_clauses(text: str) -> list[str]:
    """Return the parts of a constraint between its boolean operators, after `quote_headings`."""
    clauses, start = [], 0
    for token in TOKEN.finditer(text := text[:MAX_LENGTH]):
        if token[0].casefold() in BOOLEAN_OPERATORS:
            clauses.append(text[start : token.start()])
            start = token.end()
    return [*clauses, text[start:]]


def find_named_columns(text: str, columns: Sequence[str]) -> list[str]:
    """Resolve the identifiers in a formula, skipping those that match no column or several.

    Args:
        text: A formula or a constraint.
        columns: The table's column names.

    Returns:
        The distinct full column names, in order of first occurrence.
    """
    names = []
    for identifier in list_identifiers(quote_headings(str(text)[:MAX_LENGTH], columns)):
        with suppress(InputError):
            names.append(find_column(columns, identifier))
    return list(dict.fromkeys(names))


def is_formula(objective: object, columns: Sequence[str]) -> bool:
    """Return whether `objective` is a formula of `columns`, and not the name of one of them."""
    if not isinstance(objective, str) or not re.search("[-+*/−×]", objective):
        return False
    with suppress(InputError):
        return not find_column(columns, objective)
    return bool(find_named_columns(objective, columns))


def drop_formulas_with_missing_inputs(
    formulas: Mapping[str, str], missing: Collection[str], columns: Sequence[str]
) -> dict[str, str]:
    """Drop the formulas that depend, directly or transitively, on a missing column.

    Args:
        formulas: The formula of each derived column.
        missing: The columns that are not parameters.
        columns: The table's column names.

    Returns:
        The remaining formulas.
    """
    dependencies = {
        name: {parse_lookup_key(text), *find_named_columns(text, columns)}
        for name, text in formulas.items()
    }
    kept = {name: text for name, text in formulas.items() if dependencies[name].isdisjoint(missing)}
    dropped = formulas.keys() - kept.keys()
    return drop_formulas_with_missing_inputs(kept, dropped, columns) if dropped else kept


@lru_cache(8)
def _compile_heading_pattern(columns: tuple[str, ...]) -> re.Pattern[str] | None:
    """Return `TOKEN` with a `heading` group for the `columns` that need quotes, or None.

    A name that is a formula of other columns, such as "water/cement", is parsed as that formula.
    """
    keys = set(map(make_name_key, columns))
    patterns = [
        r"\s*".join(map(re.escape, name.split()))
        for name in sorted(columns, key=len, reverse=True)
        if not TOKEN.fullmatch(name)
        and not all(make_name_key(identifier) in keys for identifier in list_identifiers(name))
    ]
    headings = rf"(?P<heading>(?<![\w.])(?i:{'|'.join(patterns)})(?!\w))"
    return re.compile(f"{headings}|{TOKEN.pattern}") if patterns else None
