"""Changing the values in TOML entries while keeping their comments and layout."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from surrevo.config.toml_syntax import (
    Collection,
    Entry,
    Key,
    Section,
    find_comments,
    format_inline,
    format_key,
    parse_collection,
)


def is_identical(left: Any, right: Any) -> bool:
    """Return whether plain data are equal, including key order and types (1, 1.0 and True)."""
    return repr(left) == repr(right)


def merge_in_order[T](existing: Sequence[T], ordered: Sequence[T], end: int) -> list[T]:
    """Return `existing` with the elements of `ordered` in that order. The others do not move.

    A new element goes before its successor in `ordered`. If it has none, it goes before the index
    `end`, which must be beyond every element of `ordered` in `existing`.
    """
    existing_set, ordered_set = set(existing), set(ordered)
    remaining, merged = iter(ordered), []
    for element in existing[:end]:
        if element not in ordered_set:
            merged.append(element)
            continue
        for replacement in remaining:
            merged.append(replacement)
            if replacement in existing_set:
                break
    return [*merged, *remaining, *existing[end:]]


def remove_sections(sections: Iterable[Section]) -> None:
    """Mark the header and the entries of each of `sections` as removed."""
    for section in sections:
        for entry in (section.header, *section.entries):
            entry.is_removed = True


def fits_sections(sections: Sequence[Section], key: Key, value: Any) -> bool:
    """Return whether `value` has the type of the table or array of tables `key` in `sections`."""
    if _is_table_array(sections, key):
        return isinstance(value, list) and {*map(type, value)} == {dict}
    return isinstance(value, dict)


@dataclass(frozen=True)
class Editor:
    """Updates entries in place. Its methods return the surviving and the new ones, in order.

    Attributes:
        newline: The line break of new lines.
        matches_by_index: Whether an array item is identified by its index, as the ends of a range
            are, and not by its value.
    """

    newline: str
    matches_by_index: bool = False

    def update_sections(self, sections: list[Section], key: Key, value: Any) -> list[Section]:
        """Make `sections`, whose headers start with `key`, define a `value` that fits them."""
        if not _is_table_array(sections, key):
            return self._update_table(sections, key, value)
        items: list[list[Section]] = []
        for section in sections:
            if section.header.key == key:
                items.append([])
            items[-1].append(section)
        old_values = [_parse_table_array_item(item, key) for item in items]
        indices = self._match_items(old_values, value)
        for removed_index in set(range(len(items))).difference(indices):
            remove_sections(items[removed_index])
        ordered = []
        for index, table in zip(indices, value, strict=True):
            item = (
                [self._create_section(key, is_array_item=True)] if index is None else items[index]
            )
            ordered += self._update_table(item, key, table)
        return ordered

    def update_statements(
        self, section: Section, pairs: list[Entry], table: dict[str, Any]
    ) -> None:
        """Make `pairs`, which are entries of `section`, define `table`."""
        ordered, comments = self._update_pairs(pairs, (), table)
        for entry in ordered:
            if entry not in pairs:
                entry.head, entry.tail = pairs[-1].indent if pairs else "", self.newline
            entry.head += "".join(c + self.newline + entry.indent for c in comments.get(entry, ()))
        end = section.entries.index(pairs[-1]) + 1 if pairs else len(section.entries)
        section.entries = merge_in_order(section.entries, ordered, end)

    def _create_section(self, key: Key, *, is_array_item: bool = False) -> Section:
        header = f"[[{format_key(key)}]]" if is_array_item else f"[{format_key(key)}]"
        return Section(Entry(key, self.newline, header, tail=self.newline))

    def _update_table(
        self, sections: list[Section], key: Key, table: dict[str, Any]
    ) -> list[Section]:
        own_section = next((each for each in sections if each.header.key == key), None)
        pairs = [entry for entry in own_section.entries if entry.key] if own_section else []
        children = defaultdict(list)
        for section in sections:
            if section is not own_section:
                children[section.header.key[len(key)]].append(section)
        # Pairs precede subtables, so only the last keys of `table` can have headers.
        names, pair_names = list(table), {entry.key[0] for entry in pairs}
        pair_count = len(names)
        for index, name in reversed(list(enumerate(names))):
            if name in pair_names or not fits_sections(children[name], (*key, name), table[name]):
                break
            if children[name]:
                pair_count = index
        for name in children.keys() - names[pair_count:]:
            remove_sections(children[name])
        ordered = []
        if own_section or pair_count or not table:
            ordered.append(own_section or self._create_section(key))
            self.update_statements(ordered[0], pairs, {n: table[n] for n in names[:pair_count]})
        for name in names[pair_count:]:
            ordered += self.update_sections(children[name], (*key, name), table[name])
        return ordered

    def _update_pairs(
        self, pairs: list[Entry], prefix: Key, table: dict[str, Any]
    ) -> tuple[list[Entry], dict[Entry, list[str]]]:
        """Make `pairs`, whose keys start with `prefix`, define `table`.

        Returns:
            The pairs in order, and for each the comments that no longer fit inside its value.
        """
        groups = defaultdict(list)
        for entry in pairs:
            groups[entry.key[len(prefix)]].append(entry)
        ordered, comments = [], {}
        for name, value in table.items():
            key, group = (*prefix, name), groups[name]
            if group and group[0].key == key:
                ordered.append(group[0])
                comments[group[0]] = self._update_value(group[0], value)
            elif group and isinstance(value, dict) and value:
                dotted_pairs, dotted_comments = self._update_pairs(group, key, value)
                ordered += dotted_pairs
                comments |= dotted_comments
            else:
                ordered.append(Entry(key, "", f"{format_key(key)} = ", format_inline(value)))
        for entry in set(pairs).difference(ordered):
            entry.is_removed = True
        return ordered, comments

    def _update_value(self, entry: Entry, value: Any) -> list[str]:
        """Set the value of `entry`, and return the comments that no longer fit inside it."""
        old_value = _parse_value(entry)
        if is_identical(old_value, value):
            return []
        if type(old_value) is not type(value) or not isinstance(value, list | dict):
            comments = find_comments(entry.value_text)
            entry.value_text = format_inline(value)
            return comments
        collection = parse_collection(entry.value_text)[0]
        if isinstance(value, dict):
            ordered, comments_by_entry = self._update_pairs(collection.entries, (), value)
        else:
            ordered, comments_by_entry = [], {}
            for index, item in zip(self._match_items(old_value, value), value, strict=True):
                if index is None:
                    ordered.append(Entry(value_text=format_inline(item)))
                else:
                    ordered.append(collection.entries[index])
                    comments_by_entry[ordered[-1]] = self._update_value(ordered[-1], item)
            for removed in set(collection.entries).difference(ordered):
                removed.is_removed = True
        entry.value_text, comments = self._format_collection(collection, ordered)
        return [*comments, *(comment for each in comments_by_entry.values() for comment in each)]

    def _match_items(self, old_items: list[Any], new_items: list[Any]) -> list[int | None]:
        """Return the index in `old_items` of each of `new_items`, or None if it is new."""
        if self.matches_by_index:
            return [index if index < len(old_items) else None for index in range(len(new_items))]
        indices: list[int | None] = [None] * len(new_items)
        for get_identity in (repr, _get_item_identity):
            unmatched = defaultdict(list)
            for index in sorted(set(range(len(old_items))).difference(indices)):
                unmatched[get_identity(old_items[index])].append(index)
            for position, item in enumerate(new_items):
                if indices[position] is None and (matches := unmatched[get_identity(item)]):
                    indices[position] = matches.pop(0)
        return indices

    def _format_collection(
        self, collection: Collection, ordered: list[Entry]
    ) -> tuple[str, list[str]]:
        """Return the text with the items `ordered`, and the comments that do not fit inside it."""
        old_entries, closing = collection.entries, collection.closing
        indents = [entry.indent for entry in old_entries if "\n" in entry.head]
        is_multiline = bool(indents) or "\n" in closing
        line_start = self.newline + (indents[-1] if indents else "    ")
        first_head = old_entries[0].head if old_entries else line_start if is_multiline else ""
        separator = old_entries[-1].head if len(old_entries) > 1 else first_head
        if "\n" in separator:
            separator = line_start
        elif len(old_entries) < 2:
            separator = " "
        has_trailing_comma = collection.has_trailing_comma if old_entries else is_multiline

        text, displaced_comments = collection.opening, []
        ends_in_comment = "#" in text
        for entry in merge_in_order(old_entries, ordered, len(old_entries)):
            if entry.is_removed:
                comments = find_comments(entry.text)
                if not is_multiline:
                    displaced_comments += comments
                elif comments:
                    text += "".join(line_start + comment for comment in comments)
                    ends_in_comment = True
                continue
            head = entry.head
            if "\n" not in head:
                if entry is ordered[0]:
                    head = line_start if "\n" in first_head else first_head
                else:
                    head = head or separator
                head = line_start if ends_in_comment else head
            comma = "," if entry is not ordered[-1] or has_trailing_comma else ""
            text += head + entry.key_text + entry.value_text + comma + entry.tail
            ends_in_comment = "#" in entry.tail
        if ends_in_comment and "\n" not in closing:
            closing = self.newline + closing.lstrip()
        return text + closing, displaced_comments


def _is_table_array(sections: Sequence[Section], key: Key) -> bool:
    return bool(sections) and sections[0].header.key == key and sections[0].is_array_item


def _parse_value(entry: Entry) -> Any:
    return tomllib.loads(f"value = {entry.value_text}")["value"]


def _parse_table_array_item(sections: list[Section], key: Key) -> Any:
    value: Any = tomllib.loads("".join(section.text for section in sections))
    for part in key:
        value = value[part]
    return value[0]


def _get_item_identity(item: Any) -> str:
    """Return what identifies a changed item: for a table its first pair, such as `row = 3`."""
    return repr(tuple(item.items())[:1] if isinstance(item, dict) else item)
