"""Unit-free logarithmic warps, which map [0, 1] onto itself: log1p(expm1(w)·x) / w."""

import numpy as np

from surrevo.objective import Array

MAX_INITIAL_WARP = 4.0


def apply_warp(x: Array, warp: Array | float) -> Array:
    """Warp [0, 1], and extend it with slope 1 outside.

    `warp` = 0 is the identity. A positive value stretches the low end, and a negative one the high.
    """
    inside = np.minimum(np.maximum(x, 0), 1)
    warp = _avoid_zero(warp)
    return np.log1p(np.expm1(warp) * inside) / warp + (x - inside)


def compute_warp_gradient(x: Array, warp: Array) -> Array:
    """Return the derivative of `apply_warp` with respect to `warp`."""
    inside = np.minimum(np.maximum(x, 0), 1)
    warp = np.where(np.abs(warp) < 1e-5, 1e-5, warp)  # The two terms cancel near 0.
    growth = np.expm1(warp) * inside
    return ((growth + inside) / (1 + growth) - np.log1p(growth) / warp) / warp


def apply_smooth_warp(x: Array, warp: Array | float) -> Array:
    """As `apply_warp`, but extended along the tangent at each end."""
    inside = np.minimum(np.maximum(x, 0), 1)
    return apply_warp(inside, warp) + (x - inside) * _compute_slope(inside, warp)


def invert_smooth_warp(x_warped: Array, warp: Array | float) -> Array:
    """Invert `apply_smooth_warp`."""
    inside = np.minimum(np.maximum(x_warped, 0), 1)
    x = np.expm1(_avoid_zero(warp) * inside) / np.expm1(_avoid_zero(warp))
    return x + (x_warped - inside) / _compute_slope(x, warp)


def estimate_warp(x: Array) -> Array:
    """Return for each column a warp that makes its values roughly uniform."""
    return np.clip(compute_skewness(x), -MAX_INITIAL_WARP, MAX_INITIAL_WARP)


def compute_skewness(x: Array) -> Array:
    """Return each column's skewness, or 0 if it is constant. scipy.stats is slow to import."""
    centered = x - x.mean(axis=0)
    return (centered**3).mean(axis=0) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf) ** 3


def _compute_slope(x: Array, warp: Array | float) -> Array:
    """Return the derivative of `apply_warp` with respect to x, within [0, 1]."""
    growth = np.expm1(_avoid_zero(warp))
    return growth / (_avoid_zero(warp) * (1 + growth * x))


def _avoid_zero(warp: Array | float) -> Array:
    return np.where(warp == 0, 1e-12, warp)
