"""Comparisons of a pass/fail outcome with a word, such as "sealed == pass"."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from surrevo.config.schema import ColumnSchema
from surrevo.config.tokens import MAX_LENGTH, TOKEN, get_token_text, quote_headings
from surrevo.domain.expression import quote_name
from surrevo.domain.outcome import Outcome
from surrevo.errors import InputError
from surrevo.formatting import format_quoted
from surrevo.names import find_column
from surrevo.text import normalize_text

BOOLEAN_WORDS = dict.fromkeys(("pass", "passed", "yes", "y", "true", "ok", "good", "success"), 1)
BOOLEAN_WORDS |= dict.fromkeys(("fail", "failed", "no", "n", "false", "nok", "bad", "failure"), 0)

_CLAUSE_START = re.compile(r"(?i)(?:^|\b(?:and|or)\b)[\s(]*$")
_CLAUSE_END = re.compile(r"(?i)[\s)]*(?:$|(?:and|or)\b)")


class WordComparison(NamedTuple):
    """A clause `subject == word` or `subject != word`, at `text[start:end]`."""

    subject: str
    word: str
    is_negated: bool
    start: int
    end: int


def make_word_key(word: object) -> str:
    """Return the normalised form by which words are compared."""
    return normalize_text(str(word)).rstrip(".")


def find_word_comparisons(text: str) -> Iterator[WordComparison]:
    """Yield the clauses of `text` that compare two single tokens by == or !=, last first."""
    for left, right in reversed([*itertools.pairwise(TOKEN.finditer(text))]):
        operator, start, end = text[left.end() : right.start()].strip(), left.start(), right.end()
        if operator not in ("==", "=", "!=", "≠") or left["number"]:
            continue
        if _CLAUSE_START.search(text, 0, start) and _CLAUSE_END.match(text, end):
            operands = get_token_text(left), get_token_text(right)
            yield WordComparison(*operands, operator in ("!=", "≠"), start, end)


def remove_compared_words(text: str, columns: Sequence[str]) -> str:
    """Return `text` without the words of its comparisons, which may be prefixes of `columns`."""
    text = quote_headings(str(text)[:MAX_LENGTH], columns)
    for subject, word, _, start, end in find_word_comparisons(text):
        if word not in columns:
            text = f"{text[:start]}{quote_name(subject)} == 0{text[end:]}"
    return text


def replace_outcome_words(text: str, schema: ColumnSchema, words: Any) -> str:
    """Return `text` with each comparison of a pass/fail outcome with a word as a numeric limit.

    Args:
        words: The value of option `words`.

    Raises:
        InputError: If the word means neither 0 nor 1 for that outcome.
    """
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        return text
    replaced = quoted = quote_headings(text, schema.columns)
    for subject, word, is_negated, start, end in find_word_comparisons(quoted):
        outcome = None
        with suppress(InputError):
            outcome = schema.find_outcome(subject)
        if outcome is None or not (meanings := _get_binary_meanings(outcome, schema, words)):
            continue
        if (key := make_word_key(word)) in meanings:
            limit = "<= 0" if meanings[key] == is_negated else ">= 1"
            replaced = f"{replaced[:start]}{quote_name(outcome.name)} {limit}{replaced[end:]}"
        elif outcome.is_binary and word not in schema.by_name and word[:1].isalpha():
            raise InputError(
                f"{outcome.name!r} is a pass/fail result, and {word!r} means neither; "
                f"compare it with {format_quoted([*meanings][:2])}, or give its meaning in words",
                column=outcome.name,
            )
    return text if replaced == quoted else replaced


def _get_binary_meanings(outcome: Outcome, schema: ColumnSchema, words: Any) -> dict[str, float]:
    """Return the value of each word, declared ones first. It is empty unless all are 0 or 1."""
    # An outcome that has only passed, or only failed, is not marked as binary.
    if not outcome.is_binary and schema.magnitudes.get(outcome.name) not in (0, 1):
        return {}
    words = words if isinstance(words, Mapping) else {}
    declared = {word: each for word, each in words.items() if not isinstance(each, Mapping)}
    for column in words.keys() - declared.keys():
        with suppress(InputError):
            if find_column(schema.columns, column) == outcome.name:
                declared |= words[column]
    meanings = {}
    for word, meaning in declared.items():
        with suppress(TypeError, ValueError):
            meanings[make_word_key(word)] = float(meaning)
    if not {*meanings.values()} <= {0, 1}:
        return {}
    defaults = {"pass": 1, "fail": 0} | BOOLEAN_WORDS  # In this order for the error message.
    defaults |= {"0": 0, "1": 1} if outcome.is_binary else {}
    return meanings | {word: value for word, value in defaults.items() if word not in meanings}
