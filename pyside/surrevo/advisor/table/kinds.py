"""Infer a column's kind from its heading and its cells."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from surrevo.advisor.table.cells import is_date, is_missing, is_placeholder
from surrevo.advisor.table.level_notations import are_design_patterns, are_smiles
from surrevo.text import normalize_text

type Kind = Literal["number", "category", "date", "identifier", "notes"]


def _tokenize_heading(heading: str) -> set[str]:
    """Return the case-folded words of `heading`, splitting camel case. "#" is a token too."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return set(re.findall(r"[^\W\d_]+|#", spaced.casefold()))


_ENTITY_TOKENS = _tokenize_heading(
    "run sample trial experiment exp expt test specimen batch lot row record entry serial "
    "replicate rep versuch probe essai muestra"
)
_ID_TOKENS = _tokenize_heading(
    "id no nr num number # index idx code name label order std unnamed uuid"
)
_DATE_TOKENS = _tokenize_heading("date datum fecha timestamp datetime")
_NOTE_TOKENS = _tokenize_heading(
    "note notes comment comments remark remarks description observation observations "
    "bemerkung bemerkungen kommentar commentaire"
)
_TIME_OF_DAY = re.compile(r"(?i)([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?( ?[ap]m)?")
# A spreadsheet's serial date in 1954. Dates written as 20240131 and Unix times are larger.
_MIN_SERIAL_DATE = 20_000
_HIGH_CARDINALITY_THRESHOLD = 20
# Chemical formulas that differ only in case. "No" and "NO" are omitted: they are usually booleans.
_CASE_SENSITIVE_PAIRS = ({"Co", "CO"}, {"Cs", "CS"}, {"Hf", "HF"}, {"Pb", "PB"})


def is_numeric_column(values: NDArray[np.float64], text_counts: Counter[str]) -> bool:
    """Return whether a column is numeric, possibly with invalid cells.

    Args:
        values: The column's numbers.
        text_counts: The frequency of each text among its other cells.
    """
    word_counts = [count for text, count in text_counts.items() if not is_placeholder(text)]
    if not len(values):
        return False
    are_words_rare = 4 * sum(word_counts) <= len(values)
    are_words_typos = len(word_counts) == sum(word_counts) <= len(values)
    # Many distinct numbers and one word ("failed") are an outcome; 304, 316L, 430 are levels.
    return are_words_rare or are_words_typos or len(np.unique(values)) > 4 * len(word_counts)


def infer_numeric_kind(
    heading: str, values: NDArray[np.float64], *, is_first: bool, are_others_named: bool
) -> Kind:
    """Infer the kind of a column of numbers.

    The values cannot distinguish a row counter from a sweep over 1, 2, 3, so `heading` decides.

    Args:
        heading: The column's heading, or "".
        values: Its uncensored numbers. Must not be empty.
        is_first: Whether it is the first of at least three columns.
        are_others_named: Whether every column after the first has a heading.

    Returns:
        Any kind except "notes".
    """
    tokens = _tokenize_heading(heading)
    if tokens & _DATE_TOKENS and values.min() >= _MIN_SERIAL_DATE:
        return "date"
    if (values != np.round(values)).any() or values.min() < 0:
        return "number"
    distinct_count = len(np.unique(values))
    is_dense = 2 * distinct_count > values.max() - values.min()
    is_unique = distinct_count > max(0.9 * len(values), 2)
    if not heading:
        is_counter = is_dense and values.min() <= 1 and len(values) >= 5
        # pandas and R write the index with no heading. For a subset of rows it is not dense.
        is_index = is_first and is_unique and (is_counter or are_others_named)
        return "identifier" if is_index else "number"
    if _is_definite_identifier(tokens):
        return "identifier"
    if _is_possible_identifier(tokens):
        is_serial = is_unique and (is_dense or values.min() >= 1000 or (np.diff(values) > 0).all())
        if is_serial or (is_dense and tokens & _ENTITY_TOKENS):
            return "identifier"
        # "catalyst id" 1, 2, 3 is nominal.
        if "id" in tokens and is_dense and values.min() <= 1:
            return "category"
    return "number"


