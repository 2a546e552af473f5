"""Restoring a mixture's total after some of its components have changed.

Each function takes the mixture as `weights @ point == total`, and changes only the components of
`axes`, within their ranges.
"""

from collections.abc import Sequence

import numpy as np

from surrevo.advisor.presentation.input_axes import InputAxis, remove_float_error
from surrevo.objective import Array

RESIDUAL_RTOL = 1e-9


def rescale_components(x: Array, weights: Array, total: float, axes: Sequence[InputAxis]) -> None:
    """Rescale in place each row of `x`. Components keep their proportions until they reach a limit.

    A row keeps a residual if the limits leave no solution.
    """
    columns = [axis.index for axis in axes]
    low, high = (np.array([axis.stops[end] for axis in axes]) for end in (0, -1))
    is_free = np.ones((len(x), len(axes)), bool)
    for _ in axes:
        shares = np.abs(x[:, columns]) * is_free
        shares = np.where(shares.any(axis=1, keepdims=True), shares, is_free)
        shares *= np.sign(weights[columns])
        slopes = shares @ weights[columns]
        factors = np.divide(total - x @ weights, slopes, out=np.zeros(len(x)), where=slopes != 0)
        values = x[:, columns] + factors[:, None] * shares
        x[:, columns] = np.clip(values, low, high)
        is_free &= x[:, columns] == values


def round_components(point: Array, weights: Array, total: float, axes: Sequence[InputAxis]) -> None:
    """Round in place to the steps of `axes`, by largest remainder, and keep the total exactly.

    If the steps cannot make the total, one component leaves its grid.
    """
    exact, tolerance = point.copy(), RESIDUAL_RTOL * np.abs(weights * point).sum()
    for axis in axes:
        value = axis.origin + round((point[axis.index] - axis.origin) / axis.step) * axis.step
        point[axis.index] = np.clip(value, axis.stops[0], axis.stops[-1])
    sign = np.sign(total - point @ weights)
    ordered = sorted(axes, key=lambda axis: sign * ((point - exact) * weights)[axis.index])
    for is_on_grid in (True, False):
        for axis in ordered:
            if abs(residual := total - point @ weights) <= tolerance or not exact[axis.index]:
                continue
            change = residual / weights[axis.index]
            if is_on_grid:
                change = np.trunc(change / axis.step * (1 + 1e-6)).clip(-1, 1) * axis.step
            point[axis.index] = np.clip(point[axis.index] + change, axis.stops[0], axis.stops[-1])
    for axis in axes:
        point[axis.index] = remove_float_error(point[axis.index])
