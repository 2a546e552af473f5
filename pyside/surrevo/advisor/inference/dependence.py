"""Detecting approximate linear dependence between columns, for sums and products."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from surrevo.arrays import sample_indices
from surrevo.objective import Array

MIN_EXTRA_POINTS = 3
"""Any k points satisfy a linear equation in k columns, so a relation needs this many more."""
MAX_RELATIVE_RESIDUAL = 0.25
"""Maximum regression residual of a dependent column, in its standard deviations."""
MAX_ROWS = 2_000


def get_max_violations(row_count: int) -> int:
    """Return how many of `row_count` rows may violate a relation that is still accepted."""
    return 0 if row_count < 10 else 1 if row_count < 20 else max(2, row_count // 20)


def select_inlier_rows(x: Array) -> NDArray[np.intp]:
    """Return the indices of distinct rows of `x`, without those of highest leverage.

    Rows that violate a linear relation have high leverage, so they are among those removed.
    """
    rows = np.sort(np.unique(x, axis=0, return_index=True)[1])
    rows = rows[sample_indices(len(rows), MAX_ROWS)]
    trim_count = min(
        get_max_violations(len(rows)), max(0, len(rows) - x.shape[1] - 2 * MIN_EXTRA_POINTS)
    )
    # Trim in stages, because a large outlier masks a smaller one.
    for stage in np.array_split(np.arange(trim_count), 4):
        if len(stage):
            left_vectors, singular_values, _ = np.linalg.svd(
                _standardize(x[rows]), full_matrices=False
            )
            leverage = (left_vectors[:, singular_values > 1e-7] ** 2).sum(axis=1).round(9)
            rows = np.delete(rows, np.argsort(-leverage, stable=True)[: len(stage)])
    return rows


def find_linear_dependencies[T](x: Array, fit_relation: Callable[[list[int]], T | None]) -> list[T]:
    """Find the minimal sets of approximately collinear columns.

    Args:
        x: The values, shape (n, d).
        fit_relation: Maps a set of column indices to a relation, or to None to reject the set.

    Returns:
        The accepted relations.
    """
    free = np.flatnonzero(np.ptp(x, axis=0) > 0).tolist()
    if len(free) < 2 or len(x) < len(free) + MIN_EXTRA_POINTS:
        return []
    r_factor = _compute_r_factor(x)
    residuals = np.linalg.inv(r_factor.T @ r_factor + 1e-10 * np.eye(x.shape[1])).diagonal() ** -0.5
    accepted: list[tuple[set[int], T]] = []
    rejected = []
    for column in [j for j in reversed(free) if residuals[j] < MAX_RELATIVE_RESIDUAL]:
        terms = _select_predictors(
            r_factor, column, [j for j in free if j != column], MAX_RELATIVE_RESIDUAL
        )
        members = sorted([*terms, column])
        # Skip subsets of an accepted set: a sum without a trace component is nearly constant too.
        if not terms or members in rejected or any(set(members) < known for known, _ in accepted):
            continue
        if (relation := fit_relation(members)) is None:
            rejected.append(members)
        else:
            accepted.append((set(members), relation))
            free.remove(column)
    return [relation for _, relation in reversed(accepted)]


def compute_min_variance_weights(x: Array) -> Array:
    """Return the last principal axis of the standardised `x`, as weights on the raw columns."""
    std = x.std(axis=0)
    return np.linalg.svd(_standardize(x), full_matrices=False)[2][-1] / std


def _standardize(x: Array) -> Array:
    std = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    return (x - x.mean(axis=0)) / std / np.sqrt(len(x))


def _compute_r_factor(x: Array) -> Array:
    """Return R of the standardised `x` = QR, which has the same least-squares solutions."""
    return np.asarray(np.linalg.qr(_standardize(x), mode="r"))


def _select_predictors(
    r_factor: Array, column: int, predictors: list[int], max_residual: float
) -> list[int]:
    """Select predictors of `column` by backward elimination; none if above `max_residual`."""

    def compute_residual(columns: list[int]) -> float:
        weights = np.linalg.lstsq(r_factor[:, columns], r_factor[:, column], rcond=1e-10)[0]
        return float(np.linalg.norm(r_factor[:, columns] @ weights - r_factor[:, column]))

    full_residual = compute_residual(predictors)
    if full_residual > max_residual:
        return []
    for candidate in reversed(predictors):
        remaining = [j for j in predictors if j != candidate]
        if compute_residual(remaining) <= 1.5 * full_residual + 1e-9:
            predictors = remaining
    return predictors
