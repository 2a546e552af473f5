"""The evaluated points of a search."""

import numpy as np
from scipy.spatial.distance import cdist

from surrevo.arrays import Indices, Mask
from surrevo.objective import Array

CAPACITY = 1_000
"""Older points are forgotten, so the cost of a step does not grow."""
MIN_RESTART_SPACING = 0.05
"""The root mean square distance between the points that a restart keeps, in box widths."""


class Archive:
    """Points in the order of their evaluation. A failed evaluation has the value infinity.

    Attributes:
        evaluation_count: Includes forgotten points.
    """

    def __init__(self, dim: int) -> None:
        self.points, self.values = np.empty((0, dim)), np.empty(0)
        self._values_by_point: dict[bytes, float] = {}

    @property
    def evaluation_count(self) -> int:
        return len(self._values_by_point)

    def add(self, points: Array, values: Array) -> None:
        self._values_by_point.update(zip(map(_encode_point, points), values.tolist(), strict=True))
        self.points = np.concatenate([self.points, points])[-CAPACITY:]
        self.values = np.concatenate([self.values, values])[-CAPACITY:]

    def get_values(self, points: Array) -> Array:
        """Return the value of each point, or NaN if it was never evaluated."""
        return np.array([self._values_by_point.get(_encode_point(x), np.nan) for x in points])

    def select_new(self, points: Array) -> Array:
        """Return the distinct points that were never evaluated, in their order."""
        distinct = {_encode_point(point): index for index, point in enumerate(points)}
        return points[
            [index for key, index in distinct.items() if key not in self._values_by_point]
        ]

    def find_nearest(self, center: Array, inverse_root: Array, count: int) -> Indices:
        """Return the `count` successful points nearest to `center`, oldest first."""
        indices = np.flatnonzero(np.isfinite(self.values))
        whitened = (self.points[indices] - center) @ inverse_root
        return np.sort(indices[np.vecdot(whitened, whitened).argsort(kind="stable")[:count]])

    def predict_failures(self, points: Array, inverse_root: Array) -> Mask:
        """Return whether the evaluation nearest to each point failed."""
        is_failed = np.isinf(self.values)
        if not is_failed.any():
            return np.zeros(len(points), dtype=bool)
        queries, known = ((each - points[0]) @ inverse_root for each in (points, self.points))
        return is_failed[cdist(queries, known, "sqeuclidean").argmin(axis=1)]

    def thin(self, widths: Array) -> None:
        """Reduce each cluster to its best point. A converged run would fill the training set."""
        scaled, is_kept = self.points / widths, np.ones(len(self.values), dtype=bool)
        is_close = cdist(scaled, scaled, "sqeuclidean") <= MIN_RESTART_SPACING**2 * len(widths)
        for index in self.values.argsort(kind="stable"):
            if is_kept[index]:
                is_kept &= ~is_close[index]
                is_kept[index] = True
        self.points, self.values = self.points[is_kept], self.values[is_kept]


def _encode_point(point: Array) -> bytes:
    return (point + 0.0).tobytes()  # Adding 0 turns -0.0 into 0.0.
