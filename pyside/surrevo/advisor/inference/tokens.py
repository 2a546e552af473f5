"""Inferring the meaning of text tokens in an outcome column.

Tokens that are not in `DEFAULT_TOKEN_MEANINGS` need the user's confirmation.
"""

import re

from surrevo.advisor.inference.builder import SetupBuilder
from surrevo.advisor.inference.grades import is_grade, rank_grades
from surrevo.advisor.loading.outcomes import (
    DEFAULT_TOKEN_MEANINGS,
    get_token_meanings,
)
from surrevo.advisor.setup import MEANINGS, Question
from surrevo.advisor.table import TypedTable
from surrevo.advisor.table.cells import is_placeholder
from surrevo.config.outcome_words import BOOLEAN_WORDS, make_word_key
from surrevo.errors import InputError
from surrevo.formatting import format_rows

MAX_GRADES = 12
_MEANING_PATTERNS = {
    "low": re.compile(r"^(none|nil|zero|n\W?d|b\w?[dlq]+)$|below|<|detect|trace"),
    "pending": re.compile(r"pend|wait|plan|not yet|schedul|ongoing"),
    "unknown": re.compile(r"\d|skip|lost|^n\W?[am]$|^not |quantit|analy"),
}
"""These only select a question's default answer."""


def infer_token_meanings(builder: SetupBuilder, table: TypedTable, name: str) -> None:
    """Add the undeclared tokens of outcome `name` to option `words`, with questions as needed.

    Raises:
        InputError: If the column has no numbers, and more than `MAX_GRADES` different tokens.
    """
    declared = get_token_meanings(table, name, builder.options.get("words", {}))
    texts = table.words[name]
    undeclared = {
        make_word_key(text): text
        for text in texts.dropna().unique()
        if make_word_key(text) not in declared
    }
    undeclared = {
        key: text
        for key, text in undeclared.items()
        if key in DEFAULT_TOKEN_MEANINGS or not is_placeholder(text)
    }
    is_textual = bool(undeclared) and not table.frame[name].count()
    if is_textual and all(isinstance(meaning, str) for meaning in declared.values()):
        words = undeclared.keys() - DEFAULT_TOKEN_MEANINGS.keys()
        others = words - BOOLEAN_WORDS.keys()
        if len(words) > MAX_GRADES:
            example = next(text for key, text in undeclared.items() if key in words)
            raise InputError(
                f"the result {name!r} must hold numbers or at most {MAX_GRADES} grades, but holds "
                f"{len(words):,} different texts such as {example!r}",
                column=name,
                value=example,
            )
        is_boolean = not {"ok", "good"} <= words and not any(map(is_grade, others))
        scores = {key: BOOLEAN_WORDS[key] for key in undeclared if key in BOOLEAN_WORDS}
        if is_boolean and scores and (not others or len({*scores.values()}) == 2):
            by_text = {undeclared.pop(key): score for key, score in scores.items()}
            builder.set_entry("words", name, by_text, "it holds only passes and failures")
        else:
            # "fail" is a grade beside "pass". Among other grades it is a failed trial.
            keys = [k for k in undeclared if k in words or (k == "fail" and "pass" in words)]
            _ask_grade_values(builder, name, {key: undeclared.pop(key) for key in keys})
    elif is_textual:
        # A new grade has no rank among the values that the user has declared.
        for key in [k for k in undeclared if is_grade(k) and k not in DEFAULT_TOKEN_MEANINGS]:
            _ask_grade_values(builder, name, {key: undeclared.pop(key)})
    outcomes = builder.results if undeclared.keys() - DEFAULT_TOKEN_MEANINGS.keys() else []
    token_keys = {outcome: table.words[outcome].dropna().map(make_word_key) for outcome in outcomes}
    for key, text in undeclared.items():
        if key in DEFAULT_TOKEN_MEANINGS:
            builder.set_entry("words", text, DEFAULT_TOKEN_MEANINGS[key], "its usual meaning")
            continue
        default = next(
            (meaning for meaning in _MEANING_PATTERNS if _MEANING_PATTERNS[meaning].search(key)),
            "failed",
        )
        rows = {outcome: keys.index[keys == key].tolist() for outcome, keys in token_keys.items()}
        reason = "it stands for " + ", and ".join(
            f"{outcome} in {format_rows(rows[outcome])}" for outcome in rows if rows[outcome]
        )
        builder.set_entry("words", text, default, reason)
        builder.questions.append(Question("word", text, MEANINGS, default, reason))


def _ask_grade_values(builder: SetupBuilder, name: str, texts_by_key: dict[str, str]) -> None:
    """Ask for the value of each grade of outcome `name`. The default is its rank, if known."""
    ranks = rank_grades(texts_by_key)
    reason = f"the result {name!r} must hold numbers, so say what this grade is worth"
    for key in dict.fromkeys([*ranks, *texts_by_key]):
        text, default = texts_by_key[key], str(ranks.get(key, "unknown"))
        builder.set_entry("words", text, default, reason)
        builder.questions.append(Question("word", text, MEANINGS, default, reason))
