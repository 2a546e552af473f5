"""Building the search space of a problem, which is checked to hold a point."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from surrevo.domain.box_space import BoxSpace
from surrevo.domain.constraint import FeasibilityUnknownError
from surrevo.domain.discretization import Rounding
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import FiniteSpace
from surrevo.domain.space_builder import InferredConstraints, build_box_space
from surrevo.errors import InputError
from surrevo.feasibility.conflicts import is_feasible, make_conflict_error
from surrevo.formatting import format_list, format_rows
from surrevo.objective import Array


def build_feasible_space(
    problem: Problem, inferred: InferredConstraints, rounding: Rounding | None
) -> BoxSpace:
    """Return the box space of `problem`. Inferred grids and soft constraints yield if they must.

    Args:
        rounding: None to round only to declared steps.

    Raises:
        InputError: If the declared and the hard constraints leave no point.
    """
    if rounding and rounding.infers_grid:
        space = build_box_space(problem, inferred, rounding)
        with suppress(FeasibilityUnknownError):
            if is_feasible(space):
                return _add_soft_constraints(space, problem, inferred)
        rounding = replace(rounding, infers_grid=False)
    if not is_feasible(space := build_box_space(problem, inferred, rounding)):
        raise make_conflict_error(space, inferred.hard)
    return _add_soft_constraints(space, problem, inferred)


def build_finite_space(
    problem: Problem, inferred: InferredConstraints, points: Array, labels: Sequence[Any]
) -> tuple[FiniteSpace, str]:
    """Return the space of the `points` that `problem` allows, and why the others were dropped.

    Args:
        points: Shape (n, d), with NaN for an invalid entry.
        labels: One for each point.

    Raises:
        InputError: If no point is left.
    """
    is_valid = np.isfinite(points).all(axis=1)
    is_allowed = is_valid.copy()
    is_allowed[is_valid] = problem.is_allowed(points[is_valid])
    causes = []
    if len(invalid := np.flatnonzero(~is_valid).tolist()):
        columns = [name for name, j in problem.indices.items() if np.isnan(points[:, j]).any()]
        rows = format_rows([labels[index] for index in invalid])
        causes.append(f"{len(invalid):,} with no usable value in {format_list(columns)} ({rows})")
    if count := (is_valid & ~is_allowed).sum():
        causes.append(f"{count:,} outside the limits that you set")
    if not is_allowed.any():
        raise InputError(f"no candidate is left: {'; '.join(causes)}", option="candidates")
    kept_labels = [labels[index] for index in np.flatnonzero(is_allowed).tolist()]
    constraints = [*problem.constraints, *inferred.hard]
    space = FiniteSpace(points[is_allowed], kept_labels, constraints, problem.derived)
    return space, "; ".join(causes)


def _add_soft_constraints(
    space: BoxSpace, problem: Problem, inferred: InferredConstraints
) -> BoxSpace:
    """Add those that leave it feasible, and do not concern what the user declared or widened."""
    declared = {p.name for p in problem.parameters if p.allowed_values or p.step is not None}
    declared |= {each.name for each in space.derived}
    declared |= {name for c in problem.constraints if len(c.names) == 1 for name in c.names}
    widened = {
        parameter.name
        for parameter, dimension in zip(problem.parameters, space.dimensions, strict=True)
        if dimension.low < parameter.low or dimension.high > parameter.high
    }
    soft = [c for c in inferred.soft if not c.names & (widened if c.names - declared else declared)]
    with suppress(FeasibilityUnknownError):
        if soft and is_feasible(
            narrowed := replace(space, constraints=[*space.constraints, *soft])
        ):
            return narrowed
        for constraint in soft:
            if is_feasible(
                narrowed := replace(space, constraints=[*space.constraints, constraint])
            ):
                space = narrowed
    return space
