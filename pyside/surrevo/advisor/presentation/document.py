"""`Document`: the one shape in which commands give their answer as JSON."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from surrevo.advisor.setup import Question
from surrevo.optimize.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class DocumentRow:
    """One point. Column names are keys of the mappings only, so none can collide with a field.

    Attributes:
        row: Its 1-based position, or for `predict` its row number in the input table.
        run: Its run number in a campaign.
        batch: Its batch number in a design.
        predictions: By outcome name: "predicted", "lower" and "upper".
        cells: For `predict`, every cell of the input row.
    """

    row: int
    run: int | None = None
    batch: int | None = None
    purpose: str | None = None
    parameters: Mapping[str, Any]
    predictions: Mapping[str, Mapping[str, float]] = frozendict()
    cost: float | None = None
    chance: float | None = None
    support: str | None = None
    nearest_rows: Sequence[int] = ()
    candidate_row: Any = None
    cells: Mapping[str, Any] = frozendict()


@dataclass(frozen=True, kw_only=True)
class Incumbent:
    """The best observed point for the objective `goal`, with the means of its replicates `rows`.

    Attributes:
        censored: For each censored outcome, "<" or ">".
    """

    goal: str | None
    rows: Sequence[int]
    parameters: Mapping[str, Any]
    results: Mapping[str, float]
    censored: Mapping[str, str]
    cost: float | None
    meets_requirements: bool


@dataclass(frozen=True, kw_only=True)
class Document:
    """An answer as plain data. The field names of these classes are the documented JSON keys.

    Attributes:
        results: The names of the outcomes.
        explanation: The problem statement and the diagnostics of the verbose text.
        diagnostics: Those of a design.
    """

    round: int | None = None
    verdict: Verdict | None = None
    results: Sequence[str] = ()
    rows: Sequence[DocumentRow] = ()
    best_measured: Sequence[Incumbent] = ()
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    explanation: Sequence[str] = ()
    questions: Sequence[Question] = ()
    diagnostics: Mapping[str, Any] | None = None


def format_json(document: Document) -> str:
    """Return strict JSON. It is ASCII, with escapes, so every console encoding preserves it."""
    return json.dumps(_convert_value(document), allow_nan=False, indent=2)


def _convert_value(value: Any) -> Any:
    """Return `value` in JSON's types, with None for a missing or infinite number."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _convert_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_convert_value, value)]
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if isinstance(value, int | float) else str(value)
