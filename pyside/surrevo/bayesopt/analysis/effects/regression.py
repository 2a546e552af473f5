"""A linear model with normal priors on its coefficients, whose noise variance is integrated out.

Notation:
    n: number of observations.
    p: number of columns, of which a model has k.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from surrevo.arrays import Indices
from surrevo.objective import Array

MIN_NOISE_VARIANCE = 1e-6
"""As a fraction of the targets' variance. It keeps an exact fit from having infinite evidence."""


class Fit(NamedTuple):
    """The posterior of one model's coefficients.

    Attributes:
        columns: Shape (k,).
        whitener: W of shape (k, k), where WᵀW times the noise variance is the covariance.
        residual_squares: The residual sum of squares, with the prior's penalty.
    """

    columns: Indices
    mean: Array
    whitener: Array
    residual_squares: float


@dataclass(frozen=True, eq=False)
class Regression:
    """Centred and weighted columns of shape (n, p) and targets, all with unit variance.

    Attributes:
        scales: Multiplied by these, the coefficients apply to the original columns and targets.
    """

    design: Array
    targets: Array
    scales: Array

    @classmethod
    def create(cls, design: Array, y: Array, weights: Array) -> Self:
        """`weights` are inverse variances. `y` must not be constant."""
        table = np.column_stack([design, y])
        table -= np.average(table, axis=0, weights=weights)
        table *= np.sqrt(weights / weights.mean())[:, None]
        stds = np.sqrt(np.mean(table**2, axis=0))
        stds[stds < 1e-9] = np.inf
        table /= stds
        return cls(table[:, :-1], table[:, -1], stds[-1] / stds[:-1])

    @cached_property
    def gram(self) -> Array:
        return self.design.T @ self.design

    @cached_property
    def moments(self) -> Array:
        return self.targets @ self.design

    def fit(self, precisions: Array) -> Fit:
        """Fit the model with these prior precisions, in units of the noise's, shape (p,).

        A column whose precision is infinite is left out.
        """
        columns = np.flatnonzero(precisions < np.inf)
        whitener = self.gram[columns[:, None], columns]
        if len(columns):
            whitener.flat[:: len(columns) + 1] += precisions[columns]
            whitener = lapack.dtrtri(lapack.dpotrf(whitener, lower=1)[0], lower=1)[0]
        whitened = whitener @ self.moments[columns]
        count = len(self.targets)
        residual_squares = max(count - whitened @ whitened, 0) + count * MIN_NOISE_VARIANCE
        return Fit(columns, whitened @ whitener, whitener, float(residual_squares))
