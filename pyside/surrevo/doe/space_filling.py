"""Space-filling designs: balanced over levels, within every constraint, and extensible."""

from collections.abc import Callable

import numpy as np
lazy from scipy.spatial.distance import cdist

from surrevo.arrays import Indices, Mask, drop_duplicate_rows, get_duplicate_group_ids, quantize
from surrevo.doe.latin_hypercube import sample_latin_hypercube
from surrevo.domain.box_space import BoxSpace
from surrevo.feasibility.conflicts import make_no_point_error
from surrevo.feasibility.repair import project, round_to_feasible
from surrevo.feasibility.sampling import sample_feasible
from surrevo.objective import Array

POOL_SIZE = 1_024
MAX_POOL_CELLS = 2**15
"""A pool of many dimensions has fewer points, though at least twice the design's."""
EXCHANGE_SWEEPS = 4
LEVEL_PAIR_WEIGHT = 0.3
"""The similarity from sharing a pair of levels, relative to that from sharing one."""

_UNIT_RESOLUTION = 1e-7
"""A step below this fraction of its range leaves a dimension unrounded."""


def make_space_filling_design(space: BoxSpace, count: int, seed: int) -> Array:
    """Return a Latin hypercube of low discrepancy, shape (`count`, d), in random order.

    If constraints or grids distort it, the points that best represent a uniform sample of the
    feasible region replace it. A space with fewer than `count` points is repeated.

    Raises:
        InputError: If no feasible point is found.
    """
    space = space.restrict_listed_values().restrict_ranges()
    rng, dim = np.random.default_rng(seed), len(space.low)
    # On a grid, the centres of the cells are round numbers. Without one, they would be a grid.
    jitter = bool((space.is_free & (space.step < _UNIT_RESOLUTION * space.span)).any())
    sampled = space.from_unit(sample_latin_hypercube(count, dim, rng, jitter=jitter))
    points, violation = project(space, sampled)
    is_moved = np.abs(space.to_unit(points) - space.to_unit(sampled)) > _get_unit_steps(space)
    if violation.any() or is_moved.any() or len(drop_duplicate_rows(points)) < count:
        pool_size = max(2 * count, min(POOL_SIZE, MAX_POOL_CELLS // dim))
        pool = sample_feasible(space, pool_size, rng, hints=sampled)
        # The sample may have missed some points of a small grid.
        points = np.vstack([pool[_select_support_points(space, pool, count)], points])
    rounded: dict[bytes, Array] = {}
    for point in points:
        if len(rounded) < count and (result := round_to_feasible(space, point)) is not None:
            rounded[result.tobytes()] = result
    if not rounded:
        raise make_no_point_error(space.constraints)
    return rng.permutation(np.resize(list(rounded.values()), (count, dim)))


def select_dissimilar(
    pool: Array, existing: Array, is_nominal: Mask, is_numeric: Mask, count: int
) -> list[int]:
    """Return the indices of `count` rows of `pool`, each least similar to the points before it.

    A point is repeated only once every other one has been used as often.

    Args:
        pool, existing: Points with their numeric columns scaled to [0, 1].
        is_nominal, is_numeric: Which columns are compared for equality, and which by distance.
    """
    compute_similarity = _make_similarity(pool, is_nominal, is_numeric, len(existing) + count)
    totals, use_counts, selected = np.zeros(len(pool)), np.zeros(len(pool)), []

    def add_point(point: Array) -> None:
        np.add(totals, compute_similarity(point), out=totals)
        np.add(use_counts, (pool == point).all(axis=1), out=use_counts)

    for point in existing:
        add_point(point)
    for _ in range(count):
        selected.append(int(np.where(use_counts == use_counts.min(), totals, np.inf).argmin()))
        add_point(pool[selected[-1]])
    return selected


def get_column_kinds(space: BoxSpace) -> tuple[Mask, Mask]:
    """Return which free dimensions have listed values, and which have a range."""
    return space.is_listed & space.is_free, ~space.is_listed & space.is_free


def _get_unit_steps(space: BoxSpace) -> Array:
    return np.maximum(space.step / space.span, _UNIT_RESOLUTION)


def _select_support_points(space: BoxSpace, sample: Array, count: int) -> Indices:
    """Return up to `count` distinct rows with a small maximum mean discrepancy from `sample`.

    On ranges, the kernel gives the energy distance of the joint distribution (Mak and Joseph, 2018)
    and of each marginal one. Balance over the listed values takes precedence.
    """
    unit, (is_nominal, is_numeric) = space.to_unit(sample), get_column_kinds(space)
    _, rows, weights = np.unique(
        get_duplicate_group_ids(unit), return_index=True, return_counts=True
    )
    if len(rows) <= count:
        return rows
    kernel = np.zeros((len(rows), len(rows)))
    if (levels := unit[rows][:, is_nominal]).size:
        shared = levels.shape[1] * (1 - cdist(levels, levels, "hamming"))
        kernel += _compute_level_similarity(shared, count)
    if (numbers := unit[rows][:, is_numeric]).size:
        # Constraints may leave a dimension a small part of its range.
        numbers = numbers / np.maximum(np.ptp(numbers, axis=0), _UNIT_RESOLUTION)
        dim = numbers.shape[1]
        distances = cdist(numbers, numbers) / dim**0.5 + cdist(numbers, numbers, "cityblock") / dim
        kernel -= distances / count
    selected = np.arange(count)
    totals = kernel[selected].sum(axis=0) - count * (weights @ kernel) / len(sample)
    for _ in range(EXCHANGE_SWEEPS):
        for k in range(count):
            totals -= kernel[selected[k]]
            available = quantize(totals)
            available[np.delete(selected, k)] = np.inf
            selected[k] = available.argmin()
            totals += kernel[selected[k]]
    return rows[selected]


def _compute_level_similarity(shared_counts: Array, design_size: int) -> Array:
    return shared_counts + LEVEL_PAIR_WEIGHT / design_size * shared_counts**2


def _make_similarity(
    pool: Array, is_nominal: Mask, is_numeric: Mask, design_size: int
) -> Callable[[Array], Array]:
    """Return a function from one point to its similarity with each row of `pool`."""
    levels, numbers = pool[:, is_nominal], pool[:, is_numeric]

    def compute_similarity(point: Array) -> Array:
        shared = (levels == point[is_nominal]).sum(axis=1, dtype=float)
        similarity = _compute_level_similarity(shared, design_size)
        if not numbers.size:
            return similarity
        differences: Array = np.abs(numbers - point[is_numeric])
        # Joseph, Gul and Ba's maximum projection criterion: points differ in every coordinate.
        projected = np.exp(-2 * np.log(differences / (1 / design_size) + 1).mean(axis=1))
        radial = np.exp(-4 * np.sqrt((differences**2).sum(axis=1)))
        return similarity + (projected + radial) / design_size

    return compute_similarity
