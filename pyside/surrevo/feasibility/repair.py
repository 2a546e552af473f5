"""Projection onto the feasible set: approximate for a population, exact for a single point.

Shapes: n points, d dimensions, m linear constraints.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from surrevo.arrays import Indices, Mask, clamp, quantize
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.constraint import FeasibilityUnknownError
from surrevo.objective import Array
lazy from surrevo.feasibility.milp import solve_nearest_steps

MAX_PROJECTIONS = 60
MAX_GRID_MOVES = 12
MAX_NEWTON_STEPS = 6
MAX_EXTRA_DIGITS = 12
"""How many decimal digits a continuous dimension may gain to satisfy the constraints."""
MAX_MILP_EXTRA_DIGITS = 3
"""With more extra digits than this, continuous dimensions are only rounded, without the MILP."""
MAX_FINE_MOVE_STEPS = 50.0
"""How many grid steps a fine dimension may move so that the rounded point is feasible."""
MAX_COARSE_MOVE_STEPS = 3.0
"""The same limit for a coarse dimension, which moves only if moving the fine ones fails."""
FINITE_DIFFERENCE_STEP = 2.0**-13
"""In the unit cube."""
MAX_NEWTON_STEP_LENGTH = 0.4
"""In the unit cube."""

_EPSILON = 1e-9

type Bounds = tuple[Array, Array]
"""The lower and the upper bounds of each point, both of shape (n, d)."""


def project(
    space: BoxSpace, points: Array, fixed_columns: Sequence[int] = ()
) -> tuple[Array, Array]:
    """Project points approximately onto the feasible set.

    Args:
        space: The bounds, grids, constraints and derived parameters.
        points: Shape (n, d).
        fixed_columns: Those that keep their values, which must be on the coarse grids.

    Returns:
        The projected points, shape (n, d), within the bounds and on the coarse grids; and their
        remaining violations, shape (n,), roughly as fractions of the parameter ranges.
    """
    if not space.constraints and not space.derived:
        return space.snap_to_grid(points), np.zeros(len(points))
    points, solvable_violation = _project_solvable(space, points, fixed_columns)
    checked_violation = _compute_checked_violation(space, points)
    for attempt in range(MAX_NEWTON_STEPS if space.checked_constraints else 0):
        infeasible: Indices = np.flatnonzero(checked_violation)
        if not len(infeasible):
            break
        moved = _take_newton_step(
            space, points[infeasible], checked_violation[infeasible], attempt, fixed_columns
        )
        points[infeasible], solvable_violation[infeasible] = _project_solvable(
            space, moved, fixed_columns
        )
        checked_violation[infeasible] = _compute_checked_violation(space, points[infeasible])
    points = space.fill_derived(points)
    # The factor keeps the smallest violation from being quantised to 0.
    violation: Array = quantize(1024 * (solvable_violation + checked_violation)) / 1024
    return np.where(np.isnan(points), space.low, points), violation


def check_points(space: BoxSpace, points: Array) -> Mask:
    """Return which of `points`, shape (n, d), satisfy the constraints. Grids are not checked."""
    is_feasible: Mask = _compute_checked_violation(space, points) == 0
    if space.disjunctions:
        low, high = space.select_nearest_boxes(points)
        atol = _EPSILON * space.span
        is_feasible &= ((low - atol <= points) & (points <= high + atol)).all(axis=1)
    if space.linear_constraints:
        is_feasible &= _compute_linear_violation(space, points @ space.matrix.T) == 0
    return is_feasible


def round_to_feasible(space: BoxSpace, point: Array) -> Array | None:
    """Find a nearby grid point whose decimal values satisfy every constraint.

    Args:
        space: The bounds, grids, constraints and derived parameters.
        point: Shape (d,).

    Returns:
        Shape (d,), or None if no point was found. If `space` has no checked constraints, None
        proves that it is infeasible.

    Raises:
        FeasibilityUnknownError: If the MILP solver stops without a point or a proof.
    """
    for attempt in range(MAX_NEWTON_STEPS):
        point = project(space, point[None])[0][0]
        rounded = _round_in_box(space.restrict_around(point), point)
        # The nearest alternatives may be incompatible. The MILP then chooses among all of them.
        if rounded is None and space.disjunctions:
            nearest = _solve_nearest_point(space, point)
            if nearest is not None:
                rounded = _round_in_box(space.restrict_around(nearest), nearest)
        if rounded is None:
            break
        violation = _compute_checked_violation(space, rounded[None])
        if not violation[0]:
            return space.fill_derived(rounded[None])[0]
        [point] = _take_newton_step(space, rounded[None], violation, attempt + 1)
    return None


def _compute_checked_violation(space: BoxSpace, points: Array) -> Array:
    """Return the checked constraints' total violation, plus 1 per undefined derived parameter."""
    points = space.fill_derived(points)
    is_undefined: Mask = np.isnan(points)
    violation: Array = is_undefined.sum(axis=1, dtype=float)
    if space.checked_constraints:
        values = space.split_by_name(np.where(is_undefined, space.low, points))
        for constraint in space.checked_constraints:
            violation = violation + constraint.compute_violation(values)
    return violation


