"""Returning each level as the object that the caller declared.

A `Parameter` stores a level as a text or a float, as a table would. A function needs the original:
the text "False" is true, and 32.0 is not a valid size.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from surrevo.config.schema import ColumnSchema, key_by_column, to_list
from surrevo.domain.parameter import Parameter
from surrevo.domain.problem import Problem
from surrevo.errors import InputError

type DeclaredLevels = Mapping[str, Mapping[float, Any]]
"""By parameter name and then by entry of a point, the object that was declared."""


def escape_level(level: Any) -> Any:
    """Return `level`, or its text if it is None, which a parser takes for a missing value."""
    return "None" if level is None else level


def escape_levels(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` with a list of escaped levels for each parameter in `levels`."""
    if not isinstance(levels := options.get("levels"), Mapping):
        return dict(options)
    return {**options, "levels": {n: [*map(escape_level, to_list(v))] for n, v in levels.items()}}


def collect_declared_levels(
    problem: Problem, schema: ColumnSchema, options: Mapping[str, Any]
) -> DeclaredLevels:
    """Return the objects in `levels`, `fixed` and `candidates`. The first declaration applies.

    Raises:
        InputError: If two unequal values in `levels` are parsed as the same level.
    """
    declared: dict[str, dict[float, Any]] = {}
    for option, parameter, levels in _iterate_declarations(problem, schema, options):
        by_entry = declared.setdefault(name := parameter.name, {})
        entries = parameter.encode(pd.Series([*map(escape_level, levels)], dtype=object))
        for entry, level in zip(entries.tolist(), levels, strict=True):
            if np.isnan(entry) or parameter.is_integer:
                continue
            first = by_entry.setdefault(entry, level)
            if option == "levels" and first != level:
                message = f"the levels {first!r} and {level!r} of {name!r} are indistinguishable"
                raise InputError(message, option=option, column=name, value=level)
    return declared


def _iterate_declarations(
    problem: Problem, schema: ColumnSchema, options: Mapping[str, Any]
) -> Iterator[tuple[str, Parameter, list[Any]]]:
    for option in ("levels", "fixed"):
        given = key_by_column(option, options.get(option), lambda name: schema.find(name).name)
        for name in given.keys() & problem.indices.keys():
            levels = to_list(given[name]) if option == "levels" else [given[name]]
            yield option, problem.get_parameter(name), levels
    if (candidates := options.get("candidates")) is not None:
        for parameter in problem.parameters:
            cells = candidates.get(parameter.name)
            if cells is not None and not pd.api.types.is_float_dtype(cells):
                yield "candidates", parameter, cells.dropna().unique().tolist()
