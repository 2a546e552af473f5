"""The grid of each dimension: from a declared step, or inferred from the observed values."""

import math
from dataclasses import dataclass, replace

import numpy as np

from surrevo.domain.box_space import Dimension
from surrevo.domain.parameter import Parameter
from surrevo.domain.precision import (
    find_coarse_step,
    find_last_digit,
    get_decimal_step,
    get_step_range,
    is_on_grid,
    list_round_steps,
    remove_rounding_error,
)
from surrevo.errors import InputError
from surrevo.formatting import format_number
from surrevo.objective import Array

MAX_DESIGN_LEVELS = 4
"""Up to this many observed values are a design's levels, and no evidence of a grid."""
UNOBSERVED_STEP_COUNT = 40
"""With no observed values, round steps cut a range into at least this many."""
UNROUNDED_RESOLUTION = 1e-5
"""The step of an unrounded parameter, as a fraction of `get_decimal_step`: 1e-8 of its range."""


@dataclass(frozen=True)
class Rounding:
    """How to round a parameter that has no declared step.

    Attributes:
        infers_grid: Use the grid of the observed values, or round numbers if there is none.
            Otherwise use the observed decimal precision.
        min_step_count: The least number of round steps in a range.
    """

    infers_grid: bool = True
    min_step_count: int = 20


def discretize(parameter: Parameter, observed: Array, rounding: Rounding | None) -> Dimension:
    """Return the dimension of a parameter that is neither derived nor limited to listed values.

    Args:
        observed: Its distinct observed values, sorted. It may be empty.
        rounding: None to round only to a declared step.

    Raises:
        InputError: If the declared step has no value within the bounds.
    """
    name, (low, high) = parameter.name, parameter.search_range
    if parameter.levels or low == high:
        return Dimension(name, low, high, origin=low, is_categorical=bool(parameter.levels))
    threshold = parameter.linear_threshold and (low if low > 0 else parameter.linear_threshold / 10)
    if step := parameter.step:
        if (dimension := _make_grid(name, low, high, step, parameter.step_origin)) is None:
            raise InputError(
                f"{name!r} has no value from {format_number(low)} to {format_number(high)} "
                f"in steps of {format_number(step)}",
                option="integers" if parameter.is_integer else "steps",
                column=name,
                value=step,
            )
        return replace(dimension, linear_threshold=threshold)
    if rounding is None:
        step = UNROUNDED_RESOLUTION * get_decimal_step(threshold or high - low)
        step = max(step, get_decimal_step(1e-8 * max(abs(low), abs(high))))
        return Dimension(name, low, high, step, is_continuous=True, linear_threshold=threshold)

    observed = observed if parameter.step is None else np.empty(0)
    is_integral = bool(
        len(observed) and is_on_grid(observed, 1).all() and 1 <= np.abs(observed).max() < 1e12
    )
    if threshold:
        step = 1.0 if is_integral and low >= 1 else get_decimal_step(100 * threshold)
        return Dimension(
            name,
            low,
            high,
            step,
            is_continuous=step != 1 or not is_integral,
            linear_threshold=threshold,
            rounds_to_significant_digits=True,
        )
    grids = []
    if rounding.infers_grid and parameter.step is None:
        grids = _list_grids(parameter, observed, rounding.min_step_count, is_integral=is_integral)
    if is_integral:
        grids.append((1.0, 0.0))
    for step, origin in grids:
        if dimension := _make_grid(name, low, high, step, origin):
            return replace(dimension, refined_step=_refine_step(step, origin, observed))
    step = get_decimal_step(min(high - low, parameter.high - parameter.low or math.inf))
    last_digit = find_last_digit(observed) if len(observed) > MAX_DESIGN_LEVELS else 0.0
    return Dimension(name, low, high, max(step, min(last_digit, 10 * step)), is_continuous=True)


def _list_grids(
    parameter: Parameter, observed: Array, min_step_count: int, *, is_integral: bool
) -> list[tuple[float, float]]:
    """Return the (step, origin) pairs that fit the `observed` values, in order of preference."""
    low, high = parameter.search_range
    ends = np.array([low, high])
    if observed.tolist() == [-1, 1] == [low, high]:
        return [(2.0, -1.0)]  # A coded factor may be categorical, with no midpoint.
    if not len(observed):
        min_step_count = max(min_step_count, UNOBSERVED_STEP_COUNT)
    if len(observed) <= MAX_DESIGN_LEVELS:
        steps = list_round_steps(max((high - low) / min_step_count, float(is_integral)))[:4]
        values = observed if len(observed) else ends
        return [(step, 0.0) for step in steps if is_on_grid(values, step).all()]
    if not (observed_step := find_coarse_step(observed)):
        return []
    grids = []
    # A Latin hypercube lies on a grid too, but on one that misses both bounds.
    has_bounds = None not in (parameter.bounds or [None])
    if has_bounds and not is_on_grid(ends, observed_step, parameter.low).any():
        steps = list_round_steps(observed_step)[:4]
        grids = [(step, 0.0) for step in steps if is_on_grid([*observed, *ends], step).all()]
    return [*grids, (observed_step, parameter.low)]


def _refine_step(step: float, origin: float, observed: Array) -> float:
    """Integers may be counts, and two values may be two kinds, so neither gets fractions."""
    if step % 1 or origin % 1:
        return float(remove_rounding_error(step / 10, step))
    return 1.0 if step > 1 and observed.tolist() != [-1, 1] else 0.0


def _make_grid(name: str, low: float, high: float, step: float, origin: float) -> Dimension | None:
    first, last = get_step_range(low, high, step, origin)
    if first > last:
        return None
    magnitude = max(abs(low), abs(high), abs(origin))
    ends = remove_rounding_error(origin + step * np.array([first, last]), magnitude)
    start, end = np.clip(ends, low, high).tolist()
    return Dimension(name, start, end, step, start)
