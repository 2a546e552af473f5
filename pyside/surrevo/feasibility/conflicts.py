"""Testing a space for feasibility, and naming a minimal set of conflicting constraints."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from surrevo.domain.box_space import BoxSpace, Dimension
from surrevo.domain.constraint import Constraint, FeasibilityUnknownError
from surrevo.errors import InputError
from surrevo.feasibility.repair import round_to_feasible
from surrevo.formatting import format_number

_RELAXATION = 1e3
"""A relaxed bound moves outward by this multiple of its magnitude."""


def is_feasible(space: BoxSpace) -> bool:
    """Return whether the linear and disjunctive constraints have a solution on the grid.

    Raises:
        FeasibilityUnknownError: If the solver gives up.
    """
    solvable = BoxSpace(space.dimensions, space.solvable_constraints)
    return round_to_feasible(solvable, (space.low + space.high) / 2) is not None


def make_no_point_error(constraints: Sequence[Constraint]) -> InputError:
    """Return the error for a search that found no feasible point, though one may exist."""
    texts = "; ".join(dict.fromkeys(constraint.text for constraint in constraints))
    message = f"no recipe was found that keeps the steps and all of these: {texts}"
    return InputError(message, option="constraints")


def make_conflict_error(space: BoxSpace, inferred: Sequence[Constraint]) -> InputError:
    """Return the error for an infeasible `space`, naming an irreducible infeasible subset.

    Args:
        inferred: Those of its constraints that come from the data or the `rules` option.
    """
    all_indices = list(range(len(space.dimensions)))
    is_grid_at_fault = is_feasible(_relax(space, all_indices))
    bounded = all_indices
    if not is_grid_at_fault:
        bounded = _find_minimal_subset(
            all_indices, lambda kept: not is_feasible(_relax(space, kept))
        )
    box = space if is_grid_at_fault else _relax(space, bounded)
    conflict = _find_minimal_subset(
        space.solvable_constraints, lambda kept: not is_feasible(replace(box, constraints=kept))
    )
    involved = [d for d in space.dimensions if any(d.name in each.names for each in conflict)]
    if is_grid_at_fault:
        limits = [*map(_describe_grid, involved)]
    else:
        limits = [_describe_range(space.dimensions[j]) for j in bounded]
        limits += [_describe_range(d) for d in involved if d.is_categorical and d.low == d.high]
    # A linearised constraint is a copy, which keeps its original's text.
    inferred_texts = {each.text for each in inferred}
    texts = [each.text for each in conflict]
    parts = [f"{text}, which every row obeys" if text in inferred_texts else text for text in texts]
    declared = [text for text in texts if text and text not in inferred_texts]
    rules = [text for text in texts if text and text in inferred_texts]
    option = "constraints" if declared else "rules" if rules else "bounds"
    conflict_text = "; ".join(dict.fromkeys(parts + limits))
    return InputError(
        f"no recipe is possible, because these conflict: {conflict_text}",
        option=option,
        column=None if declared or not involved else involved[0].name,
        value=next(iter(declared or rules), None),
        remedy={} if inferred_texts.isdisjoint(texts) else {"keep_sums": False},
    )


def _find_minimal_subset[T](
    items: Sequence[T], is_infeasible: Callable[[list[T]], bool]
) -> list[T]:
    """A deletion filter: drop slices of `items`, longest first, while the rest are infeasible."""
    kept, size = list(items), len(items)
    while size:
        for start in reversed(range(0, len(kept), size)):
            with suppress(FeasibilityUnknownError):
                if is_infeasible(rest := kept[:start] + kept[start + size :]):
                    kept = rest
        size //= 2
    return kept


def _relax(space: BoxSpace, bounded: list[int]) -> BoxSpace:
    """Return `space` with no steps, and with bounds only on the `bounded` numeric dimensions."""
    dimensions = []
    for j, original in enumerate(space.dimensions):
        name, low, high = original.name, original.low, original.high
        magnitude = max(abs(low), abs(high)) or 1.0
        margin = 0.0 if j in bounded else _RELAXATION * magnitude
        step = original.step if high > low else 1e-3 * magnitude
        relaxed = Dimension(name, low - margin, high + margin, step, low, is_continuous=True)
        dimensions.append(original if original.is_categorical else relaxed)
    return BoxSpace(dimensions, space.solvable_constraints)


def _describe_range(dimension: Dimension) -> str:
    name, low, high = dimension.name, format_number(dimension.low), format_number(dimension.high)
    if dimension.is_categorical:
        return f"the levels that {name} may take"
    return f"{name} held at {low}" if low == high else f"{name} bounded from {low} to {high}"


def _describe_grid(dimension: Dimension) -> str:
    if dimension.high > dimension.low and not dimension.is_continuous:
        return f"{_describe_range(dimension)} in steps of {format_number(dimension.step)}"
    return _describe_range(dimension)
