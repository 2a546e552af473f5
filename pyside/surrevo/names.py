"""Column names: making them unique, and resolving the one that a user refers to."""

import difflib
import re
from collections.abc import Sequence
from numbers import Integral

from surrevo.errors import InputError
from surrevo.formatting import format_quoted
from surrevo.text import normalize_text


def make_name_key(name: str) -> str:
    """Return the key under which names that differ only in case or whitespace are equal."""
    return normalize_text(name).replace(" ", "")


def make_unique_names(headings: Sequence[str]) -> list[str]:
    """Name an empty heading by its position (`x3`), and number a duplicate (`mass_2`)."""
    reserved = set(headings)
    names: dict[str, None] = {}
    for position, heading in enumerate(headings, 1):
        name = stem = heading or f"x{position}"
        suffix = 1
        while name in names or (name != heading and name in reserved):
            suffix += 1
            name = f"{stem}_{suffix}"
        names[name] = None
    return list(names)


def find_column(names: Sequence[str], reference: str | int) -> str:
    """Return the column name that `reference` identifies.

    Tried in turn: the exact name; the name regardless of case and spaces; a position (1 is the
    first column, -1 the last); a prefix of exactly one name.

    Raises:
        InputError: If `reference` matches no name, or several.
    """
    return find_name(names, reference, "column")


def find_name(names: Sequence[str], reference: object, kind: str) -> str:
    """As `find_column`, for another `kind` of name, such as "sheet"."""
    if isinstance(reference, Integral) and not isinstance(reference, bool):
        if str(reference) in names and list(names).index(str(reference)) + 1 != reference:
            raise InputError(
                f"{kind} {reference} is ambiguous; write '{reference}' for the {kind} of that "
                f"name, or give the name of the {kind} at that position",
                value=reference,
            )
        return _get_by_position(names, int(reference), kind)
    if not isinstance(reference, str) or not reference.strip():
        message = f"a {kind} is given by its name or position; got {reference!r}"
        raise InputError(message, value=reference)
    if reference in names:
        return reference
    key = make_name_key(reference)
    keys = {name: make_name_key(name) for name in names}
    matches = [name for name in names if name == reference.strip()]
    matches = matches or [name for name in names if keys[name] == key]
    if not matches and re.fullmatch(r"[+-]?[0-9]{1,9}", key):
        return _get_by_position(names, int(key), kind)
    matches = matches or [name for name in names if keys[name].startswith(key)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        message = f"{kind} {reference!r} is ambiguous; it could be {format_quoted(matches)}"
        raise InputError(message, value=reference)
    nearest = sorted(names, key=lambda name: -_compute_similarity(key, keys[name]))
    message = f"no {kind} {reference!r}; the nearest are {format_quoted(nearest[:3])}"
    raise InputError(message, value=reference)


def _get_by_position(names: Sequence[str], position: int, kind: str) -> str:
    if not 1 <= abs(position) <= len(names):
        raise InputError(
            f"no {kind} at position {position}; use 1 to {len(names)}, or -1 for the last",
            value=position,
        )
    return names[position - 1 if position > 0 else position]


def _compute_similarity(key: str, name: str) -> float:
    # Long headings end in units and remarks, so their prefix is compared too.
    ratios = (difflib.SequenceMatcher(None, key, part).ratio() for part in (name, name[: len(key)]))
    return max(ratios) + (key in name)
