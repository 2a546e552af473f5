"""Parsing outcome cells into values, censoring directions, and pending or failed flags."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from surrevo.advisor.setup import MEANINGS
from surrevo.advisor.table import TypedTable, find_column, read_table
from surrevo.arrays import Mask
from surrevo.config.outcome_words import make_word_key
from surrevo.config.schema import LARGEST_FRACTION
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.errors import InputError, error_context
from surrevo.formatting import format_rows
from surrevo.objective import Array

_TOKENS_BY_MEANING = {
    "failed": "failed, fail, failure",
    "pending": "pending, tbd, to do, todo, planned, queued, running, in progress, under way",
    "unknown": "unknown, missing, not measured",
    "low": "trace, traces, <lod, < lod, <loq, < loq, not detected",
    "high": "quant, quantitative",
}
DEFAULT_TOKEN_MEANINGS = {
    token: meaning for meaning, tokens in _TOKENS_BY_MEANING.items() for token in tokens.split(", ")
}


class OutcomeCells(NamedTuple):
    """One outcome column. `censoring` is -1 for left-censored, 1 for right-censored, else 0."""

    values: Array
    censoring: Array
    is_pending: Mask
    is_failed: Mask


@error_context(option="words")
def get_token_meanings(table: TypedTable, name: str, token_meanings: Any) -> dict[str, str | float]:
    """Resolve option `words` for one outcome.

    Args:
        table: The trial table.
        name: The outcome column.
        token_meanings: Maps a token to its meaning, or a column to such a mapping.

    Returns:
        One of `MEANINGS`, or a number, for each token key.

    Raises:
        InputError: If `token_meanings` is malformed, or names an unknown column.
    """
    if not isinstance(token_meanings, Mapping):
        raise InputError(
            f"words must map each text to its meaning; got {token_meanings!r}", value=token_meanings
        )
    meanings = {
        text: meaning
        for text, meaning in token_meanings.items()
        if not isinstance(meaning, Mapping)
    }
    for column in token_meanings.keys() - meanings.keys():
        if find_column(list(table.kinds), column) == name:
            meanings |= token_meanings[column]
    return {
        make_word_key(text): _parse_meaning(table, name, text, meaning_spec)
        for text, meaning_spec in meanings.items()
    }


def read_outcome(
    table: TypedTable, name: str, token_meanings: Any, is_excluded: Mask
) -> OutcomeCells:
    """Parse an outcome column. A blank means "pending", and an undeclared token "unknown".

    Args:
        table: The trial table.
        name: The outcome column.
        token_meanings: The value of option `words`.
        is_excluded: The rows whose value becomes NaN.

    Returns:
        The parsed cells, one for each row.
    """
    meanings = {"": "pending", **get_token_meanings(table, name, token_meanings)}
    values = table.frame[name].to_numpy(float, copy=True)
    censoring = np.array(table.censored.get(name, np.zeros(len(values))), dtype=float)
    codes, distinct = pd.factorize(table.words[name].fillna(""))
    keys = [make_word_key(text) or text for text in distinct]
    cell_meanings = np.array([meanings.get(key, "unknown") for key in keys], object)[codes]
    cell_meanings[~np.isnan(values)] = None
    for key, meaning in meanings.items():
        cell_meanings[(values == pd.to_numeric(key, errors="coerce")) & (censoring == 0)] = meaning
    has_meaning = pd.notna(cell_meanings)
    values[has_meaning] = pd.to_numeric(cell_meanings[has_meaning], errors="coerce")
    values[is_excluded] = np.nan
    if len(positive := values[values > 0]):
        for meaning, direction, limit in (("low", -1, positive.min()), ("high", 1, positive.max())):
            values[cell_meanings == meaning], censoring[cell_meanings == meaning] = limit, direction
    return OutcomeCells(values, censoring, cell_meanings == "pending", cell_meanings == "failed")


def read_standard_errors(table: TypedTable, column: str, rows: Mask) -> Array:
    """Return the standard errors in `column` for the masked `rows`, with the median for blanks.

    Raises:
        InputError: If one is negative, or there are none.
    """
    errors = read_table(table, numbers=[column]).frame[column][rows]
    if len(negative_rows := errors.index[errors < 0]):
        raise InputError(
            f"the standard error {column!r} is negative in {format_rows(negative_rows.tolist())}",
            option="errors",
            column=column,
            row=int(negative_rows[0]),
            value=float(errors[errors < 0].iloc[0]),
        )
    if not (errors < MAX_MAGNITUDE).any():
        raise InputError(
            f"the standard error {column!r} holds no numbers", option="errors", column=column
        )
    return errors.fillna(errors.median()).clip(upper=MAX_MAGNITUDE).to_numpy(float)


def _parse_meaning(table: TypedTable, name: str, text: object, meaning: Any) -> str | float:
    if (key := make_word_key(meaning)) in MEANINGS:
        return key
    number = float(pd.to_numeric(key.removesuffix("%"), errors="coerce"))
    if not abs(number) < MAX_MAGNITUDE:
        raise InputError(
            f"{text!r} can mean {', '.join(MEANINGS)} or a number; got {meaning!r}",
            column=name,
            value=meaning,
        )
    if name in table.percent and abs(number) > LARGEST_FRACTION and not key.endswith("%"):
        raise InputError(
            f"{name!r} holds percentages, so write the meaning of {text!r} as {key}%",
            column=name,
            value=meaning,
        )
    return number / 100 if key.endswith("%") and name in table.percent else number