def _take_newton_step(
    space: BoxSpace,
    points: Array,
    violation: Array,
    attempt: int,
    fixed_columns: Sequence[int] = (),
) -> Array:
    """Take one Newton step on the `violation` of the checked constraints, shape (n,).

    The finite-difference gradient is projected onto the null space of the linear equalities. The
    step is capped at `MAX_NEWTON_STEP_LENGTH`, plus `attempt / 3` grid steps so that rounding does
    not undo it.
    """
    fixed = list(fixed_columns)
    movable: Indices = np.setdiff1d(np.flatnonzero(space.is_free & ~space.is_categorical), fixed)
    if not len(movable):
        return points
    unit = space.to_unit(points)
    is_in_lower_half: Mask = unit[:, movable] < 0.5
    deltas: Array = np.where(is_in_lower_half, FINITE_DIFFERENCE_STEP, -FINITE_DIFFERENCE_STEP)
    basis: Array = np.eye(len(space.low))[movable]
    perturbed: Array = unit[:, None] + deltas[..., None] * basis
    violations = _compute_checked_violation(space, space.from_unit(np.vstack([unit, *perturbed])))
    differences: Array = (
        violations[len(unit) :].reshape(deltas.shape) - violations[: len(unit), None]
    )
    gradients: Array = differences / deltas
    values: Array = points[:, movable]
    can_decrease: Mask = values > space.low[movable]
    can_increase: Mask = values < space.high[movable]
    gradients *= np.where(gradients > 0, can_decrease, can_increase)
    equalities: Array = (space.matrix * space.span)[space.lower == space.upper][:, movable]
    gradients -= gradients @ np.linalg.pinv(equalities) @ equalities
    norms: Array = np.linalg.norm(gradients, axis=1, keepdims=True) + _EPSILON
    lengths: Array = np.minimum(violation[:, None] / norms, MAX_NEWTON_STEP_LENGTH)
    moves: Array = -gradients / norms * lengths
    overshoot: Array = attempt / 3 * (space.step / space.span)[movable]
    signs: Array = np.sign(quantize(moves))
    unit[:, movable] += quantize(moves + signs * overshoot)
    moved = space.from_unit(clamp(unit, 0, 1))
    moved[:, fixed] = points[:, fixed]
    return moved


def _project_solvable(
    space: BoxSpace, points: Array, fixed_columns: Sequence[int]
) -> tuple[Array, Array]:
    """Project approximately onto the linear and disjunctive constraints and the coarse grids.

    Returns the points, shape (n, d), and their remaining violations, shape (n,).
    """
    low, high = space.select_nearest_boxes(points, fixed_columns)
    violation: Array = (low > high).sum(axis=1, dtype=float) / 2
    bounds: Bounds = np.minimum(low, high), high
    points = clamp(points, *bounds)
    is_fine = space.is_free & ~space.is_coarse
    # If every dimension is coarse, rounding discards an exact projection, and grid moves finish it.
    max_iterations = MAX_PROJECTIONS if is_fine.any() else MAX_PROJECTIONS // 4
    points = _project_linear(space, points, bounds, space.is_free, max_iterations)
    if space.is_coarse.any():
        unrounded = points
        on_grid: Array = space.origin + space.step * space.round_to_steps(points, space.step)
        points = _project_linear(space, np.where(space.is_coarse, on_grid, points), bounds, is_fine)
        if space.linear_constraints:
            points = _take_grid_steps(space, points, unrounded, bounds)
            points = _project_linear(space, points, bounds, is_fine)
    if space.linear_constraints:
        violation += _compute_linear_violation(space, points @ space.matrix.T)
    return points, violation


