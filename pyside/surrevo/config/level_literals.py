"""Quoting the levels in a constraint that would otherwise be parsed as arithmetic."""

import re
from contextlib import suppress

from surrevo.config.schema import ColumnSchema
from surrevo.config.tokens import TOKEN, get_token_text
from surrevo.domain.expression import quote_name
from surrevo.domain.levels import format_level
from surrevo.errors import InputError

_LITERAL = r"[-+\d.,]+(?:[eE][-+]?\d+)?"
_COMPARED_LITERAL = re.compile(rf"\s*(?:[=!]?=|≠)\s*(?P<level>\({_LITERAL}\)|{_LITERAL})(?!\w)")


def quote_levels(text: str, schema: ColumnSchema) -> str:
    """Put backticks around a level such as "(1)", "-1" or "2,4" that its column is compared with.

    Args:
        text: A constraint, after `quote_headings`.
        schema: Resolves the column on the left of each comparison.

    Returns:
        `text` with each such level as one token.
    """
    for token in reversed([*TOKEN.finditer(text)]):
        if token["number"] or not (literal := _COMPARED_LITERAL.match(text, token.end())):
            continue
        with suppress(InputError):
            levels = schema.find_parameter(get_token_text(token)).levels
            if literal["level"] in map(format_level, levels):
                start, end = literal.span("level")
                text = text[:start] + quote_name(literal["level"]) + text[end:]
    return text
