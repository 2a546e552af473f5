"""Detecting linear equalities and narrow linear bands, such as a mixture's total."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surrevo.advisor.inference.dependence import (
    MAX_RELATIVE_RESIDUAL,
    MIN_EXTRA_POINTS,
    compute_min_variance_weights,
    find_linear_dependencies,
    select_inlier_rows,
)
from surrevo.arrays import Mask, quantize
from surrevo.domain.expression import format_sum
from surrevo.domain.precision import CONSTANT_RTOL, find_last_digit
from surrevo.formatting import format_list, format_number
from surrevo.objective import Array

_EXACT_RTOL, _MAX_FIT_RESIDUAL = 1e-6, 1e-3
_MAX_BAND_VARIANCE = 0.08
"""Maximum eigenvalue of the correlation matrix for its eigenvector to define a band."""
_MIN_BAND_POINTS = 30
_NEGLIGIBLE_FRACTION = 0.05
_SIGNIFICANT_DIGITS = range(1, 18)


class InferredSum(NamedTuple):
    """The equality `sum(weights[name] * name) == total`, and a mask of its violations."""

    weights: dict[str, float]
    total: float
    violations: Mask

    @property
    def text(self) -> str:
        left, right = ({n: s * w for n, w in self.weights.items() if s * w > 0} for s in (1, -1))
        return f"{format_sum(left)} == {format_sum(right, self.total)}"

    @property
    def total_column(self) -> str | None:
        """The column that equals the sum of two or more others, or None."""
        for sign in (1, -1):
            side = [name for name, weight in self.weights.items() if sign * weight > 0]
            if len(side) == 1 and len(self.weights) > 2 and not self.total:
                return side[0]
        return None


def find_sums(names: Sequence[str], x: Array) -> list[InferredSum]:
    """Return the exact weighted sums, and the sums with weights ±1 that hold up to rounding."""
    if len(names) < 2:
        return []
    inliers = x[select_inlier_rows(x)]

    def fit_sum(members: list[int], signs: Array | None = None) -> InferredSum | None:
        columns = inliers[:, members]
        fit = _fit_unit_weight_sum(columns, signs) or (
            _fit_weighted_sum(columns) if signs is None else None
        )
        if fit is None:
            return None
        weights, total, tolerance = fit
        weights_by_name = {
            names[j]: weight for j, weight in zip(members, weights.tolist(), strict=True)
        }
        return InferredSum(
            weights_by_name, total, np.abs(x[:, members] @ weights - total) > tolerance
        )

    if MIN_EXTRA_POINTS < len(inliers) < len(names) + MIN_EXTRA_POINTS:
        # Too few rows for a regression: test all columns, or else groups of adjacent ones.
        if total := fit_sum(list(range(len(names))), np.ones(len(names))):
            return [total]
        groups = _find_adjacent_sums(inliers)
        return list(filter(None, (fit_sum(group, np.ones(len(group))) for group in groups)))
    return find_linear_dependencies(inliers, fit_sum)


def find_bands(names: Sequence[str], x: Array) -> dict[str, str]:
    """Return a two-sided constraint, with its description, for each low-variance direction."""
    x = np.unique(x, axis=0)
    std = x.std(axis=0)
    if len(names) < 2 or len(x) < max(_MIN_BAND_POINTS, 5 * len(names)) or not std.all():
        return {}
    variances, directions = np.linalg.eigh(np.corrcoef(x, rowvar=False))
    bands = {}
    for direction in directions.T[(variances > _EXACT_RTOL**2) & (variances < _MAX_BAND_VARIANCE)]:
        indices = np.flatnonzero(np.abs(direction) > _NEGLIGIBLE_FRACTION).tolist()
        weights = quantize(direction[indices] * np.sign(direction[indices[0]])) / std[indices]
        terms = dict(zip([names[j] for j in indices], weights.tolist(), strict=True))
        sums = x[:, indices] @ weights
        expression = (
            f"{format_number(sums.min())} <= {format_sum(terms)} <= {format_number(sums.max())}"
        )
        bands[expression] = f"{format_list(list(terms))} in step"
    return bands


def _find_adjacent_sums(x: Array) -> list[list[int]]:
    """Return disjoint groups of three or more adjacent columns whose sum is exactly constant."""
    groups: list[list[int]] = []
    start = 0
    while start < x.shape[1]:
        spreads = np.ptp(x[:, start:].cumsum(axis=1), axis=0)
        is_constant = spreads <= _EXACT_RTOL * spreads[0]
        # Two columns with a constant sum arise by chance in a small two-level design.
        size = int(is_constant.argmax()) + 1
        if size > 2:
            groups.append(list(range(start, start + size)))
        start += size
    return groups


def _fit_unit_weight_sum(x: Array, fixed_signs: Array | None) -> tuple[Array, float, float] | None:
    """Return (weights of ±1, total, tolerance), or None. With `fixed_signs` it must be exact."""
    signs = np.sign(compute_min_variance_weights(x)) if fixed_signs is None else fixed_signs
    signs = signs * signs[0]
    totals, std = x @ signs, x.std(axis=0)
    tolerance = _EXACT_RTOL * std.min()
    if fixed_signs is None and totals.std() < MAX_RELATIVE_RESIDUAL * std.max():
        # Allow for rounding and weighing errors in the total.
        tolerance += max(sum(map(find_last_digit, x.T)) / 2, _NEGLIGIBLE_FRACTION * std.max())
        tolerance = min(tolerance, _NEGLIGIBLE_FRACTION * np.abs(x).sum(axis=1).min())
    if np.ptp(totals) > 2 * tolerance:
        return None
    return signs, find_shortest_decimal(totals, np.abs(x).max()), 2 * tolerance


def _fit_weighted_sum(x: Array) -> tuple[Array, float, float] | None:
    """Return (weights, total, tolerance) with the fewest digits that fit, or None."""
    fitted = compute_min_variance_weights(x)
    fitted /= np.abs(fitted).min() * np.sign(fitted[0])
    scale = np.abs(fitted * x.std(axis=0)).max()
    residual = np.ptp(x @ fitted)
    if not residual <= _MAX_FIT_RESIDUAL * scale:
        return None
    for digits in _SIGNIFICANT_DIGITS:
        weights = np.array([float(f"{weight:.{digits}g}") for weight in fitted])
        if np.ptp(x @ weights) <= 2 * residual + CONSTANT_RTOL * scale:
            break
    return (
        weights,
        find_shortest_decimal(x @ weights, np.abs(x * weights).max()),
        _NEGLIGIBLE_FRACTION * scale,
    )


def find_shortest_decimal(values: Array, scale: float) -> float:
    """Return the median, rounded to the fewest digits that keep it in the range of `values`."""
    low, high = values.min() - CONSTANT_RTOL * scale, values.max() + CONSTANT_RTOL * scale
    median = float(np.median(values))
    candidates = (0.0, *(float(f"{median:.{digits}g}") for digits in _SIGNIFICANT_DIGITS))
    return next(candidate for candidate in candidates if low <= candidate <= high)
