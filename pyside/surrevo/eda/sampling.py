"""Mirrored orthogonal sampling of standard normal vectors, for variance reduction."""

import math

import numpy as np

from surrevo.eda.selection import Order
from surrevo.objective import Array

MAX_ORTHOGONAL_DIM = 50
"""In higher dimensions, independent vectors are nearly orthogonal already."""

MIN_BUFFER_SIZE = 256
"""The minimum number of vectors generated at once, to amortise NumPy's call overhead."""


class MirroredSampler:
    """Samples antithetic pairs (z, −z) along orthogonal directions. Each z is standard normal.

    The objective's linear term has opposite signs within a pair and its quadratic term is equal, so
    the ranks separate gradient from curvature with less variance.
    """

    def __init__(self, rng: np.random.Generator, dim: int) -> None:
        self._rng = rng
        self._dim = dim
        self._bases = self._buffer = np.empty((0, dim))

    def sample(self, count: int) -> Array:
        """Return shape (count, dim). Row i + ⌈count / 2⌉ is the negation of row i."""
        pair_count = (count + 1) // 2
        if len(self._buffer) < pair_count:
            self._buffer = self._sample_directions(max(pair_count, MIN_BUFFER_SIZE))
        vectors, self._buffer = self._buffer[:pair_count], self._buffer[pair_count:]
        return np.concatenate([vectors, -vectors[: count - pair_count]])

    @staticmethod
    def compute_sum_std(order: Order, weights: Array) -> float:
        """Return the σ of `weights @ sample[order]`, in which mirrored pairs partly cancel."""
        pair_count = (len(order) + 1) // 2
        weights_by_index = np.zeros(2 * pair_count)
        weights_by_index[order] = weights
        pair_weights = weights_by_index[:pair_count] - weights_by_index[pair_count:]
        return math.sqrt(pair_weights.dot(pair_weights))

    def _sample_directions(self, count: int) -> Array:
        dim = self._dim
        if dim > MAX_ORTHOGONAL_DIM:
            return self._rng.standard_normal((count, dim))
        if len(self._bases) < count:
            self._bases = self._sample_rotations(math.ceil(count / dim)).reshape(-1, dim)
        # Rotating the cached bases takes one QR decomposition, instead of one per basis.
        directions = self._bases @ self._sample_rotations(1)[0]
        directions *= np.sqrt(self._rng.chisquare(dim, (len(directions), 1)))
        return directions

    def _sample_rotations(self, count: int) -> Array:
        """Return Haar-distributed orthogonal matrices: Q, corrected by the signs of diag(R)."""
        q, r = np.linalg.qr(self._rng.standard_normal((count, self._dim, self._dim)))
        return q * np.copysign(1.0, r.diagonal(axis1=1, axis2=2))[:, None]
