"""Detecting summary rows, such as totals and means, regardless of position and label."""

import numpy as np
import pandas as pd

from surrevo.arrays import Indices, Mask
from surrevo.domain.precision import find_last_digit
from surrevo.objective import Array

MAX_BLOCK_ROWS = 1_000
"""Maximum number of rows between two subtotals."""
MAX_CONSECUTIVE_SUMMARIES = 8
"""Maximum number of adjacent summary rows."""
QUARTILES = np.linspace(0, 1, 5)
ROUNDING_RTOL = 0.01
"""Relative rounding error allowed in a summary that has fewer digits than the data."""


def find_summary_rows(values: Array) -> Mask:
    """Return a mask of the rows whose values all equal one statistic of a block of rows.

    A block starts at the top or bottom of the table, or after the previous summary.
    """
    is_summary = np.zeros(len(values), bool)
    distinct_counts = np.array([len(np.unique(each[~np.isnan(each)])) for each in values.T])
    values = values[:, distinct_counts > 1]
    # With few distinct values, any row may equal a statistic by chance.
    min_distinct_count = min(len(values) / 2, MAX_CONSECUTIVE_SUMMARIES)
    if values.shape[1] < 2 or distinct_counts.max() < min_distinct_count:
        return is_summary
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    resolutions = np.array([find_last_digit(column[~np.isnan(column)]) for column in values.T])
    # A centre point equals the mean of a design, and grid values sum to other grid values.
    is_uninformative = np.isnan(values) | np.isclose(values, (low + high) / 2)
    is_uninformative |= np.transpose([pd.Index(each).duplicated(keep=False) for each in values.T])
    extreme_masks = [(values == bounds).all(axis=1) for bounds in (low, high)]

    def select_summaries(block: Indices, rows: Indices) -> Indices:
        is_informative = (~is_uninformative[rows]).sum(axis=1) > 1
        has_both_extremes = all(mask[rows].any() for mask in extreme_masks)
        if len(block) <= 2 or not (is_informative.any() or has_both_extremes):
            return rows[:0]
        is_match = _match_block_statistics(values[rows], values[block], resolutions)
        is_significant = (is_match & is_informative).any() or all(
            (is_match & mask[rows]).any() for mask in extreme_masks
        )
        return rows[is_match & (is_significant and is_match[0])]

    for order in (np.arange(len(is_summary)), np.arange(len(is_summary))[::-1]):
        remaining = order[~is_summary[order]]
        while True:
            indices = _find_running_total_or_mean_rows(
                values[remaining[:MAX_BLOCK_ROWS]], resolutions
            )
            groups = (
                select_summaries(remaining[:k], remaining[k:][:MAX_CONSECUTIVE_SUMMARIES])
                for k in indices
            )
            if (group := next(filter(len, groups), None)) is None:
                break
            is_summary[group], remaining = (
                True,
                remaining[np.flatnonzero(remaining == group[-1])[0] + 1 :],
            )
        # A footer may also contain statistics that are not recognised, so test each length.
        remaining = order[~is_summary[order]]
        for count in range(1, MAX_CONSECUTIVE_SUMMARIES + 1):
            is_summary[select_summaries(remaining[:-count], remaining[-count:])] = True
    return is_summary


def _find_running_total_or_mean_rows(values: Array, resolutions: Array) -> list[int]:
    """Return the indices of rows that approximate the sum or mean of all preceding rows."""
    totals, counts = np.nancumsum(values, axis=0)[:-1], np.isfinite(values).cumsum(axis=0)[:-1]
    rows, statistics = values[1:], np.array([totals, totals / np.maximum(counts, 1)])
    is_mismatch = np.abs(statistics - rows) > np.maximum(resolutions, ROUNDING_RTOL * np.abs(rows))
    return (np.flatnonzero((~is_mismatch.any(axis=2)).any(axis=0)) + 1).tolist()


def _compute_statistics(values: Array) -> Array:
    """Return the sum, mean, count, four measures of dispersion, and the quartiles with the ends."""
    count, total = len(values), values.sum()
    deviations = values - total / count
    variance = deviations @ deviations / (count - 1)
    stds = np.sqrt(variance * np.array([1, (count - 1) / count, 1 / count]))
    quartiles = np.interp(QUARTILES * (count - 1), np.arange(count), np.sort(values))
    return np.array([total, total / count, count, variance, *stds, *quartiles])


def _match_block_statistics(rows: Array, block: Array, resolutions: Array) -> Mask:
    is_match = np.ones((1, len(rows)), bool) & (np.isfinite(rows).sum(axis=1) > 1)
    for column, cells, resolution in zip(block.T, rows.T, resolutions, strict=True):
        if len(observed := column[~np.isnan(column)]) > 1:
            magnitudes = np.where(np.isnan(cells), 0.0, np.abs(cells))
            cell_resolutions = [
                find_last_digit(np.array([magnitude])) if magnitude else 0.0
                for magnitude in magnitudes
            ]
            tolerance = (
                np.minimum(cell_resolutions, np.maximum(resolution, ROUNDING_RTOL * magnitudes)) / 2
                + ROUNDING_RTOL**4 * magnitudes
            )
            statistics = _compute_statistics(observed)
            is_match = is_match & ~(np.abs(statistics[:, None] - cells) > tolerance)
            if not is_match.any():
                return is_match[0]
    # A replicate trivially equals the mean of its duplicates.
    is_duplicate = [(block == row).all(axis=1).any() for row in rows]
    return np.asarray(is_match.any(axis=0) & np.logical_not(is_duplicate))
