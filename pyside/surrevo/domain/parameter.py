"""A parameter of the function under optimisation, with the limits declared for it.

A point is a row of floats with one entry per parameter: the value of a numeric parameter, or the
index of a categorical parameter's level.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from surrevo.domain.constraint import (
    Constraint,
    make_equality,
    make_lower_bound,
    make_membership,
    make_upper_bound,
)
from surrevo.domain.levels import Level, extend_levels, find_distinct_levels, find_levels
from surrevo.domain.levels import format_level as format_level
from surrevo.errors import InputError
from surrevo.formatting import format_list, format_number
from surrevo.objective import Array

MAX_LEVELS = 1_000

type Range = tuple[float | None, float | None]
"""A lower and an upper bound. None is an open end."""


@dataclass(frozen=True)
class Parameter:
    """A numeric or categorical parameter.

    The attributes up to `is_nuisance` describe it, and a fitted model depends on them. The others
    limit the search, and may differ between problems that share a model.

    Attributes:
        low, high: The range that is scaled to [0, 1]: the observed one, or else the declared one.
        levels: Empty for a numeric parameter.
        linear_threshold: If positive, the scale is logarithmic above this value.
        is_percent: Values are fractions, and are displayed as percentages.
        properties: For each property name, a number per level, or None where it is unknown.
        is_nuisance: The parameter is observed but not controlled.
        bounds: For a nuisance, the range over which a point must perform.
        fixed_value: For a nuisance, its known value.
        allowed_values: The only values or level indices that may be proposed, sorted.
        step: Values are `step_origin + k · step`. 0 allows any value, and None leaves it open.
        is_integer: Values are integers. `step` is then a positive integer.
        is_shared: All points of a batch have the same value.
        tolerance: The realised value deviates from the nominal one by up to this much.

    Raises:
        InputError: If the limits contradict each other or the parameter's kind.
    """

    name: str
    low: float
    high: float
    levels: tuple[Level, ...] = ()
    linear_threshold: float = 0.0
    is_percent: bool = False
    properties: Mapping[str, tuple[float | None, ...]] = frozendict()
    is_nuisance: bool = False
    bounds: Range | None = None
    fixed_value: float | None = None
    allowed_values: tuple[float, ...] = ()
    step: float | None = None
    step_origin: float = 0.0
    is_integer: bool = False
    is_shared: bool = False
    tolerance: float | None = None

    def __post_init__(self) -> None:
        self._check_kind()
        self._check_values()

    @property
    def varies(self) -> bool:
        return self.high > self.low

    @property
    def is_restricted(self) -> bool:
        """Whether its values are prescribed, so that it cannot be solved for from the others."""
        prescribed = self.fixed_value is not None or self.step is not None
        return prescribed or self.is_shared or self.is_nuisance or bool(self.allowed_values)

    @property
    def search_range(self) -> tuple[float, float]:
        """The fixed value, or the bounds with each open end replaced by the observed one."""
        if self.fixed_value is not None:
            return self.fixed_value, self.fixed_value
        low, high = self.bounds or (None, None)
        return (
            min(self.low, math.inf if high is None else high) if low is None else low,
            max(self.high, -math.inf if low is None else low) if high is None else high,
        )

    def build_constraints(self) -> list[Constraint]:
        """Return the fixed value, bounds and allowed values as constraints. A nuisance has none."""
        name, (low, high) = self.name, self.bounds or (None, None)
        constraints: list[Constraint] = []
        if self.is_nuisance:
            return constraints
        if (value := self.fixed_value) is not None:
            constraints.append(make_equality(name, value, f"{name} = {self.format_value(value)}"))
        ends = [None if end is None else self.format_value(end) for end in (low, high)]
        text = " <= ".join(filter(None, [ends[0], name, ends[1]]))
        if low is not None:
            constraints.append(make_lower_bound(name, low, text))
        if high is not None:
            constraints.append(make_upper_bound(name, high, text))
        if values := self.allowed_values:
            text = f"{name} one of {format_list([*map(self.format_value, values)], 12)}"
            constraints.append(make_membership(name, values, text))
        return constraints

    def encode(self, cells: pd.Series) -> Array:
        """Return the value or level index of each cell, or NaN where it is invalid."""
        if not self.levels:
            return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        codes, distinct = pd.factorize(cells)
        return np.array([*find_levels(self.levels, distinct), None], dtype=float)[codes]

    def map_levels(self, levels: Sequence[Level]) -> Array:
        """Return the index of each of another parameter's `levels`, or NaN where it is unknown."""
        return np.array(find_distinct_levels(self.levels, levels), dtype=float)

    def decode(self, value: float) -> Level | int:
        """Return the level, int or float that an entry of a point stands for."""
        if self.levels:
            return self.levels[int(value)]
        return int(value) if self.is_integer and value % 1 == 0 else float(value)

    def with_levels(self, cells: Iterable[object]) -> Self:
        """Return this categorical parameter with the new values among `cells` appended."""
        given = pd.Series(list(cells), dtype=object).dropna().drop_duplicates()
        levels = extend_levels(self.levels, given.tolist())
        return replace(self, levels=levels, high=len(levels) - 1.0)

    def format_value(self, value: float) -> str:
        if self.levels:
            return format_level(self.levels[int(value)])
        return f"{100 * value:.13g}%" if self.is_percent else format_number(value)

    def format_rounded(self, value: float) -> str:
        """As `format_value`, to seven significant digits."""
        return self.format_value(value if self.levels else float(f"{value:.7g}"))

    def _check_kind(self) -> None:
        declared = {
            "integers": self.is_integer,
            "steps": self.step is not None,
            "tolerance": self.tolerance is not None,
            "bounds": self.bounds is not None,
            "levels": bool(self.allowed_values),
            "same": self.is_shared,
        }
        for option in filter(declared.__getitem__, declared):
            if self.levels and option == "tolerance":
                raise self._make_error(option, "is a category, so it has no tolerance")
            if self.levels and option in ("integers", "steps", "bounds"):
                raise self._make_error(option, "is a category: give it levels, not bounds or steps")
            if self.is_nuisance and option != "bounds":
                raise self._make_error(option, NUISANCE_MESSAGE)

    def _check_values(self) -> None:
        name, value, step = self.name, self.fixed_value, self.step
        if not self.low <= self.high:
            raise self._make_error("bounds", f"has low={self.low:g} above high={self.high:g}")
        low, high = fill_open_ends(check_range(name, self.bounds or (None, None)))
        if value is not None and not low <= value <= high:
            cause = f"is fixed at {format_number(value)}, outside its bounds"
            raise self._make_error("fixed", cause, value)
        for option, noun, size in (
            ("steps", "step", step),
            ("tolerance", "tolerance", self.tolerance),
        ):
            if size is not None and size < 0:
                message = f"the {noun} of {name!r} must be at least 0; got {size:g}"
                raise InputError(message, option=option, column=name, value=size)
        if step and step < 1e-9 * max(abs(self.low), abs(self.high)):
            message = f"the step of {name!r} is too fine; give 0 for any value"
            raise InputError(message, option="steps", column=name, value=step)
        if self.is_integer:
            if not step or step % 1:
                cause = f"is an integer, so its step must be a positive integer; got {step!r}"
                raise self._make_error("steps", cause, step)
            for option, values in (("fixed", [value or 0]), ("levels", self.allowed_values)):
                if fractional := [each for each in values if each % 1]:
                    cause = f"is an integer; got {format_number(fractional[0])} in {option}"
                    raise self._make_error(option, cause, fractional[0])

    def _make_error(self, option: str, cause: str, value: Any = None) -> InputError:
        return InputError(f"{self.name!r} {cause}", option=option, column=self.name, value=value)


NUISANCE_MESSAGE = "is a nuisance, so it takes only bounds or a fixed value"


def check_range(name: str, ends: Range) -> Range:
    """Return `ends`, or raise `InputError` if the bounds of the column `name` are reversed."""
    low, high = fill_open_ends(ends)
    if low > high:
        message = f"the bounds of {name!r} are reversed: {low:g} is above {high:g}"
        raise InputError(message, option="bounds", column=name, value=ends)
    return ends


def fill_open_ends(ends: Range) -> tuple[float, float]:
    """Return `ends` with None replaced by an infinity."""
    low, high = ends
    return -math.inf if low is None else low, math.inf if high is None else high


def to_frame(parameters: Sequence[Parameter], x: Array) -> pd.DataFrame:
    """Return points `x` of shape (n, d) with levels by name, and integral columns as integers."""
    columns: dict[str, object] = {}
    for parameter, values in zip(parameters, x.T, strict=True):
        if parameter.levels:
            columns[parameter.name] = [parameter.levels[int(index)] for index in values]
        else:
            is_integral = (values == np.round(values)).all() and (np.abs(values) < 1e15).all()
            columns[parameter.name] = values.astype(np.int64) if is_integral else values
    return pd.DataFrame(columns)
