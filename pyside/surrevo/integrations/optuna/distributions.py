"""Converting between a distribution's values and their quantiles in [0, 1].

A value is in Optuna's internal representation: a number, or the index of a categorical choice.
"""

import math
from decimal import Decimal

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

type NumericDistribution = FloatDistribution | IntDistribution


def count_steps(distribution: NumericDistribution) -> int:
    """Return the number of steps from `low` to `high`. The distribution must have a step."""
    assert distribution.step is not None
    return round((distribution.high - distribution.low) / distribution.step)


def get_grid_value(distribution: NumericDistribution, index: int) -> float:
    """Return `low + index * step`, in decimal arithmetic so that 3 steps of 0.1 give 0.3."""
    if isinstance(distribution, IntDistribution):
        return distribution.low + index * distribution.step
    value = Decimal(str(distribution.low)) + index * Decimal(str(distribution.step))
    return min(float(value), distribution.high)


def to_quantile(distribution: NumericDistribution, value: float) -> float:
    """Return the quantile of `value`. It is outside [0, 1] for a value outside the range."""
    low, high = _get_scaled_range(distribution)
    scaled = math.log(value) if distribution.log else value
    # Halving keeps the differences finite for a range as wide as the floats.
    return (scaled / 2 - low / 2) / (high / 2 - low / 2) if high > low else 0.5


def from_quantile(distribution: BaseDistribution, quantile: float) -> float:
    """Return the value of `distribution` at `quantile`, which is in [0, 1]."""
    if isinstance(distribution, CategoricalDistribution):
        count = len(distribution.choices)
        return min(int(quantile * count), count - 1)
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    if quantile in (0, 1):
        return distribution.high if quantile else distribution.low
    if distribution.step and not distribution.log:
        count = count_steps(distribution)
        return get_grid_value(distribution, min(int(quantile * (count + 1)), count))
    low, high = _get_scaled_range(distribution)
    value = (1 - quantile) * low + quantile * high
    if distribution.log:
        value = round(math.exp(value)) if distribution.step else math.exp(value)
    return min(max(value, distribution.low), distribution.high)


def _get_scaled_range(distribution: NumericDistribution) -> tuple[float, float]:
    """Return the range, widened by half a step so that the ends have whole cells, on its scale."""
    margin = (distribution.step or 0) / 2
    low, high = distribution.low - margin, distribution.high + margin
    return (math.log(low), math.log(high)) if distribution.log else (low, high)
