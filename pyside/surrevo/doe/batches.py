"""Arranging a design in batches, with centre points and replicates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from surrevo.arrays import Indices
from surrevo.domain.box_space import BoxSpace
from surrevo.errors import InputError
from surrevo.feasibility.conflicts import make_no_point_error
from surrevo.feasibility.repair import round_to_feasible
from surrevo.objective import Array


@dataclass(frozen=True)
class DesignOptions:
    """The options of the same names: see `surrevo.config.options`."""

    kind: str | None = None
    repeats: int = 0
    center: int = 0
    batches: int = 1
    seed: int = 0

    def count_distinct_points(self, count: int) -> int:
        """Return how many of `count` points are neither replicates nor centre points.

        Raises:
            InputError: If that leaves a batch without one.
        """
        if (distinct_count := count - self.repeats - self.center) < self.batches:
            raise InputError(
                f"a count of {count} includes the repeats and centre points, and must leave a run "
                f"for each batch; make it {self.repeats + self.center + self.batches} or more",
                option="count",
                value=count,
            )
        return distinct_count

    def get_batch_numbers(self, count: int) -> Indices:
        """Return the batch of each of `count` arranged points, counted from 1."""
        return np.sort(np.arange(count) % self.batches) + 1


def arrange_batches(
    space: BoxSpace,
    select_points: Callable[[BoxSpace, int], Array],
    shared_columns: list[int],
    count: int,
    options: DesignOptions,
) -> list[Array]:
    """Return the points of each batch, in random order and `count` in all.

    Args:
        select_points: Returns a number of distinct points of a space.
        shared_columns: Those that are constant within a batch.
    """
    distinct_count, batch_count = options.count_distinct_points(count), options.batches
    subspaces = [space] * batch_count
    if shared_columns:
        subspaces = [
            space.fix_dimensions({j: float(point[j]) for j in shared_columns})
            for point in select_points(space, batch_count)
        ]
    points = select_points(subspaces[0] if batch_count == 1 else space, distinct_count)
    if count == distinct_count and batch_count == 1:
        return [points]
    # Round-robin along the first free parameter, so that each batch covers its range.
    order = np.argsort(points[:, np.argmax(subspaces[0].is_free)], stable=True)
    own = [points[order[k::batch_count]] for k in range(batch_count)]
    if shared_columns and batch_count > 1:
        own = [*map(round_points, subspaces, own, strict=True)]
    return complete_batches(subspaces, own, count, options)


def complete_batches(
    subspaces: Sequence[BoxSpace], points: Sequence[Array], count: int, options: DesignOptions
) -> list[Array]:
    """Add centre points and replicates to each batch's `points`, and shuffle them."""
    distinct_count = options.count_distinct_points(count)
    rng, batches = np.random.default_rng(options.seed), []
    for k, (subspace, own) in enumerate(zip(subspaces, points, strict=True)):
        extra = np.arange(distinct_count, count)
        extra = extra[extra % options.batches == k] - distinct_count
        centers = build_centers(subspace, extra[extra < options.center])
        replicates = own[np.resize(rng.permutation(len(own)), len(extra) - len(centers))]
        batches.append(rng.permutation(np.vstack([own, centers, replicates])))
    return batches


def build_centers(space: BoxSpace, indices: Indices) -> Array:
    """Return feasible centre points. A dimension with no middle takes turns by `indices`."""
    space = space.restrict_listed_values()
    level_counts = [len(d.allowed_values) or d.high - d.low + 1 for d in space.dimensions]
    has_two_values = np.array([len(d.allowed_values) == 2 for d in space.dimensions])
    levels = (indices[:, None] % level_counts + 0.5) / level_counts
    unit = np.where(space.is_categorical | has_two_values, levels, 0.5)
    return round_points(space, space.from_unit(unit))


def round_points(space: BoxSpace, points: Array) -> Array:
    """Return `round_to_feasible` of each point, or raise `InputError` if one has no result."""
    rounded = np.empty_like(points)
    for index, point in enumerate(points):
        if (result := round_to_feasible(space, point)) is None:
            raise make_no_point_error(space.constraints)
        rounded[index] = result
    return rounded
