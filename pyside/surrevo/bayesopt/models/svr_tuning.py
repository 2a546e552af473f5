"""Selecting the hyperparameters of SMILE's SVR by cross-validation."""

import math
from functools import cache, partial

import numpy as np

from surrevo.objective import Array
from surrevo.surrogate.kernels import Gaussian
from surrevo.surrogate.scaling import Scaling
from surrevo.surrogate.svr import Svr, SvrSettings, fit_svr
from surrevo.surrogate.validation import assign_folds, compute_rmse, predict_out_of_fold

type GridIndex = tuple[int, int, int]
"""Indices into `KERNEL_WIDTHS`, `PENALTIES` and `EPSILONS`."""

KERNEL_WIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0)
"""The kernel's σ, in units of the points' root mean square distance from their centroid."""
PENALTIES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
"""The soft-margin penalty C."""
EPSILONS = (0.02, 0.1, 0.3)
"""The ε of the ε-insensitive loss."""
MIN_FEATURE_STD = 0.12
MIN_TUNING_POINTS = 50
"""With fewer points, the search would overfit the cross-validation error."""
MIN_VALIDATION_POINTS = 110
"""Only as many folds are evaluated as it takes to validate on this many points."""
FOLD_COUNT = 4

_GRID = (KERNEL_WIDTHS, PENALTIES, EPSILONS)
_INITIAL_INDEX = (3, 2, 1)
_NEIGHBOR_OFFSETS = ((1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 2, 0))
"""A wider kernel needs a higher penalty, so the neighbourhood includes diagonal moves."""


def tune_svr(x: Array, y: Array, seed: int) -> SvrSettings:
    """Minimise the cross-validated RMSE by local search, which evaluates about 20% of the grid.

    Args:
        x: Features, shape (n, f).
        y: Standardised targets, shape (n,).
        seed: The seed of the fold assignment.

    Returns:
        The selected hyperparameters, or the initial ones if n < `MIN_TUNING_POINTS`.
    """
    if len(y) < MIN_TUNING_POINTS:
        return _make_settings(_INITIAL_INDEX)
    folds = assign_folds(np.arange(len(y)), FOLD_COUNT, seed=seed)
    folds[folds >= math.ceil(FOLD_COUNT * MIN_VALIDATION_POINTS / len(y))] = -1
    validation_mask = folds >= 0

    @cache
    def compute_error(index: GridIndex) -> float:
        fit_model = partial(fit_scaled_svr, settings=_make_settings(index))
        return compute_rmse(
            predict_out_of_fold(fit_model, x, y, folds)[validation_mask], y[validation_mask]
        )

    current: GridIndex = _INITIAL_INDEX
    while True:
        best = min(_list_neighbors(current), key=compute_error)
        # An improvement below 1% is noise, and tends towards hyperparameters that train slowly.
        if compute_error(best) >= 0.99 * compute_error(current):
            return _make_settings(current)
        current = best


def fit_scaled_svr(x: Array, y: Array, settings: SvrSettings) -> Svr:
    """Fit an SVR on standardised features, scaled to a total variance of 1.

    Each standard deviation is at least `MIN_FEATURE_STD`, so that the one-hot feature of a rare
    level does not dominate the distances.

    Args:
        x: Features, shape (n, f).
        y: Standardised targets, shape (n,).
        settings: The hyperparameters.

    Returns:
        The fitted SVR, which takes unscaled features.
    """
    stds: Array = x.std(axis=0)
    scale: Array = np.maximum(stds, MIN_FEATURE_STD)
    scale *= np.sqrt((x / scale).var(axis=0).sum()) or 1.0
    return fit_svr(x, y, settings, x_scaling=Scaling(x.mean(axis=0), scale))


def _make_settings(index: GridIndex) -> SvrSettings:
    width, penalty, epsilon = (values[i] for values, i in zip(_GRID, index, strict=True))
    return SvrSettings(Gaussian(width), penalty, epsilon, tolerance=max(epsilon / 3, 0.02))


def _list_neighbors(index: GridIndex) -> list[GridIndex]:
    offsets = (sign * np.array(offset) for offset in _NEIGHBOR_OFFSETS for sign in (1, -1))
    neighbors = (offset + index for offset in offsets)
    shape = [len(values) for values in _GRID]
    return [
        tuple(neighbor.tolist())
        for neighbor in neighbors
        if (neighbor >= 0).all() and (neighbor < shape).all()
    ]
