"""The coordinate that stands for each Optuna parameter in the optimiser's search space.

Coordinates are indices or quantiles under generated names, so that the optimiser's parsers and
limits never see a user's names, choices or magnitudes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from surrevo.config.declared_problem import MAX_PARAMETERS
from surrevo.domain.parameter import MAX_LEVELS
from surrevo.integrations.optuna.distributions import (
    NumericDistribution,
    count_steps,
    from_quantile,
    get_grid_value,
    to_quantile,
)
from surrevo.integrations.optuna.records import TrialRecord

MAX_GRID_SIZE = 1_000_000
"""A finer grid is searched as a continuous range, and rounded afterwards."""
DYNAMIC_CHANGE_COUNT, DYNAMIC_WINDOW = 3, 10
"""A range that changes this often within this many trials is computed by the objective. One that
changes less often was edited."""


@dataclass(frozen=True)
class Dimension[D: BaseDistribution = Any](ABC):
    """One parameter.

    Attributes:
        name: Its name in Optuna.
        key: Its name in the optimiser.
        distribution: Its latest one that has several values.
    """

    name: str
    key: str
    distribution: D

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest coordinate that may be proposed."""

    @property
    def default(self) -> float:
        """The coordinate in a trial that does not use the parameter."""
        return self.snap(self.encode(from_quantile(self.distribution, 0.5)))

    @abstractmethod
    def encode(self, value: float) -> float:
        """Return the coordinate of an internal value. It may lie outside `bounds`."""

    @abstractmethod
    def decode(self, coordinate: float) -> float:
        """Return the internal value at a coordinate within `bounds`."""

    def encode_param(self, param: Any) -> float:
        """Return the coordinate of an external value, or NaN if the distribution rejects it."""
        try:
            coordinate = self.encode(self.distribution.to_internal_repr(param))
        except ValueError:
            return math.nan
        return coordinate if math.isfinite(coordinate) else math.nan

    def snap(self, coordinate: float) -> float:
        """Return the nearest coordinate that may be proposed."""
        low, high = self.bounds
        return min(max(round(coordinate), low), high)


class CategoricalDimension(Dimension[CategoricalDistribution]):
    """The coordinate is an index into `choice_indices`."""

    @cached_property
    def choice_indices(self) -> list[int]:
        """The choices that Optuna's storage distinguishes: it conflates 1, 1.0 and True."""
        indices = map(self.distribution.to_internal_repr, self.distribution.choices)
        return sorted({int(index) for index in indices})

    @property
    def levels(self) -> list[str]:
        """The name of each coordinate in the optimiser."""
        return [f"c{index}" for index in range(len(self.choice_indices))]

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, len(self.choice_indices) - 1

    @property
    def default(self) -> float:
        return 0

    def encode(self, value: float) -> float:
        return self.choice_indices.index(int(value))

    def decode(self, coordinate: float) -> float:
        return self.choice_indices[int(coordinate)]


class GridDimension(Dimension[NumericDistribution]):
    """The coordinate is the number of steps from the lower bound."""

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, count_steps(self.distribution)

    def encode(self, value: float) -> float:
        assert self.distribution.step
        return round((value - self.distribution.low) / self.distribution.step, 6)

    def decode(self, coordinate: float) -> float:
        return get_grid_value(self.distribution, round(coordinate))


class LogIntegerDimension(Dimension[IntDistribution]):
    """The coordinate is the value, which the optimiser puts on a log scale."""

    @property
    def bounds(self) -> tuple[float, float]:
        return self.distribution.low, self.distribution.high

    def encode(self, value: float) -> float:
        return value

    def decode(self, coordinate: float) -> float:
        return round(coordinate)


class ContinuousDimension(Dimension[NumericDistribution]):
    """The coordinate is the quantile in `distribution`."""

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def default(self) -> float:
        return 0.5

    def encode(self, value: float) -> float:
        return to_quantile(self.distribution, value)

    def decode(self, coordinate: float) -> float:
        return from_quantile(self.distribution, coordinate)

    def snap(self, coordinate: float) -> float:
        return min(max(coordinate, 0.0), 1.0)


class DynamicDimension(ContinuousDimension):
    """The coordinate is the quantile in each trial's own range, so that any in [0, 1] is valid."""


def build_dimensions(records: Sequence[TrialRecord]) -> list[Dimension]:
    """Return a dimension for each parameter that can be modelled, in order of first request."""
    histories: dict[str, list[BaseDistribution]] = {}
    for record in records:
        for name, distribution in record.distributions.items():
            histories.setdefault(name, []).append(distribution)
    dimensions: list[Dimension] = []
    for name, history in histories.items():
        if dimension := _create_dimension(name, f"x{len(dimensions)}", history):
            dimensions.append(dimension)
    return dimensions[:MAX_PARAMETERS]


def _create_dimension(name: str, key: str, history: list[BaseDistribution]) -> Dimension | None:
    if not (history := [each for each in history if not each.single()]):
        return None
    if isinstance(latest := history[-1], CategoricalDistribution):
        dimension = CategoricalDimension(name, key, latest)
        is_modellable = len(latest.choices) <= MAX_LEVELS and len(dimension.choice_indices) > 1
        return dimension if is_modellable else None
    assert isinstance(latest, FloatDistribution | IntDistribution)
    if _is_dynamic(history):
        return DynamicDimension(name, key, latest)
    if isinstance(latest, IntDistribution) and latest.log and latest.high <= MAX_GRID_SIZE:
        return LogIntegerDimension(name, key, latest)
    if latest.step and not latest.log and count_steps(latest) <= MAX_GRID_SIZE:
        return GridDimension(name, key, latest)
    return ContinuousDimension(name, key, latest)


def _is_dynamic(history: list[BaseDistribution]) -> bool:
    changes = [index for index, (before, after) in enumerate(pairwise(history)) if before != after]
    spans = zip(changes, changes[DYNAMIC_CHANGE_COUNT - 1 :], strict=False)
    return any(last - first < DYNAMIC_WINDOW for first, last in spans)
