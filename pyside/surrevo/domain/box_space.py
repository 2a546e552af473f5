"""A search space of bounded, possibly stepped dimensions, with constraints and derived ones.

Notation:
    n: number of points.
    d: number of dimensions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from surrevo.arrays import Mask, clamp, quantize
from surrevo.domain.constraint import (
    FEASIBILITY_RTOL,
    Constraint,
    DisjunctiveConstraint,
    LinearConstraint,
    ValuesByName,
)
from surrevo.domain.derived import DerivedParameter
from surrevo.domain.encoding import apply_symlog, invert_symlog
from surrevo.domain.precision import MAX_COARSE_STEPS, get_step_range, remove_rounding_error
from surrevo.objective import Array

_LEVEL_CHANGE_COST = 1e4
"""To satisfy a disjunction, a point changes its numeric values rather than its level."""


@dataclass(frozen=True)
class Dimension:
    """Takes the values `origin + k · step` from `low` to `high`.

    Attributes:
        is_continuous: `step` is only the printed precision, and shrinks if a constraint needs it.
        linear_threshold: If positive, it is searched on a log scale above this value.
        rounds_to_significant_digits: Two significant digits are kept, if `step` is finer.
        allowed_values: The values that are sampled, if a constraint allows only those.
        refined_step: If `step` was inferred, a divisor of it that may replace it. Otherwise 0.
    """

    name: str
    low: float
    high: float
    step: float = 1.0
    origin: float = 0.0
    is_continuous: bool = False
    is_categorical: bool = False
    linear_threshold: float = 0.0
    rounds_to_significant_digits: bool = False
    allowed_values: tuple[float, ...] = ()
    refined_step: float = 0.0


@dataclass(frozen=True, eq=False)
class BoxSpace:
    """A `SearchSpace`. A derived dimension is fixed at any value until `fill_derived` sets it."""

    is_finite: ClassVar[bool] = False

    dimensions: Sequence[Dimension]
    constraints: Sequence[Constraint] = ()
    derived: Sequence[DerivedParameter] = ()

    def list_levels(self, index: int) -> Array:
        dimension = self.dimensions[index]
        return np.array(dimension.allowed_values or np.arange(dimension.low, dimension.high + 1))

    def can_replicate(self, point: Array) -> bool:
        return True

    def collect(self, attribute: str) -> NDArray[Any]:
        """Return an attribute of every dimension, shape (d,)."""
        return np.array([getattr(dimension, attribute) for dimension in self.dimensions])

    @cached_property
    def indices(self) -> dict[str, int]:
        return {dimension.name: j for j, dimension in enumerate(self.dimensions)}

    @cached_property
    def low(self) -> Array:
        return self.collect("low").astype(float)

    @cached_property
    def high(self) -> Array:
        return self.collect("high").astype(float)

    @cached_property
    def step(self) -> Array:
        return self.collect("step").astype(float)

    @cached_property
    def origin(self) -> Array:
        return self.collect("origin").astype(float)

    @cached_property
    def is_categorical(self) -> Mask:
        return self.collect("is_categorical")

    @cached_property
    def is_free(self) -> Mask:
        return self.high > self.low

    @cached_property
    def is_listed(self) -> Mask:
        """Which dimensions have listed values, and not a range."""
        return self.is_categorical | np.array([bool(d.allowed_values) for d in self.dimensions])

    @cached_property
    def is_coupled(self) -> Mask:
        """Which free dimensions can make a point infeasible, other than by a list of values."""
        listed = {d.name for d, flag in zip(self.dimensions, self.is_listed, strict=True) if flag}
        derived_names = {each.name for each in self.derived}
        # A formula may be undefined on a face of the box, as a ratio is at a denominator of 0.
        probes = self.from_unit(np.random.default_rng(0).integers(3, size=(64, len(self.low))) / 2)
        is_undefined = np.isnan(self.fill_derived(probes)).any(axis=0)
        names = {name for name, j in self.indices.items() if is_undefined[j]}
        for constraint in self.constraints:
            if len(constraint.names) > 1 or not constraint.names <= listed - derived_names:
                names |= constraint.names
        for each in reversed(self.derived):
            if each.name in names:
                names.update(each.sources)
        return self.is_free & np.array([name in names for name in self.indices])

    @cached_property
    def span(self) -> Array:
        """`high − low`, or 1 for a fixed dimension."""
        return np.where(self.is_free, self.high - self.low, 1.0)

    @cached_property
    def is_coarse(self) -> Mask:
        """Which dimensions have so few steps that a search must stay on their grid."""
        has_few_steps = self.is_categorical | (self.span < self.step * (MAX_COARSE_STEPS + 0.5))
        return self.is_free & ~self.collect("is_continuous") & has_few_steps

    @cached_property
    def solvable_constraints(self) -> list[LinearConstraint | DisjunctiveConstraint]:
        """Those that a linear program can hold. They involve no derived dimension."""
        derived_names = {each.name for each in self.derived}
        kinds = LinearConstraint, DisjunctiveConstraint
        return [c for c in self.constraints if isinstance(c, kinds) and not c.names & derived_names]

    @cached_property
    def checked_constraints(self) -> list[Constraint]:
        """All others, which can only be evaluated."""
        solvable = set(map(id, self.solvable_constraints))
        return [each for each in self.constraints if id(each) not in solvable]

    @cached_property
    def linear_constraints(self) -> list[LinearConstraint]:
        return [each for each in self.solvable_constraints if isinstance(each, LinearConstraint)]

    @cached_property
    def disjunctions(self) -> list[DisjunctiveConstraint]:
        """The most restrictive first, since each narrows the alternatives of the next."""
        disjunctions = (
            c for c in self.solvable_constraints if isinstance(c, DisjunctiveConstraint)
        )
        return sorted(disjunctions, key=lambda each: -each.min_satisfied)

    @cached_property
    def matrix(self) -> Array:
        """A in `lower ≤ A·x ≤ upper`, with a row for each linear constraint."""
        rows = [*map(self.get_coefficients, self.linear_constraints)]
        return np.reshape(rows, (-1, len(self.dimensions)))

    @cached_property
    def upper(self) -> Array:
        return np.array([*map(self.get_upper_limit, self.linear_constraints)])

    @cached_property
    def lower(self) -> Array:
        return np.array([c.limit if c.is_equality else -np.inf for c in self.linear_constraints])

    def get_coefficients(self, constraint: LinearConstraint) -> Array:
        return np.array([constraint.coefficients.get(name, 0.0) for name in self.indices])

    def get_upper_limit(self, constraint: LinearConstraint) -> float:
        """Return the constraint's limit, less a small margin if it is strict."""
        limit = constraint.limit
        if not constraint.is_strict:
            return limit
        return limit - 1e-4 * self.get_min_change(constraint, self.step) - 1e-9 * abs(limit)

    def get_min_change(self, constraint: LinearConstraint, step: Array) -> float:
        """Return the smallest change in the constraint's sum per `step` of a free dimension."""
        weights = np.abs(self.get_coefficients(constraint))
        changes = (weights * step)[self.is_free & (weights > 0)]
        return float(changes.min() if len(changes) else 1e-6 * weights.max())

    def compute_excess(self, sums: Array) -> Array:
        """Return how far each of `sums` = A·x is above `upper` (+) or below `lower` (−)."""
        return sums - clamp(sums, self.lower, self.upper)

    def satisfies_linear(self, point: Array) -> bool:
        atol = FEASIBILITY_RTOL * (np.abs(self.matrix) @ np.abs(point))
        return bool((np.abs(self.compute_excess(self.matrix @ point)) <= atol).all())

    def split_by_name(self, points: Array) -> ValuesByName:
        return dict(zip(self.indices, points.T, strict=True))

    def fill_derived(self, points: Array) -> Array:
        """Return `points` with each derived dimension evaluated, or NaN where it is undefined."""
        points = points.copy() if self.derived else points
        values = self.split_by_name(points)
        for each in self.derived:
            points[:, self.indices[each.name]] = each.evaluate(values)
        return points

    def fix_dimensions(self, values: dict[int, float]) -> Self:
        """Return the subspace in which the dimensions at these indices have these values."""
        dimensions = [
            replace(each, low=values[j], high=values[j], allowed_values=()) if j in values else each
            for j, each in enumerate(self.dimensions)
        ]
        return replace(self, dimensions=dimensions)

    def restrict_listed_values(self) -> Self:
        """Return the space without the listed values that a constraint on one dimension forbids."""
        dimensions = list(self.dimensions)
        for j in np.flatnonzero(self.is_listed & self.is_free).tolist():
            name, values = dimensions[j].name, self.list_levels(j).astype(float)
            for constraint in self.constraints:
                if constraint.names == {name}:
                    values = values[constraint.compute_violation({name: values}) == 0]
            if 0 < len(values) < len(self.list_levels(j)):
                allowed = tuple(values.tolist())
                dimensions[j] = replace(
                    dimensions[j], low=allowed[0], high=allowed[-1], allowed_values=allowed
                )
        return replace(self, dimensions=dimensions)

    def restrict_ranges(self) -> Self:
        """Return the space with each range narrowed by the linear constraints on it alone."""
        dimensions = list(self.dimensions)
        for constraint in self.linear_constraints:
            indices = [self.indices[name] for name in constraint.names]
            if len(indices) != 1 or self.is_listed[j := indices[0]]:
                continue
            low = max(dimensions[j].low, constraint.interval[0])
            high = min(dimensions[j].high, constraint.interval[1])
            if low < high:
                dimensions[j] = replace(dimensions[j], low=low, high=high)
        return replace(self, dimensions=dimensions)

    def drop_independent_constraints(self) -> Self:
        """Return the space without the constraints that only limit a list of values."""
        columns = np.flatnonzero(self.is_free & ~self.is_coupled).tolist()
        names = {self.dimensions[j].name for j in columns}
        return replace(self, constraints=[c for c in self.constraints if not c.names & names])

    def refine(self) -> Self:
        """Return the space with each inferred step refined, or itself if it has none."""
        if not self.collect("refined_step").any():
            return self
        dimensions = [
            replace(d, step=d.refined_step or d.step, refined_step=0.0) for d in self.dimensions
        ]
        return replace(self, dimensions=dimensions)

    def from_unit(self, unit: Array) -> Array:
        """Map the unit cube to points. Every step or level gets an interval of equal length."""
        thresholds, start, width = self._unit_map
        points = start + unit * width
        if thresholds is not None:
            points = invert_symlog(points, thresholds)
        for j, values in self._allowed_values.items():
            points[:, j] = values.take((unit[:, j] * len(values)).astype(int), mode="clip")
        return clamp(points, self.low, self.high)

    def to_unit(self, points: Array) -> Array:
        """Invert `from_unit`. A fixed dimension maps to 0."""
        thresholds, start, width = self._unit_map
        unit = (
            (points if thresholds is None else apply_symlog(points, thresholds)) - start
        ) / width
        for j, values in self._allowed_values.items():
            unit[:, j] = np.interp(points[:, j], values, np.arange(len(values)) + 0.5) / len(values)
        return quantize(clamp(unit, 0, 1) * self.is_free)

    def snap_to_grid(self, points: Array) -> Array:
        """Return `points` within the bounds, with each coarse dimension on its grid."""
        points = clamp(points, self.low, self.high)
        if not self.is_coarse.any():
            return points
        on_grid = self.origin + self.step * self.round_to_steps(points, self.step)
        return np.where(self.is_coarse, on_grid, points)

    def round_to_steps(self, points: Array, step: Array) -> Array:
        """Return the nearest k within the bounds, for the grid `origin + k · step`."""
        first, last = get_step_range(self.low, self.high, step, self.origin)
        # The offset breaks ties the same way in any units.
        return clamp(np.rint((points - self.origin) / step + 1e-9), first, last)

    def get_grid_values(self, steps: Array, step: Array) -> Array:
        """Return `origin + steps · step` as it is printed, without floating-point error."""
        values = self.origin + steps * step
        return clamp(self._remove_rounding_error(values), self.low, self.high)

    def select_nearest_boxes(
        self, points: Array, fixed_columns: Sequence[int] = ()
    ) -> tuple[Array, Array]:
        """Return each point's box in which the nearest alternative of every disjunction holds.

        Args:
            fixed_columns: Those in which a box holds only its point's value.

        Returns:
            Lower and upper bounds, each of shape (n, d). A box may be empty.
        """
        low, high = np.tile(self.low, (len(points), 1)), np.tile(self.high, (len(points), 1))
        for j in fixed_columns:
            low[:, j] = high[:, j] = points[:, j]
        points = np.where(self.is_categorical, np.rint(points), points)
        rows = np.arange(len(points))[:, None]
        for disjunction, (columns, starts, ends) in zip(
            self.disjunctions, self._boxes, strict=True
        ):
            starts = np.maximum(low[:, None, columns], starts)
            ends = np.minimum(high[:, None, columns], ends)
            current: Array = points[:, None, columns]
            offsets = (clamp(current, starts, ends) - current) / self.span[columns]
            costs = np.abs(offsets) @ np.where(
                self.is_categorical[columns], _LEVEL_CHANGE_COST, 1.0
            )
            costs = np.where((starts > ends).any(axis=2), np.inf, quantize(costs))
            nearest = np.argsort(costs, axis=1, stable=True)[:, : disjunction.min_satisfied]
            low[:, columns] = starts[rows, nearest].max(axis=1)
            high[:, columns] = ends[rows, nearest].min(axis=1)
        return low, high

    def restrict_around(self, point: Array) -> BoxSpace | None:
        """Return the nearest box of `point`, with only linear constraints; None if it is empty."""
        (low,), (high,) = self.select_nearest_boxes(point[None])
        if (low > high).any():
            return None
        dimensions = []
        for dimension, value, start, end in zip(self.dimensions, point, low, high, strict=True):
            step = dimension.step
            if dimension.rounds_to_significant_digits and value > step:
                step = max(step, 10.0 ** np.floor(np.log10(value) - 1 + 1e-9))
            dimensions.append(replace(dimension, low=start, high=end, step=step))
        return BoxSpace(dimensions, self.linear_constraints)

    def _remove_rounding_error(self, values: Array) -> Array:
        magnitudes: Array = np.abs(values)
        return remove_rounding_error(values, np.maximum(magnitudes, np.abs(self.origin)))

    @cached_property
    def _allowed_values(self) -> dict[int, Array]:
        dimensions = enumerate(self.dimensions)
        return {j: np.array(each.allowed_values) for j, each in dimensions if each.allowed_values}

    @cached_property
    def _unit_map(self) -> tuple[Array | None, Array, Array]:
        """The linear thresholds (None if all are 0), and the start and width after the symlog."""
        thresholds = self.collect("linear_threshold")
        margin = self.step / 2 * (self.is_coarse & (thresholds == 0))
        start, end = apply_symlog([self.low - margin, self.high + margin], thresholds)
        return (
            thresholds if thresholds.any() else None,
            start,
            np.where(self.is_free, end - start, 1.0),
        )

    @cached_property
    def _boxes(self) -> list[tuple[list[int], Array, Array]]:
        """For each disjunction: its columns, and each alternative's bounds on the grid."""
        boxes, is_continuous = [], self.collect("is_continuous")
        for disjunction in self.disjunctions:
            shape = len(disjunction.alternatives), 1
            low, high = np.tile(self.low, shape), np.tile(self.high, shape)
            for k, alternative in enumerate(disjunction.alternatives):
                for constraint in alternative:
                    [j], (start, end) = (
                        map(self.indices.__getitem__, constraint.names),
                        constraint.interval,
                    )
                    margin = (
                        constraint.is_strict * self.step[j] * (1.0 if is_continuous[j] else 1e-3)
                    )
                    low[k, j] = max(low[k, j], start + margin)
                    high[k, j] = min(high[k, j], end - margin)
            steps = np.array(get_step_range(low, high, self.step, self.origin))
            on_grid = self._remove_rounding_error(self.origin + steps * self.step)
            low, high = np.where(is_continuous | ~self.is_free, [low, high], on_grid)
            columns = sorted(self.indices[name] for name in disjunction.names)
            boxes.append((columns, low[:, columns], high[:, columns]))
        return boxes
