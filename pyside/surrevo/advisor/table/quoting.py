"""Mask the quoted fields of delimited text, before its separator is known."""

import csv
import re
from collections import deque
from collections.abc import Iterator

from surrevo.advisor.table.cells import classify_cell

_OPENING_QUOTE = r'(?<![^,;\t|])(?P<indent> *+)"'
_CONTENT = r'(?:[^"]++|"")*+'
_QUOTED_FIELD = re.compile(rf'{_OPENING_QUOTE}(?P<content>{_CONTENT})"(?= *(?:[,;\t|]|$))')
_UNCLOSED_FIELD = re.compile(rf"{_OPENING_QUOTE}{_CONTENT}\Z")
_CONTINUATION_LINE = re.compile(_CONTENT)
_MASK = '"text"'


def mask_quoted_text(lines: Iterator[str]) -> Iterator[str]:
    """Yield one line for each record, with every quoted field of text replaced by one word.

    Separators and line breaks inside quotes then give no evidence for a separator. A quoted
    number or date is retained. A quote that is not closed at the end of a field joins no lines.
    """
    lookahead: deque[str] = deque()
    while record := (lookahead.popleft() if lookahead else next(lines, "")):
        record = _QUOTED_FIELD.sub(_mask_field, record)
        while unclosed := _UNCLOSED_FIELD.search(record):
            line_count = _count_continuation_lines(lines, lookahead)
            joined = record[unclosed.start() :] + "".join(list(lookahead)[:line_count])
            if not _QUOTED_FIELD.match(joined):
                break
            record = record[: unclosed.start()] + _QUOTED_FIELD.sub(_mask_field, joined)
            for _ in range(line_count):
                lookahead.popleft()
        yield record


def _count_continuation_lines(lines: Iterator[str], lookahead: deque[str]) -> int:
    """Return the number of lines up to the next unescaped quote, appending them to `lookahead`.

    Returns 0 if there is no such quote within the `csv` module's field size limit.
    """
    line_count = character_count = 0
    while character_count <= csv.field_size_limit():
        if line_count == len(lookahead):
            if not (line := next(lines, "")):
                break
            lookahead.append(line)
        line = lookahead[line_count]
        line_count, character_count = line_count + 1, character_count + len(line)
        if not _CONTINUATION_LINE.fullmatch(line):
            return line_count
    return 0


def _mask_field(field: re.Match[str]) -> str:
    content = field["content"]
    is_text = "\n" in content or classify_cell(content) == "text"
    return field["indent"] + _MASK if is_text else field[0]
