"""The feasible points that may replace a design point in the exchange algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from surrevo.arrays import Indices, Mask, clamp, hash_rows
from surrevo.doe.factors import Factor
from surrevo.domain.box_space import BoxSpace
from surrevo.feasibility.repair import check_points, project
from surrevo.objective import Array

MOVE_FRACTIONS = np.array([1, 1 / 2, 1 / 8, 1 / 64])
"""Under a constraint, a value moves by these fractions of the longest possible move."""
MAX_TRANSFERS = 90
"""With more pairs of dimensions in linear constraints, each call takes a random subset."""


@dataclass(frozen=True, eq=False)
class Neighborhood:
    """Changes one factor, or transfers an amount between two, and projects the result.

    Attributes:
        factors: Those that may change.
        fixed_columns: Those that projection must not change.
        excluded: Points that are not allowed, shape (n, d).
        is_quadratic: Whether the model is. A linear one needs only the extreme points.
    """

    space: BoxSpace
    factors: Sequence[Factor]
    fixed_columns: Sequence[int]
    excluded: Array
    is_quadratic: bool

    @property
    def size(self) -> int:
        """The number of neighbours of a point."""
        move_count = len(self._axes) + min(len(self._transfers), MAX_TRANSFERS)
        return sum(len(each.values) for each in self.factors) + move_count * len(self._fractions)

    def list_neighbors(self, points: Array, rng: np.random.Generator) -> tuple[Array, Mask]:
        """Return the neighbours of `points`, shape (..., `size`, d), and which are feasible."""
        return self.repair(self.perturb(points, rng))

    def perturb(self, points: Array, rng: np.random.Generator) -> Array:
        """Return the neighbours before they are projected."""
        space, start = self.space, 0
        neighbors = np.repeat(points[..., None, :], self.size, axis=-2)
        for factor in self.factors:
            neighbors[..., start : start + len(factor.values), factor.column] = factor.values
            start += len(factor.values)
        transfers = self._transfers
        if len(transfers) > MAX_TRANSFERS:
            transfers = rng.choice(transfers, MAX_TRANSFERS, replace=False)
        fractions, slacks = self._fractions, space.upper - points @ space.matrix.T
        for direction in np.vstack([self._axes, transfers]):
            columns = np.flatnonzero(direction)
            ends = np.where(direction > 0, space.high, space.low)[columns]
            longest = ((ends - points[..., columns]) / direction[columns]).min(axis=-1)
            step = (space.step[columns] / np.abs(direction[columns])).max()
            rates = space.matrix @ direction
            is_limiting = rates > 1e-9 * np.abs(space.matrix) @ np.abs(direction)
            limits = slacks[..., is_limiting] / rates[is_limiting]
            longest = np.minimum(
                longest, np.floor(limits.min(axis=-1, initial=np.inf) / step + 1e-6) * step
            )
            lengths = np.ceil(longest[..., None] * fractions / step - 1e-6) * step
            lengths = np.minimum(lengths, longest[..., None])
            moves = lengths[..., None] * direction[columns]
            neighbors[..., start : start + len(fractions), columns] += moves
            start += len(fractions)
        return clamp(neighbors, space.low, space.high)

    def repair(self, points: Array) -> tuple[Array, Mask]:
        """Project `points`, whose last axis has the dimensions, and return which are feasible."""
        rows = points.reshape(-1, points.shape[-1])
        is_feasible = np.ones(len(rows), bool)
        if self.space.is_coupled.any():
            snapped = self.space.snap_to_grid(rows)
            indices = np.flatnonzero(~check_points(self.space, snapped))
            snapped[indices], violation = project(self.space, rows[indices], self.fixed_columns)
            rows, is_feasible[indices] = snapped, violation == 0
        if len(self.excluded):
            is_feasible &= ~np.isin(self._hash_points(rows), self._hash_points(self.excluded))
        return rows.reshape(points.shape), is_feasible.reshape(points.shape[:-1])

    def _hash_points(self, points: Array) -> np.ndarray:
        return hash_rows(self.space.to_unit(points))

    @cached_property
    def _ranged_columns(self) -> Indices:
        columns = np.array([factor.column for factor in self.factors], int)
        return columns[(self.space.is_coupled & ~self.space.is_listed)[columns]]

    @cached_property
    def _fractions(self) -> Array:
        is_curved = self.is_quadratic or self.space.checked_constraints
        return MOVE_FRACTIONS if is_curved else MOVE_FRACTIONS[:1]

    @cached_property
    def _axes(self) -> Array:
        """Both directions of each constrained range that no equality ties to another."""
        components = [factor.column for factor in self.factors if factor.is_component]
        axes = np.eye(len(self.space.low))[np.setdiff1d(self._ranged_columns, components)]
        return np.vstack([axes, -axes])

    @cached_property
    def _transfers(self) -> Array:
        """For each pair in a linear constraint, the direction that keeps its sum."""
        directions = []
        for row in self.space.matrix:
            for j, k in permutations([j for j in self._ranged_columns if row[j]], 2):
                directions.append(direction := np.zeros(len(row)))
                direction[[j, k]] = 1 / row[j], -1 / row[k]
                direction /= np.abs(direction).max()
        return np.unique(np.reshape(directions, (-1, len(self.space.low))), axis=0)
