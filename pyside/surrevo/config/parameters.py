"""Parsing the options that limit single parameters."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from surrevo.config.schema import ColumnSchema, key_by_column, to_list
from surrevo.domain.parameter import MAX_LEVELS, Parameter, Range
from surrevo.domain.precision import is_on_grid
from surrevo.errors import InputError, error_context
from surrevo.objective import Array


def parse_parameters(
    schema: ColumnSchema,
    options: Mapping[str, Any],
    bounds: Mapping[str, Range],
    observed_values: Mapping[str, Array],
) -> tuple[Parameter, ...]:
    """Return the parameters of `schema` with the limits that `options` and `bounds` declare."""
    limits: dict[str, dict[str, Any]] = {
        parameter.name: {"bounds": bounds.get(parameter.name)} for parameter in schema.parameters
    }
    for keyword, (attribute, parse) in _VALUE_OPTIONS.items():
        for name, value in _key_by_parameter(schema, keyword, options).items():
            with error_context(option=keyword, column=name, value=value):
                limits[name][attribute] = parse(schema, schema.find_parameter(name), value)
    for keyword, attribute in _FLAG_OPTIONS.items():
        with error_context(option=keyword):
            for column in to_list(options.get(keyword)):
                limits[schema.find_parameter(column).name][attribute] = True
    for name, own in limits.items():
        if own.get("is_integer"):
            own.setdefault("step", 1.0)
        if step := own.get("step"):
            origin = _select_origin(step, own["bounds"], observed_values.get(name, np.zeros(1)))
            own["step_origin"] = 0.0 if own.get("is_integer") and origin % 1 else origin
    return tuple(replace(parameter, **limits[parameter.name]) for parameter in schema.parameters)


def add_declared_levels(schema: ColumnSchema, options: Mapping[str, Any]) -> ColumnSchema:
    """Return `schema` with the untried levels that the `levels` option names."""
    given = _key_by_parameter(schema, "levels", options)
    parameters = [
        each.with_levels(to_list(given[each.name])) if each.levels and each.name in given else each
        for each in schema.parameters
    ]
    return replace(schema, parameters=parameters)


def _key_by_parameter(
    schema: ColumnSchema, keyword: str, options: Mapping[str, Any]
) -> dict[str, Any]:
    with error_context(option=keyword):
        return key_by_column(keyword, options.get(keyword), lambda c: schema.find_parameter(c).name)


def _select_origin(step: float, bounds: Range | None, observed: Array) -> float:
    """Steps run from bound to bound, or else through the observed values, or else through 0."""
    low, high = bounds or (None, None)
    if low is not None and high is not None and is_on_grid(high, step, low):
        return low
    return float(observed[0]) if is_on_grid(observed, step, observed[0]).all() else 0.0


def _parse_fixed(schema: ColumnSchema, parameter: Parameter, value: Any) -> float:
    return schema.parse_value(parameter, value, f"fixing {parameter.name!r}")


def _parse_levels(schema: ColumnSchema, parameter: Parameter, value: Any) -> tuple[float, ...]:
    cells, subject = to_list(value), f"a level of {parameter.name!r}"
    if not 1 <= len(cells) <= MAX_LEVELS:
        raise InputError(f"{parameter.name!r} takes 1 to {MAX_LEVELS:,} levels; got {len(cells):,}")
    numbers = [schema.parse_value(parameter, cell, subject) for cell in cells]
    if not parameter.levels:
        _check_distinct_texts(parameter.name, cells, numbers)
    return tuple(sorted(set(numbers)))


def _check_distinct_texts(name: str, cells: list[Any], numbers: list[float]) -> None:
    """Raise `InputError` if different texts, such as "1.1" and "1.10", would become one level."""
    texts: dict[float, str] = {}
    for cell, number in zip(cells, numbers, strict=True):
        if isinstance(cell, str) and texts.setdefault(number, cell.strip()) != cell.strip():
            raise InputError(
                f"the levels {texts[number]!r} and {cell!r} of {name!r} are equal as numbers",
                remedy={"categories": [name]},
            )


def _parse_step(schema: ColumnSchema, parameter: Parameter, value: Any) -> float:
    step = schema.parse_number(parameter.name, value, f"the step of {parameter.name!r}")
    if parameter.is_percent and step >= 1 > parameter.high:
        raise InputError(f"{parameter.name!r} holds percentages; write its step as {step:g}%")
    return step


def _parse_tolerance(schema: ColumnSchema, parameter: Parameter, value: Any) -> float:
    name, number = (
        parameter.name,
        value.strip().removeprefix("±") if isinstance(value, str) else value,
    )
    tolerance = schema.parse_number(name, number, f"the tolerance of {name!r}")
    if parameter.is_percent and tolerance > parameter.high and "%" not in str(value):
        raise InputError(f"{name!r} holds percentages; write its tolerance as {tolerance:g}%")
    return tolerance


_VALUE_OPTIONS: Mapping[str, tuple[str, Callable[[ColumnSchema, Parameter, Any], Any]]] = {
    "fixed": ("fixed_value", _parse_fixed),
    "steps": ("step", _parse_step),
    "levels": ("allowed_values", _parse_levels),
    "tolerance": ("tolerance", _parse_tolerance),
}
"""For each option that maps columns to values: the attribute of `Parameter`, and its parser."""
_FLAG_OPTIONS = {"same": "is_shared", "integers": "is_integer"}
"""For each option that lists columns: the attribute that it sets to True."""
