"""Inferring an outcome's natural limits, and which parameters are log-scaled."""

import numpy as np

from surrevo.advisor.inference.headings import is_fraction_heading, is_percent_heading
from surrevo.objective import Array

PERCENT = 100.0
INITIAL_ROW_COUNT = 12


def infer_outcome_limits(
    name: str, values: Array, *, is_percent: bool
) -> tuple[float | None, float | None]:
    """Return the (lower, upper) limits that the heading and values imply; None if unbounded.

    Args:
        name: The outcome's heading.
        values: Its observed values, without NaN.
        is_percent: The cells had percent signs, so `values` are fractions.
    """
    maximum, upper_limit = values.max(), None
    if is_percent or (is_fraction_heading(name) and 1 / 2 < maximum <= 1):
        upper_limit = 1.0
    elif is_percent_heading(name) or is_fraction_heading(name) or (values == PERCENT).sum() > 2:
        upper_limit = PERCENT
    # An outcome with negative values is usually a logarithm or an energy, so 0 is no limit.
    return (
        0.0 if values.min() >= 0 else None,
        upper_limit if upper_limit and maximum <= upper_limit else None,
    )


def is_log_scaled(values: Array) -> bool:
    """Return whether `values` are non-negative and span several orders of magnitude."""
    # Later trials cluster near the optimum, so test the initial rows separately.
    initial_rows_span = len(values) > INITIAL_ROW_COUNT and _spans_ratio(
        values[:INITIAL_ROW_COUNT], 999
    )
    return bool(values.min() >= 0 and (initial_rows_span or _spans_ratio(values, 99)))


def _spans_ratio(values: Array, min_ratio: float) -> bool:
    """Return whether the positive values span `min_ratio` geometrically rather than uniformly."""
    positive = np.unique(values[values > 0])
    if len(positive) <= 2 or positive[-1] < min_ratio * positive[0]:
        return False
    lower, upper = np.quantile(np.log(positive), [0.1, 0.9])
    is_skewed = np.median(positive) < positive[-1] / 4
    return bool(is_skewed and upper - lower > np.log(0.3 * min_ratio))
