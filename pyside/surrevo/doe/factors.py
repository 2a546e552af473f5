"""The factors of a design: the free dimensions, with their coding for a linear model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.linalg import helmert

from surrevo.domain.box_space import BoxSpace
from surrevo.domain.encoding import apply_symlog, invert_symlog
from surrevo.feasibility.repair import project
from surrevo.objective import Array


@dataclass(frozen=True, eq=False)
class Factor:
    """One free dimension.

    Attributes:
        column: Its index in a point.
        values: Its feasible listed values, or the ends and the middle of its feasible range.
        is_component: It is part of a mixture: a linear equality with other factors.
        linear_threshold: If positive, it is coded on a log scale above this value.
    """

    name: str
    column: int
    values: Array
    is_categorical: bool = False
    is_component: bool = False
    linear_threshold: float = 0.0

    @property
    def width(self) -> int:
        """The number of columns of `encode`."""
        return len(self.values) - 1 if self.is_categorical else 1

    def encode(self, values: Array) -> Array:
        """Return the coded columns of `values`, with a last axis of length `width`.

        A number runs from -1 to 1, or from 0 to 1 if it is a component. A category has orthogonal
        contrasts with a mean square of 1.
        """
        if self.is_categorical:
            return self._contrasts[np.searchsorted(self.values, values)]
        positions = self.to_positions(values)[..., None]
        return positions if self.is_component else 2 * positions - 1

    def to_positions(self, values: Array) -> Array:
        """Map the lowest value or first level to 0, and the highest or last to 1."""
        if self.is_categorical:
            return np.searchsorted(self.values, values) / (len(self.values) - 1)
        low, high = self._scaled_ends
        scaled = apply_symlog(values, self.linear_threshold) if self.linear_threshold else values
        return (scaled - low) / (high - low)

    def find_nearest_values(self, positions: Array) -> Array:
        """Return the entry of `values` that is nearest to each of `positions`."""
        own = self.to_positions(self.values)
        return self.values[np.searchsorted((own[1:] + own[:-1]) / 2 + 1e-9, positions)]

    @cached_property
    def _scaled_ends(self) -> Array:
        return apply_symlog(self.values[[0, -1]], self.linear_threshold)

    @cached_property
    def _contrasts(self) -> Array:
        return -np.sqrt(len(self.values)) * helmert(len(self.values)).T


def build_factors(space: BoxSpace, sample: Array) -> list[Factor]:
    """Return a factor for each dimension that varies in the feasible region.

    Args:
        sample: Uniform feasible points. It may be empty if no dimension is coupled.
    """
    space = space.restrict_listed_values()
    if space.is_coupled.any():
        # A uniform sample has no points at the ends of a range.
        axes = np.eye(len(space.low), dtype=int)
        signs = np.vstack([axes, 1 - axes, np.random.default_rng(0).integers(2, size=sample.shape)])
        corners, violation = project(space, np.where(signs, space.high, space.low))
        sample = np.vstack([sample, corners[violation == 0]])
    equalities = space.matrix[space.lower == space.upper] * space.is_free != 0
    is_component = equalities[equalities.sum(axis=1) > 1].any(axis=0) & ~space.is_categorical
    factors = []
    for j in np.flatnonzero(space.is_free).tolist():
        dimension = space.dimensions[j]
        threshold = 0.0 if is_component[j] else dimension.linear_threshold
        if space.is_coupled[j]:
            values = np.unique(sample[:, j])
        elif space.is_listed[j]:
            values = space.list_levels(j)
        else:
            values = np.array([dimension.low, dimension.high])
        if not space.is_listed[j]:
            values = _list_range_values(space, j, values[[0, -1]], threshold)
        if np.ptp(values) > 1e-9 * space.span[j]:
            flags = dimension.is_categorical, bool(is_component[j])
            factors.append(Factor(dimension.name, j, values, *flags, threshold))
    return factors


def has_only_two_level_factors(space: BoxSpace) -> bool:
    """Return whether some dimensions are free, and each of those has two values."""
    space = space.restrict_listed_values()
    columns = np.flatnonzero(space.is_free).tolist()
    return bool(columns) and all(
        len(space.list_levels(j)) == 2
        if space.is_listed[j]
        else space.is_coarse[j] and space.span[j] < 1.5 * space.step[j]
        for j in columns
    )


def _list_range_values(space: BoxSpace, column: int, ends: Array, threshold: float) -> Array:
    middle = invert_symlog(np.array(apply_symlog(ends, threshold).mean()), np.array(threshold))
    return np.unique([*ends, space.snap_to_grid(np.full(len(space.low), middle))[column]])
