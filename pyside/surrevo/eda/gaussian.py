"""A normal distribution with a diagonal or a full covariance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from surrevo.objective import Array

MIN_SIGMA = 1e-150
"""The minimum σ. Its square does not underflow to a subnormal float."""

_INITIAL_JITTER = 1e-14


@dataclass(frozen=True, eq=False)
class Normal:
    """A multivariate normal distribution. `mean` and `sigma` have shape (d,)."""

    mean: Array
    sigma: Array
    cholesky_factor: Array | None = None
    """The Cholesky factor of the correlation matrix, or None for independent axes."""

    @classmethod
    def fit(cls, points: Array, *, full: bool) -> Self:
        """Estimate from `points`, shape (n, d), with correlations only if `full`."""
        # Subtracting the first point avoids cancellation when the points nearly coincide.
        offsets = points - points[0]
        mean_offset = offsets.sum(axis=0) / len(points)
        offsets -= mean_offset
        sums_of_squares = np.einsum("ij,ij->j", offsets, offsets)
        sigma = np.maximum(np.sqrt(sums_of_squares / (len(points) - 1)), MIN_SIGMA)
        if not full:
            return cls(points[0] + mean_offset, sigma)
        offsets /= sigma
        return cls(
            points[0] + mean_offset,
            sigma,
            _compute_cholesky(offsets.T @ offsets / (len(points) - 1)),
        )

    def scale_sigma(self, k: float, max_sigma: Array) -> Self:
        """Return a copy with σ multiplied by `k`, and clipped to [`MIN_SIGMA`, `max_sigma`]."""
        return replace(self, sigma=np.clip(k * self.sigma, MIN_SIGMA, max_sigma))

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        points = rng.standard_normal((count, len(self.mean)))
        if self.cholesky_factor is None:
            points *= self.sigma
        else:
            points = points @ (self.cholesky_factor.T * self.sigma)
        points += self.mean
        return points

    def compute_sdr(self, point: Array) -> float:
        """Return the standard-deviation ratio (SDR): the max norm of the whitened `point`."""
        offset = (point - self.mean) / self.sigma
        if self.cholesky_factor is not None:
            offset = solve_triangular(self.cholesky_factor, offset, lower=True, check_finite=False)
        return float(np.abs(offset).max())


def _compute_cholesky(correlation: Array) -> Array:
    """Factorise `correlation`, increasing a diagonal jitter in place until it is definite."""
    jitter = _INITIAL_JITTER
    while True:
        np.fill_diagonal(correlation, 1 + jitter)
        try:
            return np.linalg.cholesky(correlation).astype(float, copy=False)
        except np.linalg.LinAlgError:
            jitter *= 100
