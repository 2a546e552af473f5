"""Derived parameters, whose values are computed from other parameters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np

from surrevo.domain.constraint import ValuesByName
from surrevo.domain.expression import (
    Expression,
    LinearTerms,
    evaluate_or_nan,
    format_expression,
    list_variables,
    to_linear_terms,
)
from surrevo.domain.precision import remove_rounding_error
from surrevo.errors import InputError
from surrevo.formatting import format_quoted
from surrevo.objective import Array


@dataclass(frozen=True, eq=False)
class LookupParameter:
    """Has the value `values[i]` where the parameter `key` is `keys[i]`. `keys` is sorted."""

    name: str
    key: str
    keys: Array
    values: Array

    @property
    def sources(self) -> list[str]:
        return [self.key]

    def evaluate(self, values: ValuesByName) -> Array:
        """Return its values, with NaN for an unknown key."""
        keys = values[self.key]
        nearest = np.searchsorted((self.keys[1:] + self.keys[:-1]) / 2, keys)
        is_known = np.abs(self.keys[nearest] - keys) <= 1e-9 * np.abs(keys)
        return np.where(is_known, self.values[nearest], np.nan)


@dataclass(frozen=True, eq=False)
class FormulaParameter:
    """Has the value of `expression`, rounded to a multiple of `step` unless that is 0."""

    name: str
    expression: Expression
    step: float = 0.0

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(list_variables(self.expression)))

    @property
    def text(self) -> str:
        return format_expression(self.expression)

    @property
    def terms(self) -> LinearTerms | None:
        """The coefficients, if the expression is linear."""
        return to_linear_terms(self.expression)

    def evaluate(self, values: ValuesByName) -> Array:
        """Return its values, with NaN where it is undefined, as after a division by zero."""
        is_defined = ~np.isnan(exact := evaluate_or_nan(self.expression, values))
        exact = np.where(is_defined, exact, 0)
        rounded = np.round(exact / self.step) * self.step if self.step else exact
        return np.where(is_defined, remove_rounding_error(rounded, rounded), np.nan)


type DerivedParameter = LookupParameter | FormulaParameter


def sort_by_dependency(derived: Sequence[DerivedParameter]) -> list[DerivedParameter]:
    """Return `derived` with each after its sources, or raise `InputError` for a cycle."""
    by_name = {each.name: each for each in derived}
    graph = {each.name: [name for name in each.sources if name in by_name] for each in derived}
    try:
        return [by_name[name] for name in TopologicalSorter(graph).static_order()]
    except CycleError as error:
        cycle = error.args[1][1:]
        message = f"{format_quoted(cycle)} cannot follow from itself"
        raise InputError(message, option="derived", column=cycle[0]) from None


def update_derived(
    derived: Sequence[DerivedParameter], x: Array, names: Sequence[str], changed: Collection[str]
) -> Array:
    """Recompute in place the columns of `x` that depend on the `changed` ones, and return `x`.

    An entry keeps its value where the new one is undefined. `names` labels the columns.
    """
    values, changed = dict(zip(names, x.T, strict=True)), set(changed)
    for each in derived:
        if changed.intersection(each.sources):
            updated = each.evaluate(values)
            np.copyto(values[each.name], updated, where=~np.isnan(updated))
            changed.add(each.name)
    return x
