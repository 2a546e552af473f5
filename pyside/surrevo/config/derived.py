"""Parsing the formulas of derived parameters and of objectives."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surrevo.config.options import OBJECTIVE_KEYWORDS
from surrevo.config.parser import parse_formula
from surrevo.config.schema import ColumnSchema, to_list
from surrevo.config.tokens import is_formula, parse_lookup_key
from surrevo.domain.constraint import ValuesByName
from surrevo.domain.derived import (
    DerivedParameter,
    FormulaParameter,
    LookupParameter,
    sort_by_dependency,
)
from surrevo.domain.expression import is_nonnegative
from surrevo.domain.outcome import Outcome
from surrevo.domain.precision import find_last_digit, get_decimal_step
from surrevo.errors import InputError, error_context
from surrevo.objective import Array


def parse_derived_parameters(
    formulas: Mapping[str, str], schema: ColumnSchema, values: ValuesByName | None
) -> list[DerivedParameter]:
    """Return the derived parameters of `formulas`, each after its sources.

    Args:
        values: Each parameter's value in every trial. They supply a lookup's table, and the
            precision to which a formula is rounded. With None, formulas are not rounded.

    Raises:
        InputError: If a formula is invalid, cyclic, or depends on an outcome or a nuisance.
    """
    derived = []
    for name, text in formulas.items():
        with error_context(option="derived", column=name, value=text):
            derived.append(each := _parse_derived(name, text, schema, values))
            for source in map(schema.find_parameter, each.sources):
                if source.is_nuisance:
                    raise InputError(f"{name!r} follows the nuisance {source.name!r}, so ignore it")
    return sort_by_dependency(derived)


def list_formula_objectives(options: Mapping[str, Any], columns: Iterable[str]) -> list[str]:
    """Return the objectives that are formulas, such as "2 * taste - fat", and not columns."""
    objectives = [each for key in OBJECTIVE_KEYWORDS for each in to_list(options.get(key))]
    return list(dict.fromkeys(text for text in objectives if is_formula(text, list(columns))))


def parse_formula_outcome(text: str, schema: ColumnSchema) -> Outcome:
    """Return the outcome that a formula defines. It is named by its text."""
    with error_context(value=text):
        formula = parse_formula(text, schema, "goal")
    return Outcome(text, low=0.0 if is_nonnegative(formula) else -math.inf, formula=formula)


def _parse_derived(
    name: str, text: str, schema: ColumnSchema, values: ValuesByName | None
) -> DerivedParameter:
    parameter, empty = schema.find_parameter(name), np.empty(0)
    own_values = (values or {}).get(name, empty)
    if key := parse_lookup_key(text):
        key = schema.find_parameter(key).name
        return _build_lookup(name, key, (values or {}).get(key, empty), own_values)
    if parameter.levels:
        raise InputError(f"{name!r} is a category, so its formula must be like 'lookup(column)'")
    formula = FormulaParameter(name, parse_formula(text, schema))
    has_integer_terms = formula.terms and all(weight % 1 == 0 for weight in formula.terms.values())
    if values is None or has_integer_terms or not parameter.varies:
        return formula
    step, known = (
        get_decimal_step(parameter.high - parameter.low),
        own_values[~np.isnan(own_values)],
    )
    if len(known):
        step = min(find_last_digit(known) / 10 or math.inf, step)
    return replace(formula, step=step)


def _build_lookup(name: str, key: str, keys: Array, values: Array) -> LookupParameter:
    """Each key gets its most frequent value."""
    counts = pd.DataFrame({"key": keys, "value": values}).value_counts(sort=False)
    if counts.empty:
        raise InputError(f"{name!r} has no values to look up")
    pairs = counts.sort_index().groupby(level="key").idxmax()
    return LookupParameter(name, key, *np.array(pairs.tolist()).T)
