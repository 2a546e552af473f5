"""Linear and disjunctive constraints on parameters, and the protocol of all constraints."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from surrevo.arrays import Mask
from surrevo.errors import InputError
from surrevo.objective import Array

type ValuesByName = Mapping[str, Array]
"""For each parameter, its values at n points, shape (n,)."""

FEASIBILITY_RTOL = 1e-11
"""The tolerance for floating-point error, relative to the magnitude of a constraint's terms."""
MIN_VIOLATION = 1e-3
"""The smallest violation that an infeasible point can have."""


class FeasibilityUnknownError(InputError):
    """The solver found neither a feasible point nor a proof of infeasibility."""


class MilpBuilder(Protocol):
    """A mixed-integer linear program over the parameters, under construction."""

    def add_indicators(self, count: int, min_active: int) -> Iterable[int]:
        """Add `count` binary variables whose sum is at least `min_active`; return their indices."""

    def add_constraint(self, constraint: LinearConstraint, indicator: int | None = None) -> None:
        """Add `constraint`. With an `indicator`, it applies only if that variable is 1."""


class Constraint(Protocol):
    """A constraint on parameters.

    Repair follows the gradient of any constraint's violation. A `LinearConstraint` or a
    `DisjunctiveConstraint` can also be solved exactly.
    """

    @property
    def text(self) -> str:
        """The description for messages."""

    @property
    def names(self) -> set[str]:
        """The names of the constrained parameters."""

    def compute_violation(self, values: ValuesByName) -> Array:
        """Compute the relative violation at n points.

        Args:
            values: Shape (n,) for each of `names`.

        Returns:
            Shape (n,): 0 where the constraint holds, and otherwise from `MIN_VIOLATION` to about
            1, increasing with the distance from the feasible set.
        """


@dataclass(frozen=True)
class LinearConstraint:
    """Σ coefficient · value <= `limit`; with < if `is_strict`, or == if `is_equality`."""

    text: str
    coefficients: Mapping[str, float]
    limit: float
    is_equality: bool = False
    is_strict: bool = False

    @property
    def names(self) -> set[str]:
        return set(self.coefficients)

    @property
    def interval(self) -> tuple[float, float]:
        """The closure of the feasible interval of a constraint on a single parameter."""
        [coefficient] = self.coefficients.values()
        bound = self.limit / coefficient + 0.0
        if self.is_equality:
            return bound, bound
        return (-math.inf, bound) if coefficient > 0 else (bound, math.inf)

    def compute_violation(self, values: ValuesByName) -> Array:
        """See `Constraint.compute_violation`."""
        terms: Array = np.array(
            [coefficient * values[name] for name, coefficient in self.coefficients.items()]
        )
        residual: Array = terms.sum(axis=0) - self.limit
        magnitude: Array = np.abs(terms).sum(axis=0)
        if self.is_equality:
            residual = np.abs(residual)
        atol = FEASIBILITY_RTOL * magnitude
        is_satisfied = residual < -atol if self.is_strict else residual <= atol
        return scale_violation(residual, magnitude + abs(self.limit), is_satisfied)

    def add_to_milp(self, milp: MilpBuilder) -> None:
        """Add this constraint to `milp` as one row."""
        milp.add_constraint(self)


@dataclass(frozen=True)
class DisjunctiveConstraint:
    """At least `min_satisfied` of the `alternatives` hold.

    Each alternative is a conjunction of linear constraints on one parameter each.
    """

    text: str
    alternatives: tuple[tuple[LinearConstraint, ...], ...]
    min_satisfied: int = 1

    @property
    def names(self) -> set[str]:
        return {
            name
            for alternative in self.alternatives
            for constraint in alternative
            for name in constraint.names
        }

    def compute_violation(self, values: ValuesByName) -> Array:
        """Return the mean violation of the `min_satisfied` least violated alternatives."""
        violations: list[Array] = [
            np.max([constraint.compute_violation(values) for constraint in alternative], axis=0)
            for alternative in self.alternatives
        ]
        return np.sort(violations, axis=0)[: self.min_satisfied].mean(axis=0)

    def add_to_milp(self, milp: MilpBuilder) -> None:
        """Add this constraint to `milp`, with one indicator variable for each alternative."""
        indicators = milp.add_indicators(len(self.alternatives), self.min_satisfied)
        for indicator, alternative in zip(indicators, self.alternatives, strict=True):
            for constraint in alternative:
                milp.add_constraint(constraint, indicator)


def scale_violation(residual: Array, magnitude: Array, is_satisfied: Mask) -> Array:
    """Convert a constraint's residuals into unit-free violations.

    Args:
        residual: The left side minus the right side, shape (n,).
        magnitude: The scale of the two sides, shape (n,).
        is_satisfied: Shape (n,).

    Returns:
        Shape (n,): 0 where `is_satisfied`, and otherwise at least `MIN_VIOLATION`.
    """
    return np.where(is_satisfied, 0, MIN_VIOLATION + np.abs(residual) / (magnitude + 1e-300))


def make_equality(name: str, value: float, text: str = "") -> LinearConstraint:
    """Return the constraint `name == value`, described by `text`."""
    return LinearConstraint(text, {name: 1.0}, value, is_equality=True)


def make_upper_bound(
    name: str, value: float, text: str = "", *, strict: bool = False
) -> LinearConstraint:
    """Return the constraint `name <= value`, or `name < value` if `strict`."""
    return LinearConstraint(text, {name: 1.0}, value, is_strict=strict)


def make_lower_bound(
    name: str, value: float, text: str = "", *, strict: bool = False
) -> LinearConstraint:
    """Return the constraint `name >= value`, or `name > value` if `strict`."""
    return LinearConstraint(text, {name: -1.0}, -value, is_strict=strict)


def make_membership(name: str, values: Iterable[float], text: str) -> DisjunctiveConstraint:
    """Return the constraint that the parameter `name` equals one of `values`."""
    return DisjunctiveConstraint(text, tuple((make_equality(name, value),) for value in values))


def make_max_nonzero(names: Iterable[str], max_count: int, text: str) -> DisjunctiveConstraint:
    """Return the constraint that at most `max_count` of the parameters `names` are nonzero."""
    alternatives = tuple((make_equality(name, 0.0),) for name in names)
    return DisjunctiveConstraint(text, alternatives, len(alternatives) - max_count)