def _round_in_box(space: BoxSpace | None, point: Array) -> Array | None:
    """Round `point` to a feasible grid point of a `space` that has only linear constraints.

    Returns None if there is no such point, or if `space` is None, which denotes an empty box.
    """
    if space is None:
        return None
    is_continuous: Mask = space.collect("is_continuous")
    max_steps: Array = np.where(space.is_coarse, 0, MAX_FINE_MOVE_STEPS)
    rounded = _round_to_feasible_grid(space, point, space.step, max_steps)
    if rounded is None and space.is_coarse.any() and (is_continuous & space.is_free).any():
        # Move coarse dimensions before adding digits: for a == 1.5 * b, prefer (33, 22) to
        # (34, 22.666666667).
        max_steps = np.where(space.is_coarse, MAX_COARSE_MOVE_STEPS, np.inf)
        rounded = _round_to_feasible_grid(space, point, space.step, max_steps)
    if rounded is not None or (nearest := _solve_nearest_point(space, point)) is None:
        return rounded
    # Keep the discrete dimensions of `nearest`, and refine the grid of the continuous ones.
    for extra_digits in range(MAX_EXTRA_DIGITS + 1):
        step: Array = np.where(is_continuous, space.step / 10**extra_digits, space.step)
        limit = (
            MAX_FINE_MOVE_STEPS * 10**extra_digits if extra_digits <= MAX_MILP_EXTRA_DIGITS else 0.0
        )
        max_steps = np.where(is_continuous, limit, 0.0)
        if (rounded := _round_to_feasible_grid(space, nearest, step, max_steps)) is not None:
            break
    return rounded


def _solve_nearest_point(space: BoxSpace, point: Array) -> Array | None:
    """Return the nearest feasible point, with continuous dimensions unrounded, or None."""
    is_integer: Mask = ~space.collect("is_continuous")
    max_steps: Array = np.full(len(point), np.inf)
    steps = solve_nearest_steps(
        space, point, space.step, is_integer=is_integer, max_steps=max_steps
    )
    if steps is None:
        return None
    return np.where(space.is_free, space.origin + steps * space.step, space.low)


def _round_to_feasible_grid(
    space: BoxSpace, point: Array, step: Array, max_steps: Array
) -> Array | None:
    """Round `point` to the grid `step`, and move it by up to `max_steps` if it is infeasible."""
    rounded = space.get_grid_values(space.round_to_steps(point, step), step)
    if not space.satisfies_linear(rounded) and max_steps[space.is_free].any():
        with suppress(FeasibilityUnknownError):  # The caller retries with looser limits.
            steps = solve_nearest_steps(
                space, point, step, is_integer=np.ones(len(point), bool), max_steps=max_steps
            )
            if steps is not None:
                rounded = space.get_grid_values(steps, step)
    return rounded if space.satisfies_linear(rounded) else None


def _compute_row_norms(space: BoxSpace) -> Array:
    """Return the norm of each linear constraint's coefficients in the unit cube, shape (m,)."""
    squared_norms: Array = space.matrix**2 @ space.span**2
    return np.sqrt(squared_norms)


def _compute_linear_violation(space: BoxSpace, sums: Array) -> Array:
    """Return the total normalised violation, shape (n,), for left sides `sums`, shape (n, m)."""
    distances: Array = np.abs(space.compute_excess(sums)) / _compute_row_norms(space)
    return np.where(distances > _EPSILON, distances, 0).sum(axis=-1)