def infer_text_kind(heading: str, text_counts: Counter[str]) -> Kind:
    """Infer the kind of a non-numeric column.

    Args:
        heading: The column's heading, or "".
        text_counts: The frequency of each cell text.

    Returns:
        Any kind except "number".
    """
    tokens = _tokenize_heading(heading)
    level_counts = _drop_missing(text_counts)
    value_count, level_count = level_counts.total(), len(level_counts)

    def estimate_fraction(predicate: Callable[[str], object]) -> float:
        sample = list(level_counts.items())[:: level_count // 1000 + 1]
        match_count = sum(count for text, count in sample if predicate(text))
        return match_count / sum(count for _, count in sample)

    if not value_count:
        return "notes"
    is_mostly_unique = len(set(map(normalize_text, level_counts))) > max(0.8 * value_count, 4)
    if estimate_fraction(is_date) >= 0.8:
        return "date"
    if is_mostly_unique and estimate_fraction(_TIME_OF_DAY.fullmatch) >= 0.8:
        return "date"
    has_digits = estimate_fraction(re.compile(r"\d").search) >= 0.8
    if tokens & _DATE_TOKENS and has_digits:
        return "date"
    if is_notes_heading(heading) or is_mostly_missing(text_counts):
        return "notes"
    has_many_levels = level_count > max(value_count / 2, _HIGH_CARDINALITY_THRESHOLD)
    is_high_cardinality = is_mostly_unique or has_many_levels
    if is_high_cardinality and estimate_fraction(lambda text: text.count(" ") >= 2) > 0.5:
        return "notes"
    # "sample" S1, S1, S2 identifies replicates, but "catalyst id" C1, C1, C2 is a category.
    identifies_rows = is_high_cardinality or (has_digits and tokens & _ENTITY_TOKENS)
    if _is_definite_identifier(tokens) or (_is_possible_identifier(tokens) and identifies_rows):
        return "identifier"
    # S01, S02... differ only in their digits; TiO2, Al2O3... do not.
    is_serial = (
        has_digits and len({re.sub(r"\d+", "", text) for text in level_counts}) <= level_count / 4
    )
    return "identifier" if is_mostly_unique and (is_serial or has_many_levels) else "category"


def is_date_heading(heading: str) -> bool:
    """Return whether `heading` has a word such as "date"."""
    return bool(_tokenize_heading(heading) & _DATE_TOKENS)


def is_notes_heading(heading: str) -> bool:
    """Return whether `heading` names a free-text column, such as "Comments"."""
    return bool(_tokenize_heading(heading) & _NOTE_TOKENS)


def is_mostly_missing(text_counts: Counter[str]) -> bool:
    """Return whether more than half of the cells in `text_counts` are missing values."""
    return 2 * _drop_missing(text_counts).total() < text_counts.total()


def merge_levels(text_counts: Counter[str]) -> dict[str, str]:
    """Merge the category levels that differ only in case or whitespace.

    Args:
        text_counts: The frequency of each cell text.

    Returns:
        A map from each non-missing text to its most frequent variant. It is the identity if all
        variants are distinct chemical formulas, such as "Co" and "CO", or if the texts are SMILES
        strings or a design's patterns.
    """
    canonical_texts: dict[str, str] = {}
    levels = {
        text: canonical_texts.setdefault(normalize_text(text), text)
        for text, _ in _drop_missing(text_counts).most_common()
    }
    merged_pairs = [{text, level} for text, level in levels.items() if text != level]
    if (
        all(pair in _CASE_SENSITIVE_PAIRS for pair in merged_pairs)
        or are_design_patterns(levels)
        or are_smiles(levels)
    ):
        return {text: text for text in levels}
    return levels


def _drop_missing(text_counts: Counter[str]) -> Counter[str]:
    # In a two-level design coded "+" and "-", "-" is a level.
    exempt = {"-", "–"} if "+" in text_counts else set()
    if are_design_patterns(patterns := text_counts.keys() - {""}):
        exempt = patterns
    return Counter(
        {text: n for text, n in text_counts.items() if text in exempt or not is_missing(text)}
    )


def _is_possible_identifier(tokens: set[str]) -> bool:
    return bool(tokens) and ("id" in tokens or tokens <= _ENTITY_TOKENS | _ID_TOKENS)


def _is_definite_identifier(tokens: set[str]) -> bool:
    """Return whether `tokens` are unambiguous, like "Run no." and unlike "ID" (inner diameter)."""
    has_entity_and_id = tokens & _ENTITY_TOKENS and tokens & _ID_TOKENS
    return bool(has_entity_and_id) and _is_possible_identifier(tokens)
