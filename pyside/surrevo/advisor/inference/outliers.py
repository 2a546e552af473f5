"""Detecting data entry errors: missing-value sentinels and decimal shifts.

An outlier that neither explains is kept, unless it is far outside declared bounds.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from surrevo.advisor.inference.dependence import get_max_violations
from surrevo.advisor.inference.scales import PERCENT, infer_outcome_limits
from surrevo.advisor.loading.dataset import Dataset
from surrevo.arrays import Mask
from surrevo.bayesopt.models.leave_one_out import predict_leave_one_out
from surrevo.domain.parameter import fill_open_ends
from surrevo.domain.precision import find_last_digit, is_on_grid
from surrevo.formatting import format_number
from surrevo.objective import Array

SENTINEL_REASON, DECIMAL_SHIFT_REASON = "a code for a missing value", "a slipped decimal point"
OUT_OF_BOUNDS_REASON = "far outside its bounds"
MIN_PARAMETER_ODDS, MIN_OUTCOME_ODDS = 10, 3_000
"""Minimum likelihood ratio of a decimal shift. An outlying outcome may be a true optimum."""
SHIFT_FACTORS = (10, 100, 1_000, 0.1, 0.01)
"""The factors by which a decimal shift multiplies a value."""
MIN_RESOLUTION_LEVELS = 8
"""Minimum number of distinct values for an extra decimal digit to be significant."""
_SENTINEL_PATTERN = re.compile(r"-1|-9+(\.9+|\.25)?|9{3,}(\.9+)?")

type InvalidCell = tuple[int, str, str]
"""(row index, column name, reason)."""
type HoldoutPredictor = Callable[[Mask], tuple[Array, Array]]
"""Returns the mean and standard deviation of the masked rows, predicted from the others."""


def find_invalid_parameter_cells(dataset: Dataset, enumerated: set[str]) -> Iterator[InvalidCell]:
    """Yield the sentinels and decimal shifts in the numeric parameters.

    Values within declared bounds are valid. Repeated values, and the columns in `enumerated`, are
    checked for sentinels only.
    """
    for parameter, values in zip(dataset.parameters, dataset.x.T, strict=True):
        if parameter.levels or not parameter.varies:
            continue

        def predict(is_outlier: Mask, values: Array = values) -> tuple[Array, Array]:
            return np.full(is_outlier.sum(), values[~is_outlier].mean()), np.full(
                is_outlier.sum(), values[~is_outlier].std()
            )

        low, high = _get_declared_bounds(dataset, parameter.name)
        is_within_bounds = (low <= values) & (values <= high)
        is_within_bounds &= np.where(
            values < np.median(values), np.isfinite(low), np.isfinite(high)
        )
        is_sentinel = find_sentinels(values) & (
            parameter.name not in enumerated or np.abs(values) > 1
        )
        is_shifted = find_decimal_shifts(values, is_sentinel, predict, MIN_PARAMETER_ODDS) & (
            parameter.name not in enumerated
        )
        is_shifted &= ~pd.Series(values).duplicated(keep=False).to_numpy()
        yield from _list_invalid_cells(
            parameter.name,
            {
                SENTINEL_REASON: is_sentinel & ~is_within_bounds,
                DECIMAL_SHIFT_REASON: is_shifted & ~is_within_bounds,
            },
        )


def find_invalid_outcome_cells(dataset: Dataset, name: str) -> Iterator[InvalidCell]:
    """Yield the uncensored sentinels, decimal shifts and out-of-bounds values of outcome `name`."""
    observations, (low, high) = dataset.get_observations(name), _get_declared_bounds(dataset, name)
    y = observations.y

    def predict(is_outlier: Mask) -> tuple[Array, Array]:
        mean, std = predict_leave_one_out(observations.x, dataset.encoding, y, is_outlier)
        return mean[is_outlier], std[is_outlier]

    is_sentinel, is_within_bounds = find_sentinels(y), (low <= y) & (y <= high)
    margin = (
        np.ptp(y[is_within_bounds]) / 2
        if (~is_within_bounds).sum() <= max(get_max_violations(len(y)), 1)
        else np.inf
    )
    # A percentage far above 100 cannot be a true optimum.
    is_percentage = (
        infer_outcome_limits(name, np.median(y, keepdims=True), is_percent=False)[1] == PERCENT
    )
    min_odds = np.where(
        is_percentage & (y > 2 * PERCENT), MIN_PARAMETER_ODDS, MIN_OUTCOME_ODDS
    ).astype(float)
    is_shifted = find_decimal_shifts(y, is_sentinel, predict, min_odds)
    for row in np.flatnonzero(is_shifted).tolist():
        replicates = y[observations.group_ids == observations.group_ids[row]]
        is_shifted[row] = (np.abs(replicates - y[row]) < abs(y[row]) / 2).sum() == 1
    masks_by_reason = {
        SENTINEL_REASON: is_sentinel,
        DECIMAL_SHIFT_REASON: is_shifted,
        OUT_OF_BOUNDS_REASON: (y < low - margin) | (y > high + margin),
    }
    for row, _, reason in _list_invalid_cells(
        name,
        {cause: rows & (observations.censoring == 0) for cause, rows in masks_by_reason.items()},
    ):
        yield int(observations.trial_indices[row]), name, reason


def find_sentinels(values: Array) -> Mask:
    """Return a mask of extreme values, such as -999 or -1, that do not continue a series."""
    is_sentinel = np.zeros(len(values), bool)
    for sign in (1, -1, -1):
        extreme = sign * (sign * values[~is_sentinel]).max()
        remaining = np.unique(values[(values != extreme) & ~is_sentinel])
        if len(remaining) < 2 or not _SENTINEL_PATTERN.fullmatch(format_number(extreme)):
            continue
        gap, step = np.abs(remaining - extreme).min(), np.median(np.diff(remaining))
        # A short sentinel such as -1 counts only if no other value is negative.
        is_only_negative = (
            extreme < 0 <= remaining[0] and remaining[-1] > 3 and not np.isclose(gap, step)
        )
        if (is_only_negative and (values == extreme).mean() <= 1 / 4) or (
            abs(extreme) >= 99 and gap > np.ptp(remaining)
        ):
            is_sentinel |= values == extreme
    return is_sentinel


def find_decimal_shifts(
    values: Array, is_excluded: Mask, predict: HoldoutPredictor, min_odds: Array | float
) -> Mask:
    """Return a mask of the outliers that a decimal shift explains.

    Args:
        values: The column, shape (n,).
        is_excluded: Rows to ignore, such as sentinels.
        predict: Predicts the masked rows from the others.
        min_odds: Minimum likelihood ratio of a shift to a true outlier, overall or by row.
    """
    is_large, is_small = np.zeros((2, len(values)), bool)
    is_large[~is_excluded], is_small[~is_excluded] = (
        _find_large_outliers(values[~is_excluded]),
        _find_small_outlier(values[~is_excluded]),
    )
    is_outlier = is_large | is_small
    if not is_outlier.any() or len(np.unique(remaining := values[~is_outlier & ~is_excluded])) <= 2:
        return np.zeros(len(values), bool)
    mean, std = (
        part[is_outlier[is_outlier | is_excluded]] for part in predict(is_outlier | is_excluded)
    )
    resolution, observed = find_last_digit(remaining), values[is_outlier]
    # Compare a normal density with the heavy tail of Student's t (2 degrees of freedom).
    unshifted = observed / np.array(SHIFT_FACTORS)[:, None]
    shift_likelihood = (
        np.exp(-(((unshifted - mean) / std) ** 2) / 2) / np.maximum(SHIFT_FACTORS, 1)[:, None]
    )
    shift_likelihood *= is_on_grid(unshifted, resolution) if resolution else 1
    outlier_likelihood = (1 + ((observed - mean) / std) ** 2 / 2) ** -1.5
    # For a small value the extra decimal digit is evidence, so odds of 1 suffice.
    is_outlier[is_outlier] = (
        shift_likelihood.sum(axis=0)
        > np.where(is_small, 1, min_odds)[is_outlier] * outlier_likelihood
    )
    return is_outlier


def _find_large_outliers(values: Array) -> Mask:
    """Return a mask of the few values above a gap of more than 2×, except in a geometric series."""
    max_count = max(get_max_violations(len(values)), min(3, len(values) // 4))
    levels, counts = np.unique(np.abs(values[values != 0]), return_counts=True)
    ratios = levels[1:] / levels[:-1]
    for count in range(min(max_count, len(levels) - 2), 0, -1):
        typical_ratio = ratios[(len(ratios) - count) // 2 : -count].max() ** 2
        if ratios[-count] > max(2, typical_ratio) and counts[-count:].sum() <= max_count:
            return np.abs(values) >= levels[-count]
    return np.zeros(len(values), bool)


def _find_small_outlier(values: Array) -> Mask:
    """Return a mask of the minimum, if it is isolated and has more decimals than the rest."""
    minimum, remaining = values.min(), np.unique(np.sort(values)[1:])
    is_isolated = len(remaining) >= MIN_RESOLUTION_LEVELS and remaining[0] - minimum > max(
        abs(minimum), np.ptp(remaining) / len(remaining)
    )
    resolution = find_last_digit(remaining) if is_isolated else 0
    return (values == minimum) & bool(resolution and not is_on_grid(minimum, resolution))


def _get_declared_bounds(dataset: Dataset, name: str) -> tuple[float, float]:
    bounds = dataset.setup.options.get("bounds", {}).get(name, (None, None))
    return fill_open_ends(dataset.schema.parse_range(name, bounds))


def _list_invalid_cells(name: str, masks_by_reason: dict[str, Mask]) -> Iterator[InvalidCell]:
    for reason, rows in masks_by_reason.items():
        yield from ((row, name, reason) for row in np.flatnonzero(rows).tolist())
