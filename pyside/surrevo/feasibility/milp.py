"""The nearest feasible point, as a mixed-integer linear program (MILP) that HiGHS solves."""

import highspy
import numpy as np

from surrevo.arrays import Indices, Mask, clamp
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.constraint import FEASIBILITY_RTOL, FeasibilityUnknownError, LinearConstraint
from surrevo.domain.precision import get_step_range
from surrevo.objective import Array

MAX_NODES = 300
"""The branch-and-bound node limit of the search for the nearest point."""
TIMEOUT_SECONDS = 10.0
"""A solve takes milliseconds, but HiGHS can stall within one node, where it ignores SIGINT."""
# No cost is negative, so the MILP is never unbounded.
_INFEASIBLE_STATUSES = (
    highspy.HighsModelStatus.kInfeasible,
    highspy.HighsModelStatus.kUnboundedOrInfeasible,
)


def solve_nearest_steps(
    space: BoxSpace, point: Array, step: Array, *, is_integer: Mask, max_steps: Array
) -> Array | None:
    """Find the feasible point with the least range-normalised L1 distance from a rounded point.

    If `MAX_NODES` yield no point and every `max_steps` is infinite, the search continues to the
    first feasible point, whatever its distance.

    Args:
        space: The bounds, and the linear and disjunctive constraints.
        point: Shape (d,). It is rounded to the grid first.
        step: The grid spacing, shape (d,).
        is_integer: The dimensions that must lie on the grid, shape (d,).
        max_steps: The maximum move in each dimension, in grid steps, shape (d,).

    Returns:
        The grid coordinates k of the point `space.origin + k · step`, shape (d,), or None if the
        MILP is proved infeasible.

    Raises:
        FeasibilityUnknownError: If the solver stops without a point or a proof.
    """
    start_steps = space.round_to_steps(point, step)
    start: Array = np.where(space.is_free, space.origin + start_steps * step, space.low)
    step_range: Array = np.array(get_step_range(space.low, space.high, step, space.origin))
    continuous_range: Array = (np.array([space.low, space.high]) - start) / step
    move_range: Array = np.where(is_integer, step_range - start_steps, continuous_range)
    max_moves: Array = space.is_free * np.array([move_range[1], -move_range[0]])
    milp = _NearestPointMilp(space, start, step, clamp(max_moves, 0, max_steps).ravel())
    for constraint in space.solvable_constraints:
        constraint.add_to_milp(milp)
    # The costs differ slightly, so that ties are broken identically in any units.
    costs: Array = step / space.span * space.is_free * np.linspace(1, 1.01, len(point))
    costs = costs / (costs.max() or 1)
    solution = milp.solve(
        np.tile(costs, 2), np.tile(is_integer, 2), retry=bool(np.isinf(max_steps).all())
    )
    if solution is None:
        return None
    moves: Array = solution[: len(point)] - solution[len(point) :]
    return start_steps + np.where(is_integer, np.round(moves), moves)


class _NearestPointMilp:
    """A `MilpBuilder` whose first 2d variables are the steps up, then down, from `start`.

    In units of grid steps, the solver's absolute tolerances are negligible.
    """

    def __init__(self, space: BoxSpace, start: Array, step: Array, upper_bounds: Array) -> None:
        self._space, self._start, self._step = space, start, step
        self._upper_bounds = upper_bounds
        self._highs = highspy.Highs()  # type: ignore[no-untyped-call]
        options = {
            "output_flag": False,
            "threads": 1,  # HiGHS's thread pool can hang when the calling thread ends.
            "mip_max_nodes": MAX_NODES,
            "time_limit": TIMEOUT_SECONDS,
            "mip_rel_gap": 0.01,
        }
        for name, value in options.items():
            self._highs.setOptionValue(name, value)
        self._highs.addVars(len(upper_bounds), np.zeros(len(upper_bounds)), upper_bounds)

    def add_indicators(self, count: int, min_active: int) -> range:
        first = self._highs.getNumCol()
        self._highs.addVars(count, np.zeros(count), np.ones(count))
        self._add_row(min_active, np.inf, np.arange(first, first + count), np.ones(count))
        return range(first, first + count)

    def add_constraint(self, constraint: LinearConstraint, indicator: int | None = None) -> None:
        space = self._space
        row = space.get_coefficients(constraint)
        scale = space.get_min_change(constraint, self._step)
        slack = space.get_upper_limit(constraint) - float(row @ self._start)
        atol = float(FEASIBILITY_RTOL * np.abs(row) @ np.abs(self._start))
        slack = 0.0 if abs(slack) <= atol else slack / scale
        scaled_row: Array = row * self._step * space.is_free / scale
        coefficients: Array = np.concatenate([scaled_row, -scaled_row])
        columns: Indices = np.flatnonzero(coefficients)
        if indicator is None:
            lower = slack if constraint.is_equality else -np.inf
            self._add_row(lower, slack, columns, coefficients[columns])
            return
        # Big-M formulation. With the indicator at 0, the limit is the row's maximum activity.
        for sign in (1, -1) if constraint.is_equality else (1,):
            signed: Array = sign * coefficients
            max_activity = float(np.maximum(signed, 0) @ self._upper_bounds)
            if max_activity > sign * slack:
                values: Array = np.append(signed[columns], max_activity - sign * slack)
                self._add_row(-np.inf, max_activity, np.append(columns, indicator), values)

    def solve(self, costs: Array, is_integer: Mask, *, retry: bool) -> Array | None:
        """Minimise the cost of the moves.

        Args:
            costs: Shape (2d,).
            is_integer: Shape (2d,).
            retry: Whether to run again without a node limit if the first run is inconclusive.

        Returns:
            The moves, shape (2d,), or None if the MILP is infeasible.

        Raises:
            FeasibilityUnknownError: If every run is inconclusive.
        """
        highs, move_count = self._highs, len(costs)
        indicators = np.arange(move_count, highs.getNumCol())
        integers = np.concatenate([np.flatnonzero(is_integer), indicators]).astype(np.int32)
        highs.changeColsCost(move_count, np.arange(move_count, dtype=np.int32), costs)
        highs.changeColsIntegrality(len(integers), integers, np.ones(len(integers), np.uint8))
        for _ in range(2 if retry else 1):
            if highs.run() == highspy.HighsStatus.kError:
                # The caller's own models have given this thread a pool of another size.
                highs.setOptionValue("threads", 0)
                highs.run()
            if highs.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible:
                return np.array(highs.getSolution().col_value[:move_count])
            if highs.getModelStatus() in _INFEASIBLE_STATUSES:
                return None
            highs.setOptionValue("mip_max_nodes", highspy.kHighsIInf)
            highs.setOptionValue("mip_max_improving_sols", 1)
        raise _make_unknown_error("the solver gave up at its node or time limit")

    def _add_row(self, lower: float, upper: float, columns: Indices, values: Array) -> None:
        status = self._highs.addRow(lower, upper, len(columns), columns.astype(np.int32), values)
        if status == highspy.HighsStatus.kError:
            raise _make_unknown_error("their coefficients differ too much in size")


def _make_unknown_error(cause: str) -> FeasibilityUnknownError:
    return FeasibilityUnknownError(
        f"cannot tell whether the constraints are feasible, since {cause}: relax an equality to "
        "a range, allow finer steps, or list the allowed points as candidates",
        option="constraints",
    )
