"""Recognising a source task that copies the target task's trials, and so leaks its outcomes.

A copy may be rounded, reordered, partial or in other units. Its rows are paired with the target's
by their parameter values. An independent campaign may share those values, but its outcomes have
their own noise, whereas a copy's equal the target's, in some unit, within rounding error.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from surrevo.advisor.loading.dataset import Dataset
from surrevo.arrays import Indices, Mask, sample_indices
from surrevo.domain.parameter import to_frame
from surrevo.domain.precision import find_last_digit, is_on_grid
from surrevo.objective import Array

MAX_ROWS = 200
"""The smaller table is subsampled to this many rows."""
MAX_PAIRS = 20_000
MIN_COPIED_ROWS = 10
"""This many copied rows suffice, and so does half of the smaller table."""
MIN_FITTED_ROWS = 5
"""Minimum number of copied rows if the conversion of the outcome is fitted to them."""
MIN_AGREEMENT, MIN_FITTED_AGREEMENT = 0.8, 0.9
"""Minimum fraction of the paired rows whose outcomes agree: as they are, and once converted."""
MIN_COARSE_FRACTION, MIN_COARSE_COUNT = 0.2, 5
"""So many values with two digits fewer than the rest of their column were rounded separately."""
MIN_COLUMN_OVERLAP = 0.9
MAX_SCALE_FACTORS = 60
_TEMPERATURE_CONVERSIONS = ((1.0, 273.15), (1.0, -273.15), (1.8, 32.0), (1 / 1.8, -32 / 1.8))
"""(slope, intercept), between Celsius and Kelvin or Fahrenheit."""
_UNIT_FACTORS = (10, 100, 1e3, 1e6, 24, 60, 3600)


class _RoundedValues(NamedTuple):
    """Numbers, each with its maximum rounding error."""

    values: Array
    errors: Array

    @classmethod
    def from_values(cls, values: Array) -> Self:
        """Infer the errors from the decimal places, or the significant digits, that are in use."""
        distinct = np.unique(values)
        decades = 10 ** np.floor(np.log10(np.where(values == 0, 1e-300, np.abs(values))))
        mantissa_step = min(find_last_digit(np.unique(values / decades)), 0.1)
        steps = np.maximum(last_digit := find_last_digit(distinct), mantissa_step * decades)
        for step in [10.0**-k for k in range(6) if 10.0**-k > 50 * last_digit]:
            if len(coarse := distinct[is_on_grid(distinct, step)]) >= max(
                MIN_COARSE_COUNT, MIN_COARSE_FRACTION * len(distinct)
            ) and step < 0.1 * np.ptp(coarse):
                steps = np.where(is_on_grid(values, step), np.maximum(steps, step), steps)
        return cls(values, np.maximum(steps / 2, 1e-7 * np.ptp(distinct)) * (1 + 1e-6))

    def convert(self, slope: float, intercept: float) -> _RoundedValues:
        return _RoundedValues(slope * self.values + intercept, abs(slope) * self.errors)

    def take(self, indices: Indices) -> _RoundedValues:
        return _RoundedValues(self.values[indices], self.errors[indices])

    def compare(self, other: _RoundedValues) -> Mask:
        """Return which values equal which of `other` within rounding, shape (n, m)."""
        distances = np.abs(self.values[:, None] - other.values)
        return distances <= np.maximum(self.errors[:, None], other.errors)


def is_copy(source: Dataset, target: Dataset) -> bool:
    """Return whether `source`, which is aligned with `target`, repeats its trials."""
    for outcome in source.outcomes:
        tables = []
        for dataset in (source, target):
            observations = dataset.get_observations(outcome.name)
            frame = to_frame(dataset.parameters, observations.x)[source.names]
            tables.append((frame, observations.y))
        (small_x, small_y), (large_x, large_y) = sorted(tables, key=lambda table: len(table[1]))
        if len(np.unique(small_y)) < 2 or not np.ptp(large_y):
            continue
        if _has_identical_rows(small_x, small_y, large_x, large_y):
            return True
        rows = sample_indices(len(small_y), MAX_ROWS)
        small, large = map(_RoundedValues.from_values, (small_y[rows], large_y))
        if any(
            _has_copied_outcomes(small, large, is_paired)
            for is_paired in _pair_rows(small_x.iloc[rows], large_x)
        ):
            return True
    return False


def _has_identical_rows(
    small_x: pd.DataFrame, small_y: Array, large_x: pd.DataFrame, large_y: Array
) -> bool:
    """Return whether half of the smaller table recurs exactly. It needs no spread of outcomes."""
    if 2 * np.isin(small_y, large_y).sum() < len(small_y):
        return False
    shared = {*zip(small_x.itertuples(index=False, name=None), small_y, strict=True)}
    shared &= {*zip(large_x.itertuples(index=False, name=None), large_y, strict=True)}
    return 2 * len(shared) >= len(small_y) and len({y for _, y in shared}) > 1


def _pair_rows(small: pd.DataFrame, large: pd.DataFrame) -> Iterator[Mask]:
    """Yield which rows have equal parameters, shape (n, m): as they are, then in other units."""
    is_equal = np.ones((len(small), len(large)), bool)
    is_equal_converted = is_equal.copy()
    for name in small:
        if not all(pd.api.types.is_numeric_dtype(frame[name]) for frame in (small, large)):
            codes = pd.factorize(pd.concat([small[name], large[name]]))[0]
            matches = codes[: len(small), None] == codes[len(small) :]
            is_equal &= matches
            is_equal_converted &= matches
            continue
        (own_values, own_indices), (other_values, other_indices) = (
            np.unique(frame[name].to_numpy(float), return_inverse=True) for frame in (small, large)
        )
        own, other = map(_RoundedValues.from_values, (own_values, other_values))
        indices = np.ix_(own_indices, other_indices)
        is_equal &= own.compare(other)[indices]
        # A column in an unknown unit is omitted, and the remaining columns pair the rows.
        if converted := _convert_unit(own, other):
            is_equal_converted &= own.compare(converted)[indices]
    yield is_equal
    if not np.array_equal(is_equal, is_equal_converted):
        yield is_equal_converted


def _convert_unit(own: _RoundedValues, other: _RoundedValues) -> _RoundedValues | None:
    """Return the sorted, distinct values `other` in the unit of `own`, or None if none fits."""
    scalings = [(factor**sign, 0.0) for factor in _UNIT_FACTORS for sign in (1, -1)]
    conversions = [(1.0, 0.0), *scalings, *_TEMPERATURE_CONVERSIONS]
    if np.ptp(own.values) and np.ptp(other.values):
        slope = float(np.ptp(own.values) / np.ptp(other.values))
        conversions.append((slope, own.values[0] - slope * other.values[0]))
    for conversion in conversions:
        converted = other.convert(*conversion)
        midpoints = (converted.values[1:] + converted.values[:-1]) / 2
        nearest = converted.take(indices := np.searchsorted(midpoints, own.values))
        is_match = np.abs(nearest.values - own.values) <= np.maximum(nearest.errors, own.errors)
        # Rounding merges values, so compare with the column that has fewer distinct ones.
        min_count = MIN_COLUMN_OVERLAP * min(len(own.values), len(other.values))
        if len(np.unique(indices[is_match])) >= min_count:
            return converted
    return None


def _has_copied_outcomes(small: _RoundedValues, large: _RoundedValues, is_paired: Mask) -> bool:
    """Return whether the outcomes of `large` equal those of their paired rows, in some unit."""
    min_count = max(min(len(small.values) / 2, MIN_COPIED_ROWS), 3)
    if is_paired.any(axis=1).sum() < min_count or is_paired.sum() > MAX_PAIRS:
        return False
    rows, partners = np.nonzero(is_paired)
    own, other = small.take(rows), large.take(partners)
    starts = np.unique(rows, return_index=True)[1]
    # A frequent value, such as a yield of 0, agrees by chance. So its rows share one vote.
    _, value_ids, counts = np.unique(own.values[starts], return_inverse=True, return_counts=True)
    weights = 1 / counts[value_ids] / len(counts)

    def compute_residuals(slope: float, intercept: float) -> Array:
        """Return each pair's residual, in units of its rounding error."""
        converted = other.convert(slope, intercept)
        errors = np.maximum(own.errors, converted.errors)
        is_informative = np.median(errors) < own.values[starts].std()
        return (own.values - converted.values) / errors + (0 if is_informative else np.inf)

    def find_agreeing_rows(residuals: Array, tolerance: float = 1.25) -> Mask:
        return np.logical_or.reduceat(np.abs(residuals) <= tolerance, starts)

    def is_significant(residuals: Array, min_row_count: float, min_agreement: float) -> bool:
        agrees = find_agreeing_rows(residuals)
        # Among many replicates, a shifted outcome would find a partner as well.
        chance = np.mean([weights @ find_agreeing_rows(residuals + shift) for shift in (-3, 3)])
        return bool(
            agrees.sum() >= min_row_count and weights @ agrees >= max(min_agreement, 2 * chance)
        )

    if is_significant(compute_residuals(1, 0), min_count, MIN_AGREEMENT):
        return True
    conversions = [*_TEMPERATURE_CONVERSIONS]
    # Each pair proposes a scale factor. The one with most support is refitted to its inliers.
    if len(usable := np.flatnonzero(own.values * other.values > 0)):
        proposers = usable[sample_indices(len(usable), MAX_SCALE_FACTORS)]
        residuals = max(
            (compute_residuals(own.values[k] / other.values[k], 0) for k in proposers),
            key=lambda each: weights @ find_agreeing_rows(each, 2.5),
        )
        if (values := np.where(np.abs(residuals) <= 2.5, other.values, 0)).any():
            conversions.append((values @ own.values / (values @ values), 0.0))
    min_count = max(min_count, MIN_FITTED_ROWS)
    return any(
        is_significant(compute_residuals(*conversion), min_count, MIN_FITTED_AGREEMENT)
        for conversion in conversions
    )
