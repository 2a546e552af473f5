"""A problem from the options alone, with no table to name or describe its columns."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from surrevo.config.derived import (
    parse_derived_parameters,
    parse_formula_outcome,
)
from surrevo.config.options import (
    OBJECTIVE_KEYWORDS,
    DesignKeywords,
    GoalKeywords,
    select_options,
)
from surrevo.config.outcome_words import (
    BOOLEAN_WORDS,
    find_word_comparisons,
    make_word_key,
    remove_compared_words,
)
from surrevo.config.problem import parse_problem
from surrevo.config.requirements import list_formulas
from surrevo.config.schema import ColumnSchema, key_by_column, to_list
from surrevo.config.tokens import list_identifiers, parse_lookup_key, quote_headings, split_clauses
from surrevo.domain.levels import format_level, is_plain_number
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter
from surrevo.domain.problem import Problem
from surrevo.errors import InputError, error_context
from surrevo.names import find_column, make_name_key

MAX_PARAMETERS = 200
LOG_SCALE_RATIO = 500
"""A parameter whose bounds have at least this ratio is on a log scale by default."""
_RANGE_SAMPLE_SIZE = 512
_LIMIT_KEYWORDS = ("bounds", "levels", "fixed")

type Limits = dict[str, dict[str, Any]]
"""The `_LIMIT_KEYWORDS`, each keyed by column name."""


def parse_declared_problem(
    options: Mapping[str, Any],
    *,
    is_rounded: bool,
    describe: Callable[[Parameter], Parameter] = lambda parameter: parameter,
) -> tuple[Problem, ColumnSchema]:
    """Return the problem that `options` declare, and the schema of its columns.

    A parameter is a column with `bounds`, `levels`, a `fixed` value or a `derived` formula. An
    outcome is a column that `results`, an objective or `require` names.

    Args:
        is_rounded: Whether derived parameters are rounded for display.
        describe: Returns a parameter with its levels' properties attached.

    Raises:
        InputError: If an option is invalid, or a parameter's range is unknown.
    """
    limits = _get_limits(options)
    formulas = key_by_column("derived", options.get("derived"), _check_name)
    outcome_names = _list_outcomes(options, limits | {"derived": formulas})
    names = [n for n in dict.fromkeys(chain(*limits.values(), formulas)) if n not in outcome_names]
    if not 1 <= len(names) <= MAX_PARAMETERS:
        raise InputError(
            f"a design takes bounds or levels for 1 to {MAX_PARAMETERS} inputs; got {len(names):,}",
            option="bounds",
        )
    flagged = {}
    for keyword in ("categories", "nuisance", "log_scale"):
        prefix = f"{keyword} takes inputs that have bounds or levels: "
        with error_context(prefix, option=keyword):
            flagged[keyword] = [find_column(names, each) for each in to_list(options.get(keyword))]
    parameters = []
    for name in names:
        with error_context(column=name):
            parameter = Parameter(name, 0, 0) if name in formulas else _build(name, limits, flagged)
            if options.get("log_scale") is not None:
                parameter = _set_scale(parameter, is_logarithmic=name in flagged["log_scale"])
        parameters.append(replace(describe(parameter), is_nuisance=name in flagged["nuisance"]))
    schema = _build_schema(parameters, outcome_names)
    if formulas:
        schema = _build_schema(_estimate_derived_ranges(schema, formulas, limits), outcome_names)
    schema = _mark_binary_outcomes(schema, options)
    derived = parse_derived_parameters(formulas, schema, {} if is_rounded else None)
    texts = list_formulas(options, schema)
    formula_outcomes = [parse_formula_outcome(text, schema) for text in texts]
    schema = replace(schema, outcomes=[*schema.outcomes, *formula_outcomes])
    # A nuisance's levels describe it, and limit no search.
    levels = {n: cells for n, cells in limits["levels"].items() if n not in flagged["nuisance"]}
    return parse_problem(schema, {**options, "levels": levels}, derived), schema


def select_design_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a design needs of a campaign's options, with one spelling for each column.

    A column that an objective or a constraint names is a result, unless it has limits of its own.
    A nuisance becomes a result too, since it is filled in after the run.
    """
    limits, columns = _get_limits(options), list[str]()

    def resolve(name: str, *, allow_prefix: bool = False) -> str:
        with suppress(InputError):
            if allow_prefix or make_name_key(name) in map(make_name_key, columns):
                return find_column(columns, name)
        columns.append(name)
        return name

    selected = select_options(options, DesignKeywords) | select_options(options, GoalKeywords)
    formulas = key_by_column("derived", options.get("derived"), _check_name)
    # A lookup has no table yet, so its column stays empty.
    limits["derived"] = {n: text for n, text in formulas.items() if not parse_lookup_key(text)}
    for keyword, by_column in limits.items():
        selected[keyword] = {resolve(name): value for name, value in by_column.items()}
    goals = [g for key in (*OBJECTIVE_KEYWORDS, "results") for g in to_list(options.get(key))]
    declared = to_list(options.get("results"))
    results = _list_objective_outcomes(goals, limits, declared)
    for column in to_list(options.get("nuisance")):
        results.append(name := resolve(_check_name(column), allow_prefix=True))
        for keyword in limits:
            selected[keyword].pop(name, None)
    tables = key_by_column("properties", options.get("properties"), _check_name)
    selected["properties"] = {resolve(n, allow_prefix=True): table for n, table in tables.items()}
    results = [*map(resolve, results)]
    for keyword in selected.keys() & {"maximize", "minimize"}:
        parts = {goal: _split_objective(goal, declared) for goal in to_list(selected[keyword])}
        selected[keyword] = [g if len(p) > 1 else resolve(p[0]) for g, p in parts.items()]
    inputs = [name for name in columns if name not in results]
    for keyword in ("log_scale", "categories"):
        flagged = []
        for column in to_list(options.get(keyword)):
            with suppress(InputError):
                flagged.append(find_column(inputs, column))
        # A setup lists no log scale if its table shows none, which must not override the bounds.
        selected[keyword] = flagged or None
    for keyword in ("constraints", "require"):
        for text in to_list(options.get(keyword)):
            for clause in split_clauses(quote_headings(str(text), columns)):
                words = _list_column_words(clause, columns, limits, has_cost="cost" in options)
                named = [resolve(word, allow_prefix=True) for word in words]
                is_outcome = keyword == "require" and len({*named}) == 1
                results += [name for name in named if is_outcome or name not in inputs]
    return selected | {"results": results}


