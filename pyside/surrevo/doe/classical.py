"""Classical designs from pyDOE, as starting points for the exchange algorithm.

A template has a row for each run and a column for each factor. Its entries are positions: 0 for
the lowest value or the first level, and 1 for the highest or the last.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
lazy import pydoe

from surrevo.arrays import Indices, Mask
from surrevo.doe.factors import Factor
from surrevo.objective import Array

VARIANT_COUNT = 12
"""The random choices of columns, and of batches, that are tried for each orthogonal array."""
MAX_RESOLUTION_V_FACTORS = 17
"""More factors need over 500 runs at that resolution, and pyDOE takes long to find them."""


def list_templates(
    factors: Sequence[Factor],
    batch_ids: Indices,
    is_shared: Mask,
    rng: np.random.Generator,
    *,
    is_quadratic: bool,
) -> list[Array]:
    """Return the classical designs that fit, or nearly fit, a run for each of `batch_ids`.

    Args:
        is_shared: For each factor, whether it is constant within a batch.
    """
    run_count, dim = len(batch_ids), len(factors)
    level_counts = [len(each.values) if each.is_categorical else 2 for each in factors]
    if all(each.is_component for each in factors):
        return _list_simplex_designs(dim, run_count, is_quadratic=is_quadratic)
    if is_quadratic and any(len(each.values) > 2 for each in factors):
        if any(each.is_categorical or len(each.values) == 2 for each in factors):
            return []
        return [
            np.vstack([template, np.full((run_count - len(template), dim), 0.5)])
            for template in _list_response_surfaces(dim, run_count)
            if len(template) <= run_count
        ]
    templates = []
    for array in _list_orthogonal_arrays(level_counts, run_count):
        array = np.resize(array, (run_count, array.shape[1]))
        for _ in range(VARIANT_COUNT if array.shape[1] > dim or batch_ids.any() else 1):
            shuffled = _assign_batches(rng.permutation(array, axis=1), batch_ids, rng)
            columns = _assign_columns(shuffled, batch_ids, level_counts, is_shared)
            if len(columns) == dim:
                templates.append(shuffled[:, columns])
    return templates


def _list_simplex_designs(dim: int, run_count: int, *, is_quadratic: bool) -> list[Array]:
    """Return the vertices, or the {`dim`, 2} lattice with its blends and the centroid repeated."""
    vertices = np.eye(dim)
    if not is_quadratic or run_count <= dim:
        return [np.resize(vertices, (run_count, dim))]
    lattice = pydoe.simplex_lattice_design(dim, 2)
    # Projection takes the middle of every range to the centroid.
    blends = np.vstack([lattice[lattice.max(axis=1) < 1], np.full(dim, 0.5)])
    return [np.vstack([vertices, np.resize(blends, (run_count - dim, dim))])]


def _list_response_surfaces(dim: int, run_count: int) -> Iterator[Array]:
    """Yield the face-centred central composite designs and the Box–Behnken one, without centres."""
    if not 2 <= dim <= MAX_RESOLUTION_V_FACTORS:
        return
    axial, fraction = pydoe.star(dim)[0], pydoe.fracfact_by_res(dim, 5)
    yield (np.vstack([fraction, axial]) + 1) / 2
    if len(fraction) < 2**dim <= run_count:
        yield (np.vstack([pydoe.ff2n(dim), axial]) + 1) / 2
    if dim >= 3:
        yield (pydoe.bbdesign(dim, center=0) + 1) / 2


def _list_orthogonal_arrays(level_counts: Sequence[int], run_count: int) -> Iterator[Array]:
    """Yield arrays of `run_count` runs or a divisor of it, and two-level ones of nearly as many."""
    dim = len(level_counts)
    if run_count % np.prod(level_counts, dtype=object) == 0:
        yield pydoe.fullfact(level_counts) / (np.array(level_counts) - 1)
    if max(level_counts) > 2:
        for array in map(pydoe.get_orthogonal_array, pydoe.list_orthogonal_arrays()):
            if run_count % len(array) == 0:
                yield array / array.max(axis=0)
        return
    if 3 < dim <= run_count / 2:
        for resolution in (5, 4) if dim <= MAX_RESOLUTION_V_FACTORS else (4,):
            if run_count % len(fraction := pydoe.fracfact_by_res(dim, resolution)) == 0:
                yield (fraction + 1) / 2
    if run_count % 8 == 0:
        for half in _list_plackett_burman([run_count // 2]):
            half = np.column_stack([half, np.ones(len(half))])
            yield np.vstack([half, 1 - half])  # A fold-over has resolution IV.
    yield from _list_plackett_burman(sorted({run_count // 4 * 4, -(-run_count // 4) * 4} - {0}))


def _list_plackett_burman(run_counts: Sequence[int]) -> Iterator[Array]:
    for run_count in run_counts:
        with suppress(ValueError):  # pyDOE lacks some sizes above 112.
            yield (pydoe.pbdesign(run_count - 1) + 1) / 2


def _assign_batches(array: Array, batch_ids: Indices, rng: np.random.Generator) -> Array:
    """Reorder the rows, to confound random columns or their interactions with the batches."""
    if not (key_count := int(batch_ids.max()).bit_length()):
        return array
    keys = [
        np.prod(2 * array[:, rng.choice(array.shape[1], rng.integers(1, 4))] - 1, axis=1)
        for _ in range(key_count)
    ]
    reordered = np.empty_like(array)
    reordered[np.argsort(batch_ids, stable=True)] = array[np.lexsort(keys)]
    return reordered


def _assign_columns(
    array: Array, batch_ids: Indices, level_counts: Sequence[int], is_shared: Mask
) -> list[int]:
    """Return a column for each factor that has one: a shared one varies most between batches."""
    indicators = np.eye(batch_ids.max() + 1)[batch_ids]
    between_batch = np.var(indicators.T @ array / indicators.sum(axis=0)[:, None], axis=0)
    available = np.argsort(between_batch.round(9), stable=True).tolist()
    own_counts = 1 + (np.diff(np.sort(array, axis=0), axis=0) > 0).sum(axis=0)
    columns = []
    for level_count, flag in zip(level_counts, is_shared, strict=True):
        if matches := [j for j in available if own_counts[j] == level_count]:
            columns.append(matches[-1 if flag else 0])
            available.remove(columns[-1])
    return columns
