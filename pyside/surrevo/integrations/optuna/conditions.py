"""Inferring from the trials which values of one parameter leave another unused.

Each condition becomes a constraint that holds the unused parameter at its default. The optimiser
then neither explores it nor attributes an effect to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surrevo.arrays import Mask
from surrevo.config.parser import MAX_ALTERNATIVES
from surrevo.integrations.optuna.dimensions import (
    CategoricalDimension,
    ContinuousDimension,
    Dimension,
)
from surrevo.objective import Array


@dataclass(frozen=True)
class LevelCondition:
    """Holds where the categorical dimension at index `parent` has one of `coordinates`."""

    parent: int
    coordinates: tuple[float, ...]

    def evaluate(self, x: Array) -> Mask:
        """Return whether it holds at each point of `x`, shape (n, d)."""
        return np.isin(x[:, self.parent], self.coordinates)

    def format_negation(self, parent: Dimension) -> str:
        """Return the constraint text that is true where it does not hold."""
        assert isinstance(parent, CategoricalDimension)
        others = [level for k, level in enumerate(parent.levels) if k not in self.coordinates]
        return " or ".join(f"{parent.key} == {level}" for level in others)


@dataclass(frozen=True)
class ThresholdCondition:
    """Holds where the integer coordinate at index `parent` is at most, or at least, `limit`."""

    parent: int
    limit: float
    is_at_most: bool

    def evaluate(self, x: Array) -> Mask:
        """Return whether it holds at each point of `x`, shape (n, d)."""
        values = x[:, self.parent]
        return values <= self.limit if self.is_at_most else values >= self.limit

    def format_negation(self, parent: Dimension) -> str:
        """Return the constraint text that is true where it does not hold."""
        if self.is_at_most:
            return f"{parent.key} >= {self.limit + 1}"
        return f"{parent.key} <= {self.limit - 1}"


type Condition = LevelCondition | ThresholdCondition


def infer_conditions(
    dimensions: Sequence[Dimension], x: Array, is_used: Mask, is_complete: Mask
) -> list[list[Condition]]:
    """Return for each dimension the conditions, any one of which leaves it unused.

    The parent is the first earlier dimension that separates all trials with the parameter from
    all complete ones without it, preferring a categorical one. Its own conditions are inherited.

    Args:
        x: The trials' coordinates, shape (n, d), with NaN where one is unknown.
        is_used: Whether each trial requested each parameter, shape (n, d).
        is_complete: Shape (n,). Any other trial may have stopped before a request.
    """
    conditions: list[list[Condition]] = []
    for child, is_active in enumerate(is_used.T):
        conditions.append([])
        if not (is_inactive := is_complete & ~is_active).any():
            continue
        parents = [j for j in range(child) if not isinstance(dimensions[j], ContinuousDimension)]
        parents.sort(key=lambda j: not isinstance(dimensions[j], CategoricalDimension))
        for parent in parents:
            active, inactive = x[is_active, parent], x[is_inactive, parent]
            if np.isnan(active).any():
                continue
            if not len(inactive := inactive[~np.isnan(inactive)]):
                conditions[child] = conditions[parent]
            elif condition := _separate_values(parent, dimensions[parent], active, inactive):
                conditions[child] = [*conditions[parent], condition]
            if conditions[child]:
                break
    return conditions


def format_constraint(dimensions: Sequence[Dimension], child: int, condition: Condition) -> str:
    """Return the constraint that dimension `child` has its default where `condition` holds."""
    dimension = dimensions[child]
    default = (
        dimension.levels[0] if isinstance(dimension, CategoricalDimension) else dimension.default
    )
    negation = condition.format_negation(dimensions[condition.parent])
    return f"{negation} or {dimension.key} == {default}"


def _separate_values(
    index: int, parent: Dimension, active: Array, inactive: Array
) -> Condition | None:
    """Return a condition on `parent` that holds for all of `inactive` and none of `active`."""
    if isinstance(parent, CategoricalDimension):
        if np.isin(inactive, active).any() or len(parent.levels) > MAX_ALTERNATIVES:
            return None
        return LevelCondition(index, tuple(np.unique(inactive).tolist()))
    low, high = parent.bounds
    if low <= (limit := np.ceil(inactive.max())) < min(active.min(), high):
        return ThresholdCondition(index, float(limit), is_at_most=True)
    if high >= (limit := np.floor(inactive.min())) > max(active.max(), low):
        return ThresholdCondition(index, float(limit), is_at_most=False)
    return None
