"""The points that the objective accepts, in the EDA's coordinates."""

import numpy as np

from surrevo.eda.space import ScaledSpace
from surrevo.objective import Array
from surrevo.optimize.constraints import InequalityConstraints, IntegerGrid

_DIFFERENCE_STEP = 1e-7


class FeasibleRegion:
    """Bounds, integer inputs and constraints. Points have one coordinate for each free input."""

    def __init__(self, grid: IntegerGrid, constraints: InequalityConstraints) -> None:
        self._grid, self._constraints = grid, constraints
        self.space = ScaledSpace(grid.search_box)
        self.is_integer = grid.is_integer[grid.box.low < grid.box.high]
        self.has_constraints = bool(constraints.constraints)

    def project(self, points: Array) -> Array:
        """Clip `points` to the bounds, and round the integer inputs."""
        clipped = self.space.clip_points(points)
        if not self.is_integer.any():
            return clipped
        return self.space.to_scaled(self._grid.round_points(self.space.to_original(clipped)))

    def compute_violations(self, points: Array) -> Array:
        return self._constraints.compute_violations(self.space.to_original(points))

    def linearize_margins(self, point: Array) -> tuple[Array, Array]:
        """Return the constraints' margins, shape (limits,), and their Jacobian, (d, limits).

        A constraint may be undefined outside the bounds or between integers. So the margins are
        extrapolated from the projection of `point`, by one-sided differences within the bounds.
        """
        space, projected = self.space, self.project(point[None])[0]
        steps = np.where(self.is_integer, 1 / space.unit, _DIFFERENCE_STEP * space.width)
        steps = np.where(projected < space.center, steps, -steps)
        points = projected + np.vstack([0 * steps, np.diag(steps)])
        margins = self._constraints.compute_margins(space.to_original(points))
        jacobian = (margins[1:] - margins[0]) / steps[:, None]
        return margins[0] + (point - projected) @ jacobian, jacobian
