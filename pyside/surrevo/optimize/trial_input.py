"""Validating what a caller reports about a trial."""

import math
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from surrevo.config.outcome_words import BOOLEAN_WORDS, make_word_key
from surrevo.config.schema import ColumnSchema
from surrevo.domain.derived import update_derived
from surrevo.domain.expression import evaluate_or_nan
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.domain.problem import Problem
from surrevo.domain.trial import TrialStatus
from surrevo.errors import InputError, check_choice, error_context
from surrevo.formatting import format_quoted
from surrevo.objective import Array
from surrevo.optimize.levels import escape_level


def parse_point(problem: Problem, schema: ColumnSchema, params: Any) -> Array:
    """Return the point for a mapping from parameter names to values, shape (d,).

    A fixed or derived parameter may be absent. A value may lie outside the bounds.
    """
    params = _to_mapping(params, "params")
    _check_names(params, list(problem.indices), "parameter")
    derived_names, point = (
        {each.name for each in problem.derived},
        np.empty(len(problem.parameters)),
    )
    for j, parameter in enumerate(problem.parameters):
        if (name := parameter.name) in params:
            with error_context(column=name, value=params[name]):
                value = escape_level(params[name]) if parameter.levels else params[name]
                point[j] = schema.parse_value(parameter, value, repr(name))
                if parameter.is_integer and point[j] % 1:
                    raise InputError(f"{name!r} is an integer; got {params[name]!r}")
        elif name in derived_names or parameter.fixed_value is not None:
            point[j] = np.nan if name in derived_names else parameter.fixed_value
        else:
            raise InputError(f"params has no value for {name!r}", column=name)
    return update_derived(problem.derived, point[None], list(problem.indices), problem.indices)[0]


def parse_report(
    problem: Problem, schema: ColumnSchema, point: Array, values: Any, status: Any
) -> tuple[TrialStatus, Array, Array]:
    """Return a finished trial's status, its point with any nuisance values, and its outcomes.

    A NaN or infinite value makes the trial failed. A failed trial has no outcomes. None and
    `pd.NA` mean that a value was not measured.
    """
    if status is not None:
        with error_context(option="status"):
            check_choice("status", status, (TrialStatus.COMPLETED, TrialStatus.FAILED))
    names = [outcome.name for outcome in problem.outcomes if outcome.formula is None]
    nuisances = [each for each in problem.parameters if each.is_nuisance]
    values = _select_reported(values, names, [*names, *(each.name for each in nuisances)])
    for outcome in problem.outcomes:
        if outcome.is_binary and outcome.name in values:
            values[outcome.name] = _parse_binary(outcome.name, values[outcome.name])
    measured = {name: _parse_outcome(name, values[name]) for name in names if name in values}
    is_failed = status == TrialStatus.FAILED or not all(map(math.isfinite, measured.values()))
    if not is_failed and not measured:
        raise InputError(f"give a value for {format_quoted(names)}, or status='failed'")
    point = point.copy()
    for nuisance in [each for each in nuisances if each.name in values]:
        with error_context(column=(name := nuisance.name), value=values[name]):
            point[problem.indices[name]] = schema.parse_value(nuisance, values[name], repr(name))
    if is_failed:
        return TrialStatus.FAILED, point, np.full(len(problem.outcomes), np.nan)
    columns = dict(zip(problem.indices, point[:, None], strict=True))
    columns |= {name: np.array([measured.get(name, np.nan)]) for name in names}
    y = [evaluate_or_nan(outcome.formula or outcome.name, columns) for outcome in problem.outcomes]
    return TrialStatus.COMPLETED, point, np.concatenate(y)


def parse_outcomes(values: Any, outcomes: list[str], known: list[str]) -> dict[str, Any]:
    """Return a function's result by name, as numbers or words.

    Args:
        outcomes: At least one of these must have a value.
        known: The names that may have one.
    """
    values = _select_reported(values, outcomes, known)
    if values.keys().isdisjoint(outcomes):
        raise InputError(f"the function gave no value for {format_quoted(outcomes)}")
    return {n: v if isinstance(v, str) else _parse_outcome(n, v) for n, v in values.items()}


def has_non_finite_value(values: Any) -> bool:
    """Return whether a function's result, a number or a mapping, has NaN or infinity."""
    for name, value in values.items() if hasattr(values, "items") else [("", values)]:
        with suppress(InputError):
            if not math.isfinite(_parse_outcome(name, value)):
                return True
    return False


def _select_reported(values: Any, outcomes: list[str], known: list[str]) -> dict[str, Any]:
    """Return the values that are not missing, by name. A bare one is that of the only outcome."""
    if values is None:
        return {}
    if not hasattr(values, "items"):
        if len(outcomes) > 1:
            message = f"values must map the outcomes {format_quoted(outcomes)} to numbers"
            raise InputError(f"{message}; got {values!r}", value=values)
        values = {outcomes[0]: values}
    _check_names(values := dict(values.items()), known, "outcome")
    return {name: v for name, v in values.items() if v is not None and v is not pd.NA}


def _parse_binary(name: str, value: Any) -> float:
    """Accept 0, 1, a boolean, a word such as "pass", or NaN for a failed trial."""
    is_word = isinstance(value, str)
    number = BOOLEAN_WORDS.get(make_word_key(value)) if is_word else _parse_outcome(name, value)
    if number is None or (math.isfinite(number) and number not in (0, 1)):
        message = f"{name!r} must be 'pass', 'fail', a boolean, 0 or 1; got {value!r}"
        raise InputError(message, column=name, value=value)
    return number


def _parse_outcome(name: str, value: Any) -> float:
    if np.ma.is_masked(value) and np.size(value) == 1:
        return math.nan
    # NumPy scalars and arrays of one element, and tensors, convert through `item`.
    number = value.item() if hasattr(value, "item") and np.prod(np.shape(value)) == 1 else value
    if not isinstance(number, Real | Decimal):
        raise InputError(f"{name!r} must be a number; got {value!r}", column=name, value=value)
    try:
        result = float(number)
    except OverflowError:
        result = MAX_MAGNITUDE
    if MAX_MAGNITUDE <= abs(result) < math.inf:
        message = (
            f"{name!r} must be below {MAX_MAGNITUDE:g}; got {value!r}. Report a failure as NaN"
        )
        raise InputError(message, column=name, value=value)
    return result


def _to_mapping(value: Any, argument: str) -> Mapping[str, Any]:
    if not hasattr(value, "items"):
        raise InputError(f"{argument} must map names to values; got {value!r}", value=value)
    return dict(value.items())


def _check_names(given: Mapping[str, Any], known: list[str], kind: str) -> None:
    if unknown := [name for name in given if name not in known]:
        message = f"there is no {kind} {unknown[0]!r}; the names are {format_quoted(known)}"
        raise InputError(message, column=str(unknown[0]))
