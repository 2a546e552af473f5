"""Latin hypercubes of low centred L2 discrepancy (Hickernell, 1998).

SciPy's `random-cd` evaluates one swap per Python iteration. This evaluates a whole matrix of them.
"""

import numpy as np

from surrevo.arrays import Indices, quantize
from surrevo.objective import Array

MAX_OPTIMIZED_CELLS = 1_000
"""A design with more rows × columns than this is not optimised."""
MAX_STEPS = 200
ROWS_PER_STEP = 8


def sample_latin_hypercube(
    count: int, dim: int, rng: np.random.Generator, *, jitter: bool
) -> Array:
    """Return `count` points in the unit cube, one in each of `count` strata of each dimension.

    Args:
        jitter: Whether a point is uniform within its stratum, or at its centre.
    """
    strata = rng.permuted(np.tile(np.arange(count), (dim, 1)), axis=1)
    columns: Array = (strata + (rng.random(strata.shape) if jitter else 0.5)) / count
    if dim > 1 and 1 < count <= MAX_OPTIMIZED_CELLS / dim:
        _minimize_discrepancy(columns, rng)
    return columns.T


def _minimize_discrepancy(columns: Array, rng: np.random.Generator) -> None:
    """Apply the best swap within each of `columns`, shape (d, n), in turn and in place.

    Up to a constant, the squared discrepancy is
    Σᵢⱼ Πₖ pairs[k, i, j] / n² − 2 Σᵢ Πₖ singles[k, i] / n.
    """
    dim, count = columns.shape
    radii = np.abs(columns - 0.5)
    singles = 1 + (radii - radii**2) / 2
    distances = np.abs(columns[:, :, None] - columns[:, None])
    pairs = 1 + (radii[:, :, None] + radii[:, None] - distances) / 2
    products, stalled_steps = pairs.prod(axis=0), 0
    for step in range(MAX_STEPS):
        k, rows = step % dim, rng.permutation(count)[:ROWS_PER_STEP]
        changes = _compute_swap_changes(singles[k], singles.prod(axis=0), pairs[k], products, rows)
        changes = quantize(changes / products.diagonal().mean())
        row_index, partner = divmod(int(changes.argmin()), count)
        if changes[row_index, partner] < 0:
            swapped, order = [rows[row_index], partner], [partner, rows[row_index]]
            for values in (columns[k], singles[k], pairs[k], pairs[k].T):
                values[swapped] = values[order]
            products[swapped] = products.T[swapped] = pairs[:, swapped].prod(axis=0)
            stalled_steps = 0
        elif (stalled_steps := stalled_steps + 1) == dim:
            break


def _compute_swap_changes(
    singles: Array, single_products: Array, pairs: Array, pair_products: Array, rows: Indices
) -> Array:
    """Return n² times the change in squared discrepancy from swapping each of `rows` with each row.

    `singles` and `pairs` are the factors of the column in which the values are swapped.
    """
    other_singles, others = single_products / singles, pair_products / pairs
    single_terms = (other_singles[rows, None] - other_singles) * (singles - singles[rows, None])
    # For rows p and q: Σⱼ (others[p, j] − others[q, j]) · (pairs[q, j] − pairs[p, j]).
    totals = pair_products.sum(axis=1)
    sums = others[rows] @ pairs + pairs[rows] @ others - totals[rows, None] - totals
    # The terms j = p and j = q do not follow that formula, and the diagonal is swapped instead.
    other_p, other_q = others.diagonal()[rows, None], others.diagonal()
    pair_p, pair_q = pairs.diagonal()[rows, None], pairs.diagonal()
    sums -= (other_p - others[rows]) * (pairs[rows] - pair_p)
    sums -= (others[rows] - other_q) * (pair_q - pairs[rows])
    return 2 * sums + (other_p - other_q) * (pair_q - pair_p) - 2 * len(singles) * single_terms
