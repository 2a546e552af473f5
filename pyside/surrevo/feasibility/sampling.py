"""Uniform samples of a feasible region: by rejection, or by hit-and-run where that fails.

A log-scaled dimension is uniform on that scale. An alternative such as `a == 0` has no volume, so
it gets that of the region which is nearer to it than to any other alternative.

Shapes: n points, d dimensions, m linear constraints.
"""

from dataclasses import replace

import numpy as np
lazy from scipy.stats import qmc

from surrevo.arrays import Mask, clamp
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.constraint import DisjunctiveConstraint
from surrevo.feasibility.conflicts import make_no_point_error
from surrevo.feasibility.repair import check_points, project, round_to_feasible
from surrevo.objective import Array

MAX_REJECTION_ROUNDS = 32
WALK_SWEEPS = 8
"""The steps of hit-and-run for each constrained dimension."""
MAX_SHRINK_STEPS = 6
MIN_START_COUNT = 32
"""If projection gives fewer feasible starting points, the MILP adds up to this many."""


def sample_feasible(
    space: BoxSpace, count: int, rng: np.random.Generator, hints: Array | None = None
) -> Array:
    """Return `count` uniform feasible points, on the coarse grids, shape (`count`, d).

    Args:
        hints: The points from which the MILP starts, if projection rarely succeeds. By default
            they are random. Each that is infeasible may take seconds.

    Raises:
        InputError: If no feasible point is found.
    """
    space = space.restrict_listed_values()
    sampler, exponent = qmc.Sobol(len(space.low), rng=rng), (count - 1).bit_length()
    points = space.from_unit(sampler.random_base2(exponent))
    accepted = _reject_infeasible(space, points)
    if len(accepted) * MAX_REJECTION_ROUNDS < count or (space.lower == space.upper).any():
        return _sample_by_walk(space, points[:count], points if hints is None else hints, rng)
    while len(accepted) < count:
        points = space.from_unit(sampler.random(2**exponent))
        accepted = np.vstack([accepted, _reject_infeasible(space, points)])
    return space.fill_derived(accepted[:count])


def _reject_infeasible(space: BoxSpace, points: Array) -> Array:
    points = space.snap_to_grid(points)
    low, high = space.select_nearest_boxes(points)
    points = np.where((low == high) & ~space.is_listed, low, points)
    return points[check_points(space, points)]


def _sample_by_walk(
    space: BoxSpace, points: Array, hints: Array, rng: np.random.Generator
) -> Array:
    listed_names = {space.dimensions[j].name for j in np.flatnonzero(space.is_listed).tolist()}
    relaxed = [
        each
        for each in space.constraints
        if not isinstance(each, DisjunctiveConstraint) or each.names <= listed_names
    ]
    if space.linear_constraints and len(relaxed) < len(space.constraints):
        # Which alternative is nearest must be judged where the other constraints hold.
        points = _sample_by_walk(replace(space, constraints=relaxed), points, hints, rng)
    starts = _find_starts(space, points, hints)
    walked, violation = project(space, _walk(space, starts, rng))
    return np.where(violation[:, None] == 0, walked, starts)


def _find_starts(space: BoxSpace, points: Array, hints: Array) -> Array:
    """Return as many feasible points as `points`, repeating some if they are hard to find."""
    projected, violation = project(space, points)
    starts = projected[violation == 0]
    if len(starts) < min(MIN_START_COUNT, len(points)):
        rounded = (round_to_feasible(space, point) for point in hints[:MIN_START_COUNT])
        starts = np.vstack([starts, *(point for point in rounded if point is not None)])
    if not len(starts):
        raise make_no_point_error(space.constraints)
    return np.resize(starts, points.shape)


def _walk(space: BoxSpace, points: Array, rng: np.random.Generator) -> Array:
    """Advance one Markov chain from each of the feasible `points`. Coarse grids are ignored."""
    is_coupled, space = space.is_coupled, space.drop_independent_constraints()
    low, high = space.select_nearest_boxes(points)
    is_movable: Mask = (low < high) & is_coupled & ~space.is_listed
    equalities: Array = space.matrix[space.lower == space.upper]
    pseudo_inverses: Array = np.linalg.pinv(equalities * is_movable[:, None])  # Shape (n, d, m).
    movable_columns, movable_counts = np.argsort(~is_movable, stable=True), is_movable.sum(axis=1)
    points, rows = points.copy(), np.arange(len(points))
    for _ in range(WALK_SWEEPS):
        for j in np.flatnonzero(is_coupled & space.is_listed).tolist():
            proposals = points.copy()
            proposals[:, j] = rng.choice(space.list_levels(j), len(points))
            points = np.where(check_points(space, proposals)[:, None], proposals, points)
        for _ in range(movable_counts.max()):
            # One coordinate, or a transfer between two, which follows a thin band around a sum.
            positions = (rng.random((2, len(points))) * movable_counts).astype(int)
            first, second = movable_columns[rows, positions]
            directions = np.zeros_like(points)
            directions[rows, second] = -1.0 if len(equalities) else -rng.integers(2, size=len(rows))
            directions[rows, first] = 1
            directions *= is_movable
            directions -= np.matvec(pseudo_inverses, directions @ equalities.T)
            directions[np.abs(directions) < 1e-9] = 0
            _take_slice_step(space, points, directions, rng)
    return points


def _take_slice_step(
    space: BoxSpace, points: Array, directions: Array, rng: np.random.Generator
) -> None:
    """Move `points` in place along their chords, by slice sampling with shrinkage (Neal, 2003)."""
    start, end = _compute_chords(space, points, directions)
    heights = _compute_log_density(space, points) - rng.exponential(size=len(points))
    active = np.flatnonzero(end > start)
    for _ in range(MAX_SHRINK_STEPS):
        if not len(active):
            break
        lengths = rng.uniform(start[active], end[active])
        moved = clamp(points[active] + lengths[:, None] * directions[active], space.low, space.high)
        is_accepted = _compute_log_density(space, moved) > heights[active]
        is_accepted &= check_points(space, moved)
        points[active[is_accepted]] = moved[is_accepted]
        start[active] = np.where(lengths < 0, lengths, start[active])
        end[active] = np.where(lengths > 0, lengths, end[active])
        active = active[~is_accepted]


def _compute_chords(space: BoxSpace, points: Array, directions: Array) -> tuple[Array, Array]:
    """Return the range of t for which `points + t · directions` keeps the linear inequalities."""
    is_inequality = space.lower < space.upper
    matrix, upper = space.matrix[is_inequality], space.upper[is_inequality]
    slacks = np.hstack([space.high - points, points - space.low, upper - points @ matrix.T])
    rates: Array = np.hstack([directions, -directions, directions @ matrix.T])
    inverse_lengths: Array = rates / np.maximum(slacks, 1e-200)
    backward, forward = inverse_lengths.min(axis=1), inverse_lengths.max(axis=1)
    is_moving = forward > 0
    return is_moving / np.where(is_moving, backward, 1), is_moving / np.where(is_moving, forward, 1)


def _compute_log_density(space: BoxSpace, points: Array) -> Array:
    """Return the log of the Jacobian of `to_unit`, up to a constant."""
    thresholds = space.collect("linear_threshold")
    is_logarithmic = thresholds > 0
    return -np.log(np.maximum(points[:, is_logarithmic], thresholds[is_logarithmic])).sum(axis=1)
