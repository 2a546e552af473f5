"""Splitting valid TOML into entries that keep their exact text, and joining them again.

tomlkit parses keys, and formats keys and scalars. Its document model is not used for editing,
because it has no operation that moves a key or an item together with its comments.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

lazy import tomlkit

_STRING = "|".join([r'"{3}(?:\\.|[^\\])*?"{3,5}', r'"(?:\\.|[^"\\])*"', "'{3}.*?'{3,5}", "'[^']*'"])
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(#[^\r\n]*)", re.DOTALL)
_SCALAR = re.compile(rf"{_STRING}|[^,\]}}#\r\n]+", re.DOTALL)
_KEY_TEXT = re.compile(rf"""(?:{_STRING}|[^="'])*=[ \t]*""")
_HEADER = re.compile(rf"""\[\[?((?:{_STRING}|[^\]"'])*)\]\]?""")
_STATEMENT_HEAD = re.compile(r"(?:[ \t]*#.*\n)*[ \t]*")
_LINE_REMAINDER = re.compile(r".*\n")
_ITEM_GAP = re.compile(r"((?:\s|#.*)*)(,?)((?:\s|#.*)*)")
_LINE_BREAK = re.compile(r"\r?\n")

type Key = tuple[str, ...]


@dataclass(eq=False)
class Entry:
    """A key-value pair, a table header, an array item, or text between statements.

    Attributes:
        key: The parts of the dotted key. Empty for an array item and for text between statements.
        head: The comment lines directly above, and the indentation.
        key_text: The text up to the value, or the whole header.
        value_text: The text of the value.
        tail: The inline comment. For a statement, it includes the line break.
        is_removed: Whether only its comments are to be written.
    """

    key: Key = ()
    head: str = ""
    key_text: str = ""
    value_text: str = ""
    tail: str = ""
    is_removed: bool = False

    @property
    def text(self) -> str:
        return self.head + self.key_text + self.value_text + self.tail

    @property
    def indent(self) -> str:
        return self.head.rpartition("\n")[2]

    @property
    def is_blank(self) -> bool:
        return self.text.isspace()


@dataclass(eq=False)
class Section:
    """A header and its pairs. The root table and the text between sections have an empty header."""

    header: Entry = field(default_factory=Entry)
    entries: list[Entry] = field(default_factory=list)

    @property
    def is_array_item(self) -> bool:
        return self.header.key_text.startswith("[[")

    @property
    def text(self) -> str:
        return "".join(entry.text for entry in (self.header, *self.entries))


@dataclass
class Collection:
    """An array or an inline table.

    Attributes:
        opening: The opening bracket, and its inline comment.
        closing: The text from the last item's line break to the closing bracket, inclusive.
    """

    opening: str
    entries: list[Entry]
    closing: str
    has_trailing_comma: bool


def format_key(key: Iterable[str]) -> str:
    """Return the parts of `key` joined by dots, each quoted if necessary."""
    return ".".join(tomlkit.key(part).as_string() for part in key)


def format_pair(key: str, value: Any) -> str:
    """Return `key = value` on one line."""
    return f"{format_key([key])} = {format_inline(value)}"


def format_inline(value: Any) -> str:
    """Return plain data as a TOML value on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(format_pair(*entry) for entry in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(format_inline, value))}]"
    return tomlkit.item(value).as_string()


def find_comments(text: str) -> list[str]:
    """Return the comments in a TOML fragment, each with its "#"."""
    return [comment for comment in _STRING_OR_COMMENT.findall(text) if comment]


def parse_sections(text: str) -> list[Section]:
    """Split a document that ends in a line break. The first section is the root table.

    The text from the first blank line after a section's last pair forms a section of its own, so
    that it stays in position when sections are moved or added.
    """
    sections, position = [Section()], 0
    while position < len(text):
        entry, position = _parse_statement(text, position)
        if entry.key and not entry.value_text:
            sections.append(Section(entry))
        else:
            sections[-1].entries.append(entry)
    return [part for section in sections for part in _split_trailing_text(section)]


def join_sections(sections: Iterable[Section], newline: str) -> str:
    """Return the document, with each removed entry reduced to its comments."""
    texts: list[str] = []
    follows_removal = False
    for entry in (each for section in sections for each in (section.header, *section.entries)):
        if entry.is_removed:
            texts += [entry.indent + comment + newline for comment in find_comments(entry.text)]
            follows_removal = True
        elif follows_removal and entry.is_blank and (not texts or texts[-1].isspace()):
            continue  # A removed entry leaves one of the two blank lines around it.
        elif entry.text:
            texts.append(entry.text)
            follows_removal = False
    if follows_removal and texts and texts[-1].isspace():
        texts.pop()
    return "".join(texts)


def parse_collection(text: str, position: int = 0) -> tuple[Collection, int]:
    """Return the array or inline table that starts at `position`, and its end position."""
    bracket = text[position]
    tail, head, has_comma, position = _parse_item_gap(text, position + 1)
    opening, entries = bracket + tail, []
    while text[position] not in "]}":
        entry = Entry(head=head)
        if bracket == "{":
            entry.key_text = _match(_KEY_TEXT, text, position)[0]
            entry.key = _parse_key(entry.key_text)
        position += len(entry.key_text)
        entry.value_text = _parse_value_text(text, position)
        position += len(entry.value_text)
        entry.tail, head, has_comma, position = _parse_item_gap(text, position)
        entries.append(entry)
    return Collection(opening, entries, head + text[position], has_comma), position + 1


def _match(pattern: re.Pattern[str], text: str, position: int) -> re.Match[str]:
    if (match := pattern.match(text, position)) is None:
        raise ValueError(f"text is not valid TOML at position {position}")
    return match


def _parse_key(key_text: str) -> Key:
    """Return the key parts in `key_text`, which ends in "="."""
    return tuple(part.key for part in tomlkit.key_value(f"{key_text}0")[0])


def _parse_value_text(text: str, position: int) -> str:
    if text[position] in "[{":
        return text[position : parse_collection(text, position)[1]]
    return _match(_SCALAR, text, position)[0].rstrip(" \t")


def _parse_statement(text: str, position: int) -> tuple[Entry, int]:
    """Return the pair, header, blank line or detached comment at `position`, and its end."""
    head = _match(_STATEMENT_HEAD, text, position)[0]
    start = position + len(head)
    if start == len(text) or text[start] in "\r\n":
        line = _match(_LINE_REMAINDER, text, position)[0]
        return Entry(head=line), position + len(line)
    if text[start] == "[":
        header = _match(_HEADER, text, start)
        entry = Entry(_parse_key(f"{header[1]}="), head, header[0])
    else:
        key_text = _match(_KEY_TEXT, text, start)[0]
        value_text = _parse_value_text(text, start + len(key_text))
        entry = Entry(_parse_key(key_text), head, key_text, value_text)
    entry.tail = _match(_LINE_REMAINDER, text, position + len(entry.text))[0]
    return entry, position + len(entry.text)


def _parse_item_gap(text: str, position: int) -> tuple[str, str, bool, int]:
    """Return (previous item's tail, next item's head, has_comma, end position) for a gap."""
    match = _match(_ITEM_GAP, text, position)
    before, comma, after = match.groups()
    gap = before + after
    index = line_break.start() if (line_break := _LINE_BREAK.search(gap)) else 0
    return gap[:index], gap[index:], bool(comma), match.end()


def _split_trailing_text(section: Section) -> list[Section]:
    entries = section.entries
    end = max((index + 1 for index, entry in enumerate(entries) if entry.key), default=0)
    if not end and not section.header.key:
        return [section]
    while end < len(entries) and not entries[end].is_blank:
        end += 1
    return [Section(section.header, entries[:end]), Section(entries=entries[end:])]
