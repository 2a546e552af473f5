"""Array utilities: subsampling, row identity, quantisation and blocked evaluation."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

from surrevo.objective import Array

type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type BatchFunction = Callable[[Array], Array]

_BLAS_ROW_GROUP = 4


def sample_indices(row_count: int, max_count: int) -> Indices:
    """Return at most `max_count` sorted indices below `row_count`, the same on every call."""
    if row_count <= max_count:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(0).permutation(row_count)[:max_count])


def hash_rows(rows: Array) -> np.ndarray:
    """Return a 64-bit hash of each row, which depends on that row's values only."""
    return pd.util.hash_pandas_object(pd.DataFrame(rows + 0.0), index=False).to_numpy()


def get_duplicate_group_ids(rows: Array) -> Indices:
    """Return a group id for each row. Equal rows share one, numbered by first appearance."""
    if not rows.shape[1]:
        return np.zeros(len(rows), np.intp)
    cells = np.add(rows, 0.0, order="C")
    return pd.factorize(cells.view(f"V{cells.strides[0]}")[:, 0].astype(object))[0]


def drop_duplicate_rows(rows: Array) -> Array:
    """Return the first occurrence of each distinct row, in the original order."""
    return rows[np.unique(get_duplicate_group_ids(rows), return_index=True)[1]]


def clamp(values: Array, low: Array | float, high: Array | float) -> Array:
    """As `np.clip`, which is several times slower on small arrays."""
    return np.minimum(np.maximum(values, low), high)


def quantize(values: ArrayLike) -> Array:
    """Round unit-free values to multiples of 2⁻²⁶, which removes floating-point error.

    Every value computed in the user's units passes through here before it is compared or ranked,
    so a change of units leaves each decision unchanged.
    """
    return np.rint(np.asarray(values) * 2.0**26) / 2.0**26


def compress_scores(scores: Array) -> Array:
    """Return quantised `arcsinh(scores)`: the same order, but smaller than any added penalty."""
    return quantize(np.arcsinh(scores) * 64) / 64


def evaluate_in_blocks(function: BatchFunction, block_size: int) -> BatchFunction:
    """Wrap `function` so that it receives about `block_size` points per call.

    BLAS rounds the last rows of an odd-sized batch differently, so batches are padded. A point's
    value then does not depend on its index, and duplicates in a population tie.
    """
    block_size += -block_size % _BLAS_ROW_GROUP

    def evaluate(points: Array) -> Array:
        count, dim = points.shape
        padded = np.zeros((count + -count % _BLAS_ROW_GROUP, dim))
        padded[:count] = points
        if count <= block_size:
            return function(padded)[:count]
        blocks = (padded[start : start + block_size] for start in range(0, count, block_size))
        return np.concatenate([*map(function, blocks)])[:count]

    return evaluate
