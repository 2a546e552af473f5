"""Updating the text of an options file while keeping the user's comments and layout."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from surrevo.config.option_spec import OptionKind
from surrevo.config.options import OPTIONS
from surrevo.config.options_file import (
    format_options,
    get_keyword_comment,
    map_paths,
    resolve_path,
    to_file_data,
)
from surrevo.config.toml_editor import (
    Editor,
    fits_sections,
    is_identical,
    merge_in_order,
    remove_sections,
)
from surrevo.config.toml_syntax import Entry, Section, join_sections, parse_sections
from surrevo.errors import InputError


def update_options_text(text: str, options: Mapping[str, Any], directory: Path) -> str:
    """Return the text of an options file, changed to hold `options`.

    Unchanged options keep their text. The comments of a removed option or item remain as comment
    lines, except for the one that `format_options` writes above a keyword.

    Args:
        text: Valid TOML, without a byte order mark.
        options: The value of every keyword that the file is to have.
        directory: As for `format_options`.

    Returns:
        TOML that parses as the result of `format_options` does, except for the order of the
        keywords, and that a scalar in `text` stands for an equal list of one item.

    Raises:
        InputError: If an option holds a Python object instead of a path.
    """
    old_options, new_options = tomllib.loads(text), to_file_data(options, directory)
    changed_keywords = [
        keyword
        for keyword, old_value in old_options.items()
        if keyword not in new_options
        or not _is_unchanged(keyword, old_value, new_options[keyword], directory)
    ]
    added_keywords = new_options.keys() - old_options.keys()
    if not changed_keywords and not added_keywords:
        return text
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    sections = parse_sections(text + newline if text and not text.endswith("\n") else text)
    for keyword in changed_keywords:
        if keyword in new_options:
            value = _restore_path_texts(
                keyword, old_options[keyword], new_options[keyword], directory
            )
            if _update_option(sections, keyword, value, newline):
                continue
            added_keywords.add(keyword)
        _remove_option(sections, keyword)
    for is_table in (False, True):
        added_options = {
            keyword: value
            for keyword, value in options.items()
            if keyword in added_keywords and isinstance(new_options[keyword], dict) == is_table
        }
        if added_text := format_options(added_options, directory, {}):
            index = _find_insertion_index(sections, is_table=is_table)
            _insert_text(sections, index, added_text, newline)
    return join_sections(sections, newline)


def _get_kind(keyword: str) -> OptionKind | None:
    return OPTIONS[keyword].kind if keyword in OPTIONS else None


def _is_unchanged(keyword: str, old_value: Any, new_value: Any, directory: Path) -> bool:
    kind = _get_kind(keyword)
    if (
        kind
        and kind.is_list
        and isinstance(new_value, list)
        and not isinstance(old_value, list | dict)
    ):
        old_value = [old_value]

    def normalize_paths(value: Any) -> dict[str, Any]:
        return map_paths({keyword: value}, lambda source: resolve_path(directory, source))

    try:
        return is_identical(normalize_paths(old_value), normalize_paths(new_value))
    except InputError:
        return False  # `old_value` is not a path.


def _restore_path_texts(keyword: str, old_value: Any, new_value: Any, directory: Path) -> Any:
    """Return `new_value` with each path written as in `old_value`, such as "./a.csv" or "~/a"."""
    texts: dict[Path, str] = {}
    with suppress(InputError):
        map_paths({keyword: old_value}, lambda s: texts.setdefault(resolve_path(directory, s), s))
    restored = map_paths({keyword: new_value}, lambda s: texts.get(resolve_path(directory, s), s))
    return restored[keyword]


def _find_option(sections: list[Section], keyword: str) -> tuple[list[Entry], list[Section]]:
    """Return the pairs of the root table and the sections that define `keyword`."""
    return (
        [entry for entry in sections[0].entries if entry.key[:1] == (keyword,)],
        [section for section in sections if section.header.key[:1] == (keyword,)],
    )


def _update_option(sections: list[Section], keyword: str, value: Any, newline: str) -> bool:
    """Change `keyword` in `sections`. Return False if its headers cannot hold `value`."""
    editor = Editor(newline, matches_by_index=_get_kind(keyword) is OptionKind.RANGE_BY_COLUMN)
    pairs, tables = _find_option(sections, keyword)
    if pairs:
        remove_sections(tables)
        editor.update_statements(sections[0], pairs, {keyword: value})
        return True
    if not fits_sections(tables, (keyword,), value):
        return False
    ordered = editor.update_sections(tables, (keyword,), value)
    sections[:] = merge_in_order(sections, ordered, sections.index(tables[-1]) + 1)
    return True


def _remove_option(sections: list[Section], keyword: str) -> None:
    pairs, tables = _find_option(sections, keyword)
    remove_sections([Section(entries=pairs), *tables])
    if comment := get_keyword_comment(keyword):
        comment_line = re.compile(rf"^[ \t]*{re.escape(comment)}[ \t]*\r?\n", re.MULTILINE)
        for section in sections:
            for entry in (section.header, *section.entries):
                entry.head = comment_line.sub("", entry.head)


def _find_insertion_index(sections: list[Section], *, is_table: bool) -> int:
    """Return the index after the root table, or for a table the index after the last table."""
    table_indices = [index for index, section in enumerate(sections) if section.header.key]
    return (table_indices[-1] if is_table and table_indices else 0) + 1


def _insert_text(sections: list[Section], index: int, text: str, newline: str) -> None:
    """Append `text` to the section before `index`, separated from other text by blank lines."""
    entries = [Entry(head=text.replace("\n", newline))]
    previous_lines = "".join(section.text for section in sections[:index]).split("\n")[:-1]
    if previous_lines and previous_lines[-1].strip():
        entries.insert(0, Entry(head=newline))
    if "".join(section.text for section in sections[index:]).partition("\n")[0].strip():
        entries.append(Entry(head=newline))
    sections[index - 1].entries += entries
