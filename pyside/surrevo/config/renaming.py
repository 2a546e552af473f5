"""Renaming columns in options, also within their formulas."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from surrevo.config.option_spec import OptionKind
from surrevo.config.options import OPTIONS
from surrevo.config.schema import to_list
from surrevo.config.tokens import BOOLEAN_OPERATORS, TOKEN, get_token_text, quote_headings
from surrevo.domain.expression import quote_name
from surrevo.errors import InputError, error_context
from surrevo.names import find_column

_RESERVED_WORDS = (*BOOLEAN_OPERATORS, "nonzero", "lookup", "cost")
_TEXT_VALUED_KEYWORDS = ("derived", "errors")
"""Options by column whose values name columns too."""


@dataclass(frozen=True)
class ColumnRenamer:
    """Rewrites options whose keys and lists have full column names.

    Attributes:
        columns: The columns before the change.
        renamed: The new name of each column that gets one.
        removed: The columns that no formula may use. Otherwise the name of one could silently
            become the prefix of another column.
        words: Levels and words, which a constraint compares with and which are no columns.
    """

    columns: Sequence[str]
    renamed: Mapping[str, str]
    removed: Collection[str] = ()
    words: Collection[str] = ()

    def rewrite_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return `options` under the new names, and without the entries of removed columns.

        Raises:
            InputError: If a formula uses a removed column.
        """
        rewritten = {}
        for keyword, value in options.items():
            with error_context(option=keyword):
                rewritten[keyword] = self._rewrite_option(keyword, value)
        return {key: value for key, value in rewritten.items() if value != [] or not options[key]}

    def rewrite_text(self, text: Any) -> Any:
        """Return a column's name or a formula under the new names."""
        if not isinstance(text, str):
            return text
        if text in self.columns and text not in self.removed:
            return self.renamed.get(text, text)
        rewritten = quoted = quote_headings(text, self.columns)
        for start, end, column in reversed([*self._find_references(quoted)]):
            if column in self.removed:
                message = f"{text!r} uses the removed column {column!r}; change it, or keep that"
                raise InputError(message, value=text)
            if column in self.renamed:
                rewritten = rewritten[:start] + quote_name(self.renamed[column]) + rewritten[end:]
        return text if rewritten == quoted else rewritten

    def _find_references(self, text: str) -> Iterator[tuple[int, int, str]]:
        words = {word.casefold() for word in self.words}
        for token in TOKEN.finditer(text):
            name, before = get_token_text(token), text[: token.start()]
            is_word = before.rstrip().endswith(("=", "≠")) and name.casefold() in words
            is_other = (
                is_word or name.casefold() in _RESERVED_WORDS or name in self.renamed.values()
            )
            if token["number"] or before.endswith(".") or (is_other and name not in self.columns):
                continue
            with suppress(InputError):
                yield token.start(), token.end(), find_column(self.columns, name)

    def _rewrite_option(self, keyword: str, value: Any) -> Any:
        kind = OPTIONS[keyword].kind if keyword in OPTIONS else OptionKind.OBJECT
        if kind.is_by_column and isinstance(value, Mapping):
            is_text = keyword in _TEXT_VALUED_KEYWORDS
            return self._rewrite_mapping(value, self.rewrite_text if is_text else lambda v: v)
        if keyword == "cost":  # A cost that is one column is still a formula.
            return self.rewrite_text(quote_name(value) if value in self.renamed else value)
        if keyword == "words" and isinstance(value, Mapping):
            by_column = {name: each for name, each in value.items() if isinstance(each, Mapping)}
            shared = {word: each for word, each in value.items() if word not in by_column}
            return shared | self._rewrite_mapping(by_column, lambda v: v)
        if kind is OptionKind.ROWS:
            return [entry for each in to_list(value) for entry in self._rewrite_row_entry(each)]
        if kind in (OptionKind.COLUMNS, OptionKind.TEXTS):
            return [self.rewrite_text(each) for each in to_list(value) if each not in self.removed]
        return value

    def _rewrite_mapping(
        self, mapping: Mapping[str, Any], rewrite_value: Callable[[Any], Any]
    ) -> dict[str, Any]:
        return {
            self.rewrite_text(name): rewrite_value(value)
            for name, value in mapping.items()
            if name not in self.removed
        }

    def _rewrite_row_entry(self, entry: Any) -> list[Any]:
        if not isinstance(entry, Mapping):
            return [entry]
        names = {key: entry[key] for key in ("column", "result") if key in entry}
        if any(name in self.removed for name in names.values()):
            return []
        return [{**entry, **{key: self.rewrite_text(name) for key, name in names.items()}}]