def list_label_categories(options: Mapping[str, Any]) -> list[str]:
    """Return the columns in option `categories` that have a level other than a plain number.

    Raises:
        InputError: If `categories` names a column that has no limits or formula.
    """
    limits = _get_limits(options)
    formulas = key_by_column("derived", options.get("derived"), _check_name)
    columns = list(dict.fromkeys(chain(*limits.values(), formulas)))
    with error_context("categories takes inputs that have bounds or levels: ", option="categories"):
        names = [find_column(columns, each) for each in to_list(options.get("categories"))]
    levels = {
        name: to_list(limits["levels"].get(name, limits["fixed"].get(name))) for name in names
    }
    return [
        name for name in names if not all(map(is_plain_number, map(format_level, levels[name])))
    ]


def resembles_formula(text: str) -> bool:
    """Return whether an objective is a formula. With no table, only an operator shows that."""
    return len(list_identifiers(text)) > 1 and bool(re.search(r"\*| [-+/] ", text))


def _get_limits(options: Mapping[str, Any]) -> Limits:
    limits = {}
    for keyword in _LIMIT_KEYWORDS:
        with error_context(option=keyword):
            limits[keyword] = key_by_column(keyword, options.get(keyword), _check_name)
    return limits


def _list_outcomes(options: Mapping[str, Any], limits: Limits) -> list[str]:
    objectives = [each for key in OBJECTIVE_KEYWORDS for each in to_list(options.get(key))]
    names = [*map(_check_name, to_list(options.get("results")))]
    names += _list_objective_outcomes(objectives, limits, names)
    limited = [*chain(*limits.values())]
    for text in to_list(options.get("require")):
        known = list(dict.fromkeys([*limited, *names]))
        words = _list_column_words(text, known, limits, has_cost=bool(options.get("cost")))
        for word in words:
            with suppress(InputError):
                word = find_column(known, word)
            # An outcome may have bounds too, but in a formula a column with limits is a parameter.
            if word not in limited or len(words) == 1:
                names.append(word)
    return list(dict.fromkeys(names))


def _mark_binary_outcomes(schema: ColumnSchema, options: Mapping[str, Any]) -> ColumnSchema:
    """An outcome is binary if a requirement compares it with a word such as "pass"."""
    names = set()
    for text in to_list(options.get("require")):
        for comparison in find_word_comparisons(quote_headings(str(text), schema.columns)):
            if make_word_key(comparison.word) in BOOLEAN_WORDS.keys() - schema.by_name.keys():
                with suppress(InputError):
                    names.add(schema.find_outcome(comparison.subject).name)
    outcomes = [
        Outcome(each.name, 0.0, 1.0, is_binary=True) if each.name in names else each
        for each in schema.outcomes
    ]
    return replace(schema, outcomes=outcomes)


