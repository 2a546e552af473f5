"""Refining the undeclared steps of a space, where round ones would keep a factor from varying."""

from dataclasses import replace

import numpy as np

from surrevo.arrays import Mask
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.precision import list_round_steps
from surrevo.feasibility.repair import project
from surrevo.objective import Array

MIN_STEP_COUNT = 10
"""The least number of steps in the feasible range of a dimension."""


def refine_constrained_steps(space: BoxSpace, is_adjustable: Mask) -> BoxSpace:
    """Refine the step of a range that constraints narrow, and of a filler that balances a trace.

    Args:
        is_adjustable: For each dimension, whether its step is undeclared.
    """
    is_adjustable = is_adjustable & space.is_coupled & space.is_coarse & ~space.is_listed
    if not is_adjustable.any():
        return space
    extents, steps = _estimate_extents(space, is_adjustable), space.step.copy()
    for j in np.flatnonzero(is_adjustable & (extents > 0) & (extents < MIN_STEP_COUNT * steps)):
        steps[j] = _find_divisor(steps[j], extents[j] / MIN_STEP_COUNT)
    for row in np.abs(space.matrix[space.lower == space.upper]):
        # In the units of the sum, with the narrowest member first.
        members = sorted(np.flatnonzero(row * extents), key=lambda j: row[j] * extents[j])
        for trace in members:
            fillers = [j for j in members if j != trace and is_adjustable[j]]
            limit = row[trace] * extents[trace] / MIN_STEP_COUNT
            if fillers and all(row[j] * steps[j] > limit for j in members if j != trace):
                filler = fillers[-1]
                max_step = row[trace] * steps[trace] / row[filler]
                steps[filler] = _find_divisor(steps[filler], max_step)
    return _replace_steps(space, steps)


def add_midpoints(space: BoxSpace, is_adjustable: Mask) -> BoxSpace:
    """Halve each adjustable step that misses the middle of an unconstrained range."""
    is_odd = (np.rint(space.span / space.step) % 2 == 1) & space.is_coarse
    is_halved = is_adjustable & is_odd & ~space.is_listed & ~space.is_coupled
    return _replace_steps(space, np.where(is_halved, space.step / 2, space.step))


def _estimate_extents(space: BoxSpace, is_relaxed: Mask) -> Array:
    """Return the width of each feasible range, with no grid on the `is_relaxed` dimensions."""
    relaxed = _replace_steps(space, np.where(is_relaxed, 1e-9 * space.span, space.step))
    axes = np.eye(len(space.low), dtype=bool)
    points, violation = project(relaxed, np.where([*axes, *~axes], space.high, space.low))
    extents = np.ptp(points[violation == 0], axis=0) if 0 in violation else 0 * space.span
    return np.where(extents > 1e-6 * space.span, extents * (1 + 1e-6), 0) * space.is_free


def _find_divisor(step: float, max_step: float) -> float:
    """Return `step`, or its largest round divisor that is at most `max_step`."""
    candidates = [step, *list_round_steps(max_step)]
    return next(
        (c for c in candidates if c <= max_step * (1 + 1e-9) and round(step / c, 6) % 1 == 0), step
    )


def _replace_steps(space: BoxSpace, steps: Array) -> BoxSpace:
    pairs = zip(space.dimensions, steps.tolist(), strict=True)
    return replace(space, dimensions=[replace(dimension, step=step) for dimension, step in pairs])
