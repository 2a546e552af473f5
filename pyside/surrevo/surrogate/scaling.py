"""Standardising data, without which SMILE's SVR can run for hours."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surrevo.objective import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    mean: Array
    scale: Array

    @classmethod
    def fit(cls, values: Array) -> Self:
        """Use each column's mean and standard deviation. A constant column is only centred."""
        varies = np.ptp(values, axis=0) > 0
        return cls(values.mean(axis=0), np.where(varies, values.std(axis=0), 1.0))

    def apply(self, values: Array) -> Array:
        return (values - self.mean) / self.scale

    def invert(self, standardized: Array) -> Array:
        return standardized * self.scale + self.mean
