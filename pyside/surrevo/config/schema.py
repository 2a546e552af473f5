"""Resolving column references, and parsing the numbers, levels and percentages of options."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from surrevo.config.options import Column
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter, Range, check_range
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.errors import InputError, check_number, error_context
from surrevo.formatting import format_list
from surrevo.names import find_column

LARGEST_FRACTION = 1.5
"""A column whose magnitude is at most this is assumed to hold fractions."""


@dataclass(frozen=True, eq=False)
class ColumnSchema:
    """The columns that options can refer to, by name, prefix or position.

    Attributes:
        columns: All column names of the table, unused ones too, so that positions are preserved.
        parameters: The columns that are parameters.
        outcomes: The columns and formulas that are outcomes.
        magnitudes: The largest value of each numeric column.
    """

    columns: Sequence[str]
    parameters: Sequence[Parameter]
    outcomes: Sequence[Outcome]
    magnitudes: Mapping[str, float]

    @cached_property
    def by_name(self) -> dict[str, Parameter | Outcome]:
        """The parameters and outcomes, keyed by their full names."""
        variables: list[Parameter | Outcome] = [*self.parameters, *self.outcomes]
        return {variable.name: variable for variable in variables}

    def find(self, column: Column) -> Parameter | Outcome:
        """Return the parameter or outcome that `column` refers to.

        Raises:
            InputError: If `column` is unknown, ambiguous or unused.
        """
        name = find_column(self.columns, column)
        if name not in self.by_name:
            parameter_names = format_list([parameter.name for parameter in self.parameters])
            message = f"{name!r} is not among the inputs, which are {parameter_names}"
            raise InputError(message, column=name)
        return self.by_name[name]

    def find_parameter(self, column: Column) -> Parameter:
        """Return the parameter that `column` refers to.

        Raises:
            InputError: If `column` is not a parameter.
        """
        if isinstance(variable := self.find(column), Outcome):
            raise InputError(f"{variable.name!r} is the result, not an input", column=variable.name)
        return variable

    def find_outcome(self, column: Column) -> Outcome:
        """Return the outcome that `column` refers to.

        Raises:
            InputError: If `column` is not an outcome.
        """
        # The outcome of a formula objective is in `by_name`, but not in `columns`.
        if isinstance(column, str) and column in self.by_name:
            name = column
        else:
            name = find_column(self.columns, column)
        variable = self.by_name.get(name)
        if not isinstance(variable, Outcome):
            outcome_names = format_list([repr(outcome.name) for outcome in self.outcomes])
            raise InputError(f"this model predicts {outcome_names}, not {name!r}", column=name)
        return variable

    def get_percent_scale(self, names: Collection[str]) -> float:
        """Return the value of 1% for the columns `names`: 0.01 if they hold fractions, else 1."""
        are_fractions = all(self.magnitudes.get(name, 0) <= LARGEST_FRACTION for name in names)
        if are_fractions or any(self.by_name[name].is_percent for name in names):
            return 0.01
        return 1.0

    def check_percent_sign(self, names: Collection[str], value: float) -> None:
        """Reject a number that probably lacks a % sign: beside cells like 20%, 10 means 1000%.

        Args:
            names: The columns that `value` is compared with.
            value: A number that was written without a % sign.

        Raises:
            InputError: If all of `names` hold percentages, and `value` is far above them.
        """
        limit = max([LARGEST_FRACTION, *(2 * self.magnitudes.get(name, 0) for name in names)])
        magnitude = abs(value)
        if names and all(self.by_name[name].is_percent for name in names) and magnitude > limit:
            raise InputError(
                f"{format_list(sorted(names))} holds percentages, so {magnitude:g} would be "
                f"{100 * magnitude:g}%; write {magnitude:g}% or {magnitude / 100:g}",
                column=min(names),
            )

    def parse_number(self, name: str, value: Any, subject: str) -> float:
        """Parse a value of a numeric column.

        Args:
            name: The column's full name.
            value: A number, or text such as "10%".
            subject: The description of `value` in error messages.

        Returns:
            The number, in the column's units.

        Raises:
            InputError: If `value` is not a finite number, or probably lacks a % sign.
        """
        with error_context(column=name, value=value):
            number = value
            if isinstance(value, str):
                try:
                    number = float(value.strip().removesuffix("%"))
                except ValueError:
                    raise InputError(
                        f"{subject} takes a number, with a decimal point; got {value!r}"
                    ) from None
            number = check_number(subject, number, above=-MAX_MAGNITUDE, below=MAX_MAGNITUDE)
            if isinstance(value, str) and "%" in value:
                return float(f"{number * self.get_percent_scale([name]):.15g}")
            self.check_percent_sign([name], number)
        return number

    def parse_range(self, name: str, value: Any) -> Range:
        """Parse the bounds of a numeric column.

        Args:
            name: The column's full name.
            value: A pair of values for `parse_number`. None or "" is an open end.

        Returns:
            (low, high), with None for an open end.

        Raises:
            InputError: If `value` is not a valid range.
        """
        bounds = to_list(value)
        with error_context(column=name, value=value):
            if len(bounds) != 2:
                raise InputError(f"the bounds of {name!r} must be (low, high); got {value!r}")
            subject = f"a bound of {name!r}"
            low, high = (
                None if bound in (None, "") else self.parse_number(name, bound, subject)
                for bound in bounds
            )
        return check_range(name, (low, high))

    def parse_value(self, parameter: Parameter, value: Any, subject: str) -> float:
        """Parse a value of a numeric or categorical parameter.

        Args:
            parameter: The parameter that takes `value`.
            value: A level, or a value for `parse_number`.
            subject: The description of `value` in error messages.

        Returns:
            The number, or the index of the level.

        Raises:
            InputError: If `value` is an invalid number or an unknown level.
        """
        if not parameter.levels:
            return self.parse_number(parameter.name, value, subject)
        [level_index] = parameter.encode(pd.Series([value], dtype=object)).tolist()
        if pd.isna(level_index):
            raise InputError(
                f"{subject} takes one of {format_list(parameter.levels, 20)}; got {value!r}",
                column=parameter.name,
                value=value,
            )
        return float(level_index)


def to_list(value: Any) -> list[Any]:
    """Return an iterable's items, `[]` for None, or `[value]` for a string or another scalar."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def key_by_column(option: str, mapping: Any, resolve: Callable[[Column], str]) -> dict[str, Any]:
    """Resolve the keys of an option that maps columns to values.

    Args:
        option: The option's keyword, for errors.
        mapping: The option's value, or None.
        resolve: Returns the full name for a column reference.

    Returns:
        The values of `mapping`, keyed by full column name.

    Raises:
        InputError: If `mapping` is not a mapping, or a key is invalid or a duplicate.
    """
    if mapping is None:
        return {}
    with error_context(option=option):
        if not hasattr(mapping, "items"):
            raise InputError(f"{option} must map columns to values; got {mapping!r}", value=mapping)
        pairs = [(resolve(column), value) for column, value in mapping.items()]
        resolved: dict[str, Any] = {}
        for name, value in pairs:
            if name in resolved:
                raise InputError(f"{option} names one column twice: {name!r}", column=name)
            resolved[name] = value
    return resolved
