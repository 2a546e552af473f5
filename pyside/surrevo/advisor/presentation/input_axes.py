"""The values over which a profile varies each settable parameter."""

from dataclasses import dataclass

import numpy as np

from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.derived import LookupParameter
from surrevo.domain.encoding import apply_symlog, invert_symlog
from surrevo.domain.parameter import Parameter
from surrevo.objective import Array

MAX_STOP_COUNT = 150
"""The maximum number of a slider's positions, for a numeric parameter."""


@dataclass(frozen=True, eq=False)
class InputAxis:
    """A settable parameter.

    Attributes:
        index: Its column in a point.
        stops: The values that a slider can select, in ascending order.
        step, origin: A numeric value is rounded to `origin + k · step`. `step` is 0 if it takes
            only `stops`.
    """

    index: int
    parameter: Parameter
    stops: Array
    step: float = 0.0
    origin: float = 0.0

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def is_discrete(self) -> bool:
        return not self.step

    @property
    def varies(self) -> bool:
        return len(self.stops) > 1

    def compute_positions(self, values: Array) -> Array:
        """Map `values` to [0, 1]: by rank if discrete, and otherwise on the parameter's scale."""
        if self.is_discrete:
            return np.interp(values, self.stops, np.linspace(0, 1, len(self.stops)))
        low, high = apply_symlog(self.stops[[0, -1]], self.parameter.linear_threshold)
        return (apply_symlog(values, self.parameter.linear_threshold) - low) / (high - low)

    def build_grid(self, size: int) -> Array:
        """Return about `size` evenly spaced values, or all `stops` if it is discrete."""
        if self.is_discrete:
            return self.stops
        grid = _space_evenly(self.parameter, self.stops[0], self.stops[-1], size)
        return np.unique(grid.round()) if self.parameter.is_integer else grid


def build_input_axes(batch: BatchPredictions, x_included: Array) -> list[InputAxis]:
    """Return the axes in table order. Each covers the search space and the points `x_included`."""
    derived_names = {each.name for each in batch.context.perturbation.derived}
    return [
        _build_axis(batch, j, x_included[:, j])
        for j in batch.dataset.table_order
        if not (parameter := batch.problem.parameters[j]).is_nuisance
        and parameter.name not in derived_names
    ]


def remove_float_error(value: float) -> float:
    """Return `value` to 12 significant digits."""
    return float(f"{value:.12g}") + 0.0


def _build_axis(batch: BatchPredictions, index: int, included: Array) -> InputAxis:
    parameter, space = batch.problem.parameters[index], batch.context.space
    observed, values = (
        batch.dataset.observed.x[:, index],
        np.array([space.low, space.high])[:, index],
    )
    is_lookup_key = any(
        isinstance(each, LookupParameter) and each.key == parameter.name
        for each in batch.context.perturbation.derived
    )
    dimension = space.dimensions[index] if isinstance(space, BoxSpace) else None
    is_listed = bool(parameter.levels or is_lookup_key or (dimension and dimension.allowed_values))
    if parameter.fixed_value is not None:
        values = observed
    elif dimension and is_lookup_key and not (parameter.levels or dimension.allowed_values):
        values = observed[(dimension.low <= observed) & (observed <= dimension.high)]
    elif is_listed:
        values = space.list_levels(index)
    values = np.unique(np.r_[values, included])
    low, high = values[0], values[-1]
    if is_listed or low == high:
        return InputAxis(index, parameter, values)
    step, origin = float(10 ** np.floor(np.log10((high - low) / 100))), 0.0
    if dimension and parameter.fixed_value is None and dimension.step:
        step, origin = dimension.step, dimension.origin
    elif parameter.is_integer:
        step = max(step, 1.0)
    return InputAxis(
        index, parameter, _list_stops(parameter, low, high, step, origin), step, origin
    )


def _list_stops(parameter: Parameter, low: float, high: float, step: float, origin: float) -> Array:
    if parameter.linear_threshold:
        grid = _space_evenly(parameter, low, high, MAX_STOP_COUNT // 2)
        grid = np.array([float(f"{value:.2g}") for value in grid])
    else:
        min_multiple = max((high - low) / step / MAX_STOP_COUNT, 1)
        multiples = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(min_multiple))
        step *= multiples[multiples >= min_multiple][0]
        grid = np.arange(low, high, step / 2)
    grid = np.clip(origin + np.round((grid - origin) / step) * step, low, high)
    return np.unique([*map(remove_float_error, [low, *grid, high])])


def _space_evenly(parameter: Parameter, low: float, high: float, size: int) -> Array:
    start, stop = apply_symlog([low, high], parameter.linear_threshold)
    grid = invert_symlog(np.linspace(start, stop, size), np.array(parameter.linear_threshold))
    return np.clip(grid, low, high)