def _project_linear(
    space: BoxSpace,
    points: Array,
    bounds: Bounds,
    is_movable: Mask,
    max_iterations: int = MAX_PROJECTIONS,
) -> Array:
    """Project each point repeatedly onto its most violated linear constraint (Motzkin's method).

    Only the dimensions in `is_movable`, shape (d,), change.
    """
    has_movable: Mask = np.abs(space.matrix) @ is_movable > 0
    if not has_movable.any():
        return points
    points = points.copy()
    active: Indices = np.arange(len(points))
    weights: Array = has_movable / _compute_row_norms(space)
    normals: Array = space.matrix * space.span**2 * is_movable
    for _ in range(max_iterations):
        current: Array = points[active]
        residuals = space.compute_excess(current @ space.matrix.T)
        distances: Array = np.abs(residuals) * weights
        most_violated: Indices = quantize(distances * 1e3).argmax(axis=1)
        residual: Array = residuals[np.arange(len(current)), most_violated]
        low: Array = bounds[0][active]
        high: Array = bounds[1][active]
        directions: Array = -np.sign(residual[:, None]) * normals[most_violated]
        directions *= np.where(directions > 0, current < high, current > low)
        derivatives: Array = np.vecdot(directions, space.matrix[most_violated])
        derivatives = np.abs(derivatives)
        is_moving: Mask = (distances.max(axis=1) > _EPSILON) & (derivatives > 0)
        if not is_moving.any():
            break
        lengths: Array = np.abs(residual) / np.where(is_moving, derivatives, np.inf)
        current += directions * lengths[:, None]
        points[active] = clamp(current, low, high)
        active = active[is_moving]
    return points


def _take_grid_steps(space: BoxSpace, points: Array, unrounded: Array, bounds: Bounds) -> Array:
    """Reduce the linear violation greedily, by single steps along coarse dimensions.

    Among moves with equal improvement, the one that ends nearest to `unrounded` is taken.
    """
    # There are k candidate moves: one step up and one step down in each constrained dimension.
    constrained: Indices = np.flatnonzero(space.is_coarse & space.matrix.any(axis=0))
    dimensions: Indices = np.tile(constrained, 2)
    steps: Array = space.step[dimensions]
    moves: Array = np.repeat([1, -1], len(constrained)) * steps
    sum_changes: Array = space.matrix[:, dimensions] * moves  # Shape (m, k).
    max_changes: Array = np.abs(sum_changes).max(axis=1, initial=0)
    row_norms = _compute_row_norms(space)
    atol: Array = 1e-6 * steps
    points = points.copy()
    active: Indices = np.arange(len(points))
    for _ in range(min(len(dimensions), MAX_GRID_MOVES)):
        sums: Array = points[active] @ space.matrix.T
        is_infeasible: Mask = _compute_linear_violation(space, sums) > 0
        active, sums = active[is_infeasible], sums[is_infeasible]
        if not len(active):
            break
        # Only a constraint that is violated, or within one step of its limit, affects the total.
        is_relevant: Mask = (sums + max_changes > space.upper) | (sums - max_changes < space.lower)
        point_indices, rows = np.nonzero(is_relevant)
        changes: Array = np.pad(sum_changes[rows], ((0, 0), (1, 0)))  # Column 0 is no move.
        new_sums: Array = sums[point_indices, rows, None] + changes
        upper_excess: Array = new_sums - space.upper[rows, None]
        lower_excess: Array = space.lower[rows, None] - new_sums
        excess: Array = np.maximum(upper_excess, lower_excess)
        distances: Array = np.maximum(excess, 0) / row_norms[rows, None]
        offsets: Indices = np.searchsorted(point_indices, np.arange(len(active)))
        totals: Array = np.add.reduceat(distances, offsets)
        improvements: Array = totals[:, :1] - totals[:, 1:]
        new_values: Array = points[active][:, dimensions] + moves
        low: Array = bounds[0][active][:, dimensions]
        high: Array = bounds[1][active][:, dimensions]
        is_improving: Mask = (
            (improvements > _EPSILON) & (new_values >= low - atol) & (new_values <= high + atol)
        )
        targets: Array = unrounded[active][:, dimensions]
        deviations: Array = np.abs(new_values - targets) / steps
        scores: Array = quantize(improvements) - 1e-6 * quantize(deviations)
        scores = np.where(is_improving, scores, -np.inf)
        can_improve = is_improving.any(axis=1)
        best_moves: Indices = scores.argmax(axis=1)[can_improve]
        active = active[can_improve]
        points[active, dimensions[best_moves]] += moves[best_moves]
    return points
