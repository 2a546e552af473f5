"""Reading the trial table and related tables, which share their read options."""

import hashlib
import pickle
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from surrevo.advisor.table import TypedTable, find_column, read_table
from surrevo.advisor.table.sizes import check_limit
from surrevo.config.options import Column, TableSource
from surrevo.config.schema import to_list
from surrevo.config.tokens import is_formula
from surrevo.errors import InputError
from surrevo.text import normalize_text

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOK_SUFFIXES)


@dataclass(frozen=True)
class HashedSource:
    """A source that compares by name and content digest, for use as a cache key."""

    name: str
    digest: bytes
    content: Any = field(compare=False)

    @classmethod
    def from_content(cls, content: Any, name: str = "") -> Self:
        """Hash the file at path `content`, or else the pickled object."""
        if not isinstance(content, str | PathLike):
            return cls(name, hashlib.sha256(pickle.dumps(content)).digest(), content)
        path = Path(content).expanduser()
        try:
            check_limit(path.stat().st_size, "bytes")
            with path.open("rb") as file:
                return cls(name, hashlib.file_digest(file, "sha256").digest(), path)
        except OSError, InputError:
            return cls(name, bytes(path), path)  # The reader reports the error.


def read_trial_table(
    source: TableSource,
    outcomes: Iterable[Column],
    read_options: Mapping[str, Any],
    categories: Iterable[Column] = (),
) -> TypedTable:
    """Read the trial table.

    Args:
        source: A path, a DataFrame or a parsed table.
        outcomes: The references to outcome columns, which are checked for ambiguity.
        read_options: Keywords for `read_table`.
        categories: The references to columns whose levels keep their text.

    Returns:
        The parsed table.

    Raises:
        InputError: If `source` is unreadable, `read_options` do not apply to it, or an integer in
            `outcomes` is also a column label.
    """
    if isinstance(source, TypedTable):
        if read_options:
            option, value = next(iter(read_options.items()))
            raise InputError(
                f"{', '.join(read_options)} cannot apply to a table that is already read",
                option=option,
                value=value,
            )
        return read_table(source, categories=categories)
    for outcome in outcomes:
        if isinstance(source, pd.DataFrame) and isinstance(outcome, Integral) and outcome in source:
            position = list(source.columns).index(outcome) + 1
            raise InputError(
                f"{outcome} could be a column's label or its position; name the columns "
                f"with text, or give {position - source.shape[1] - 1} "
                f"for the column labelled {outcome}",
                column=str(outcome),
                value=outcome,
            )
    return read_table(source, categories=categories, **read_options)


def list_categories(options: Mapping[str, Any]) -> list[Any]:
    """Return the references to the columns that `options` declare to be categorical."""
    tables = options.get("properties")
    return [*to_list(options.get("categories")), *(tables if isinstance(tables, Mapping) else ())]


def select_read_options(source: TableSource, read_options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `read_options` that apply to the file type of `source`."""
    if not isinstance(source, str | PathLike):
        return {}
    inapplicable = "encoding" if Path(source).suffix.lower() in _WORKBOOK_SUFFIXES else "sheet"
    return {key: value for key, value in read_options.items() if key != inapplicable}


def check_outcome_columns(table: TypedTable, outcomes: Iterable[Column]) -> None:
    """Check that each of `outcomes` is a column or a formula.

    Raises:
        InputError: If one is not. If it labels a row, the message reports a transposed table.
    """
    for outcome in [name for name in outcomes if not is_formula(name, list(table.kinds))]:
        try:
            find_column(list(table.kinds), outcome)
        except InputError:
            labels = table.frame.iloc[:, 0].dropna().astype(str).map(normalize_text)
            matching_rows = labels.index[labels.str.startswith(normalize_text(str(outcome)))]
            if len(matching_rows) == 1 and next(iter(table.kinds.values())) != "number":
                raise InputError(
                    f"{outcome!r} names row {matching_rows[0]}, not a column; "
                    "transpose the table, so that each row is one experiment",
                    row=int(matching_rows[0]),
                    value=outcome,
                ) from None
            raise
