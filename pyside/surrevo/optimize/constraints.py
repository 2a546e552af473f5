"""`minimize`'s `integrality` and `constraints`, in the forms that SciPy takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

from surrevo.arrays import Mask
from surrevo.errors import InputError
from surrevo.objective import Array, Box

type Constraint = LinearConstraint | NonlinearConstraint | Bounds

INFEASIBLE_FITNESS = 1e300
_LOG_VIOLATION_RANGE = 750.0
"""Exceeds the magnitude of the logarithm of every positive float."""


@dataclass(frozen=True, eq=False)
class IntegerGrid:
    """Maps a continuous search box to the points that the objective accepts.

    Attributes:
        box: The bounds, with those of each integer input moved inward to integers.
        is_integer: Shape (d,).
    """

    box: Box
    is_integer: Mask

    @classmethod
    def from_integrality(cls, box: Box, integrality: ArrayLike | None) -> Self:
        flags = np.asarray(False if integrality is None else integrality)
        if flags.shape not in ((), (1,), (box.dim,)) or not np.isin(flags, (0, 1)).all():
            message = f"integrality must be one boolean for each of the {box.dim} inputs"
            raise InputError(f"{message}; got {integrality!r}", option="integrality")
        is_integer = np.broadcast_to(flags.astype(bool), box.dim)
        low = np.where(is_integer, np.ceil(box.low), box.low)
        high = np.where(is_integer, np.floor(box.high), box.high)
        if empty := np.flatnonzero(low > high).tolist():
            raise InputError(f"bounds[{empty[0]}] contains no integer", option="integrality")
        return cls(Box(low, high), is_integer)

    @property
    def search_box(self) -> Box:
        """The box in which every integer has an interval of length 1."""
        margin = 0.5 * (self.is_integer & (self.box.low < self.box.high))
        return Box(self.box.low - margin, self.box.high + margin)

    def round_points(self, points: Array) -> Array:
        if not self.is_integer.any():
            return points
        # Adding 0 turns -0.0 into 0.0.
        rounded = np.clip(np.round(points), self.box.low, self.box.high) + 0.0
        return np.where(self.is_integer, rounded, points)


@dataclass(frozen=True)
class InequalityConstraints:
    """Constraints of the form lb ≤ g(x) ≤ ub."""

    constraints: tuple[Constraint, ...]

    @classmethod
    def from_scipy(cls, constraints: Constraint | Sequence[Constraint], dim: int) -> Self:
        given = tuple(constraints) if isinstance(constraints, list | tuple) else (constraints,)
        for index, constraint in enumerate(given):
            _check_constraint(f"constraints[{index}]", constraint, dim)
        return cls(given)

    def compute_violations(self, points: Array) -> Array:
        """Return each point's largest distance from a limit that it violates, shape (n,)."""
        if not self.constraints or not len(points):
            return np.zeros(len(points))
        margins = self.compute_margins(points)
        return np.where(np.isnan(margins), np.inf, -margins).max(axis=1, initial=0) + 0.0

    def compute_margins(self, points: Array) -> Array:
        """Return g(x) − lb and ub − g(x) for each finite limit, shape (n, limits)."""
        margins = []
        for index, constraint in enumerate(self.constraints):
            values = _evaluate_constraint(constraint, points)
            if {np.size(constraint.lb), np.size(constraint.ub)} - {1, values.shape[1]}:
                message = f"constraints[{index}] has {values.shape[1]} values, but lb or ub has not"
                raise InputError(message, option="constraints")
            for sign, given in ((1, constraint.lb), (-1, constraint.ub)):
                limits = np.broadcast_to(np.ravel(given), values.shape[1])
                is_finite = np.isfinite(limits)
                margins.append(sign * (values[:, is_finite] - limits[is_finite]))
        return np.hstack(margins)


def penalize_violations(violations: Array) -> Array:
    """Return fitness values that exceed those of feasible points, and grow with `violations`."""
    return INFEASIBLE_FITNESS * (2 + np.log(violations) / _LOG_VIOLATION_RANGE)


def _evaluate_constraint(constraint: Constraint, points: Array) -> Array:
    if isinstance(constraint, LinearConstraint):
        return np.asarray(constraint.A @ points.T).T
    if isinstance(constraint, NonlinearConstraint):
        rows: list[Any] = [constraint.fun(point.copy()) for point in points]
        return np.array(rows, dtype=float).reshape(len(points), -1)
    return points


def _check_constraint(name: str, constraint: Any, dim: int) -> None:
    if not isinstance(constraint, LinearConstraint | NonlinearConstraint | Bounds):
        cause = (
            f"must be SciPy's LinearConstraint, NonlinearConstraint or Bounds; got {constraint!r}"
        )
    elif isinstance(constraint, LinearConstraint) and constraint.A.shape[1] != dim:
        cause = f"has {constraint.A.shape[1]} columns, but there are {dim} inputs"
    elif not np.less(constraint.lb, constraint.ub).all():
        cause = "needs lb < ub. For an equality, compute one input from the others in fun"
    else:
        return
    raise InputError(f"{name} {cause}", option="constraints")