def _list_column_words(
    text: str, columns: list[str], limits: Limits, *, has_cost: bool
) -> list[str]:
    """Return the identifiers in a constraint that are neither levels nor reserved words."""
    levels = [*limits["fixed"].values(), *chain(*map(to_list, limits["levels"].values()))]
    reserved = {"nonzero", *(format_level(level).casefold() for level in levels)}
    if has_cost:
        reserved.add("cost")
    words = list_identifiers(remove_compared_words(text, columns))
    return [word for word in words if word.casefold() not in reserved]


def _list_objective_outcomes(
    objectives: list[Any], limits: Limits, results: list[Any]
) -> list[str]:
    """In a formula, a column with limits of its own is a parameter."""
    parameter_keys = {make_name_key(name) for name in chain(*limits.values())}
    return [
        name
        for names in (_split_objective(objective, results) for objective in objectives)
        for name in names
        if len(names) == 1 or make_name_key(name) not in parameter_keys
    ]


def _split_objective(objective: Any, results: list[Any]) -> list[str]:
    """Return its columns. One of the declared `results`, such as "L* value", is no formula."""
    if isinstance(objective, int):
        return ["result"]
    name = _check_name(objective)
    return list_identifiers(name) if resembles_formula(name) and name not in results else [name]


def _check_name(column: Any) -> str:
    if not isinstance(column, str) or not column.strip():
        raise InputError(f"with no table, a column needs a name; got {column!r}", value=column)
    return column.strip()


def _build_schema(parameters: list[Parameter], outcome_names: list[str]) -> ColumnSchema:
    magnitudes = {each.name: max(abs(each.low), abs(each.high)) for each in parameters}
    magnitudes |= dict.fromkeys(outcome_names, 100.0)
    return ColumnSchema([*magnitudes], parameters, [*map(Outcome, outcome_names)], magnitudes)


def _build(name: str, limits: Limits, flagged: Mapping[str, Collection[str]]) -> Parameter:
    if name in limits["bounds"]:
        with error_context(option="bounds"):
            return _build_from_bounds(name, limits["bounds"][name])
    cells = to_list(limits["levels"].get(name, [limits["fixed"].get(name)]))
    if not cells or not all(map(format_level, cells)):
        raise InputError(f"the levels of {name!r} must not be empty", option="levels")
    texts = pd.Series([format_level(cell).removesuffix("%") for cell in cells])
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.isna().any() or name in flagged["categories"]:
        return Parameter(name, 0, 0, (format_level(cells[0]),)).with_levels(cells)
    is_percent = "%" in format_level(cells[0])
    low, high = numbers.agg(["min", "max"]) / (100 if is_percent else 1)
    return Parameter(name, low, high, is_percent=is_percent)


def _build_from_bounds(name: str, ends: Any) -> Parameter:
    parameter = Parameter(name, 0, 0, is_percent=any("%" in str(end) for end in to_list(ends)))
    low, high = ColumnSchema([name], [parameter], [], {}).parse_range(name, ends)
    if low is None or high is None:
        raise InputError(f"with no table, {name!r} needs both of its bounds", value=ends)
    threshold = low if 0 < low * LOG_SCALE_RATIO <= high else 0.0
    return replace(parameter, low=low, high=high, linear_threshold=threshold)


def _set_scale(parameter: Parameter, *, is_logarithmic: bool) -> Parameter:
    if is_logarithmic and (parameter.levels or parameter.low < 0 or parameter.high <= 0):
        message = f"a log scale takes numbers from 0 up, which {parameter.name!r} does not hold"
        raise InputError(message, option="log_scale")
    threshold = parameter.low or parameter.high / LOG_SCALE_RATIO
    return replace(parameter, linear_threshold=threshold if is_logarithmic else 0.0)


def _estimate_derived_ranges(
    schema: ColumnSchema, formulas: Mapping[str, str], limits: Limits
) -> list[Parameter]:
    """Give each derived parameter its bounds, or else its range over random values of the rest."""
    rng, parameters = np.random.default_rng(0), {each.name: each for each in schema.parameters}
    values = {}
    for name, each in parameters.items():
        sample = rng.uniform(each.low, each.high, _RANGE_SAMPLE_SIZE)
        values[name] = sample.round() if each.levels else sample
    for derived in parse_derived_parameters(formulas, schema, None):
        name = derived.name
        values[name] = derived.evaluate(values)
        if np.isnan(values[name]).all():
            message = f"the formula of {name!r} has no value within the bounds"
            raise InputError(message, option="derived", column=name, value=formulas[name])
        parameters[name] = Parameter(name, np.nanmin(values[name]), np.nanmax(values[name]))
        if (ends := to_list(limits["bounds"].get(name))) and {None, ""}.isdisjoint(ends):
            with error_context(option="bounds", column=name):
                parameters[name] = _build_from_bounds(name, ends)
    return list(parameters.values())
