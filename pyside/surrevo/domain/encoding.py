"""Unit-free coordinates of points, for the models."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from surrevo.arrays import quantize
from surrevo.domain.parameter import Parameter
from surrevo.objective import Array


def apply_symlog(values: ArrayLike, linear_threshold: Array | float) -> Array:
    """Return a scale that is logarithmic above `linear_threshold` and linear below, so 0 is finite.

    Where the threshold is 0, values are unchanged.
    """
    is_logarithmic = np.greater(linear_threshold, 0)
    ratios = np.divide(values, np.where(is_logarithmic, linear_threshold, 1.0))
    return np.where(is_logarithmic, np.log(np.maximum(ratios, 1)) + np.minimum(ratios, 1), values)


def invert_symlog(coordinates: Array, linear_threshold: Array) -> Array:
    """Invert `apply_symlog`."""
    logarithms = np.maximum(coordinates, 1) * (linear_threshold > 0)
    values = linear_threshold * np.minimum(coordinates, 1) * np.exp(logarithms - 1)
    return np.where(linear_threshold > 0, values, coordinates)


class Encoding:
    """Scales each numeric parameter's range to [0, 1], and leaves level indices unchanged.

    Args:
        parameters: One for each column of a point.
        order: The order of the parameters in `encode_one_hot`, if it differs from their own.
    """

    def __init__(self, parameters: Sequence[Parameter], order: Sequence[int] = ()) -> None:
        self.parameters = parameters
        self.is_categorical = np.array([bool(p.levels) for p in parameters])
        self.is_block = self.is_categorical & [p.is_nuisance for p in parameters]
        self._thresholds = np.array([p.linear_threshold for p in parameters])
        self._has_log_scale = bool(self._thresholds.any())
        ends = [[p.low for p in parameters], [p.high for p in parameters]]
        low, high = apply_symlog(ends, self._thresholds)
        self.varies = high > low
        # A constant parameter has no range, so it is scaled by its magnitude.
        span = np.where(self.varies, high - low, np.abs(low) + (low == 0))
        self._low, self._span = low, np.where(self.is_categorical, 1.0, span)
        order = order or range(len(parameters))
        widths = [self.varies[j] * (len(parameters[j].levels) or 1) for j in order]
        self._one_hot_sources = np.repeat(order, widths)
        self._one_hot_levels = np.concatenate([np.arange(width) for width in widths])
        self._is_one_hot = self.is_categorical[self._one_hot_sources]

    def scale(self, x: Array) -> Array:
        coordinates = apply_symlog(x, self._thresholds) if self._has_log_scale else x
        return quantize((coordinates - self._low) / self._span)

    def unscale(self, x_scaled: Array) -> Array:
        return invert_symlog(x_scaled * self._span + self._low, self._thresholds)

    def encode_one_hot(self, x_scaled: Array) -> Array:
        """Return the varying parameters with a column per level. Two levels are 1 apart."""
        features = x_scaled[:, self._one_hot_sources]
        if not self._is_one_hot.any():
            return features
        one_hot = quantize(np.sqrt(0.5)) * (features == self._one_hot_levels)
        return np.where(self._is_one_hot, one_hot, features)
