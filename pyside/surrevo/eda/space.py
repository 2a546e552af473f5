"""The scaled coordinates of `BoundedEda`, and its boundary handling."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from surrevo.eda.checks import check_elements, check_vector
from surrevo.objective import Array, Box

NARROW_SIGMA_FRACTION = 0.05
"""With σ below this fraction of the width, a sample cannot violate both bounds of an axis."""


class ScaledSpace:
    """The free inputs of a box, each divided by a `unit` of the order of its width.

    Units are powers of two and the origin is not shifted, so conversions have no rounding error.
    """

    def __init__(self, box: Box) -> None:
        self._box = box
        self._is_free = box.low < box.high
        self.unit = np.ldexp(0.5, np.frexp((box.high - box.low)[self._is_free])[1])
        self.low, self.high = self.to_scaled(box.low), self.to_scaled(box.high)
        self.width = self.high - self.low
        self.center = self.low + self.width / 2
        self.dim = len(self.unit)

    def parse_point(self, name: str, value: ArrayLike) -> Array:
        """Validate the point argument `name`, and return it in scaled coordinates."""
        return self.to_scaled(self._box.check_point(name, value))

    def parse_sigma(self, name: str, value: ArrayLike) -> Array:
        """Validate the σ argument `name`, and return it scaled and capped at the box width."""
        sigma = check_vector(name, value, self._box.dim)
        check_elements(name, sigma, (sigma > 0) | ~self._is_free, "positive")
        return self.to_scaled(np.minimum(sigma, self._box.high - self._box.low))

    def to_original(self, points: Array) -> Array:
        """Convert scaled `points`, shape (n, dim), to the caller's units, with the fixed inputs."""
        if self.dim == self._box.dim:
            return points * self.unit
        full_points = np.tile(self._box.low, (len(points), 1))
        full_points[:, self._is_free] = points * self.unit
        return full_points

    def reflect_for_fitting(self, parents: Array, sigma: Array) -> Array:
        """Reflect `parents`, except on axes where `sigma` is small and some are within bounds.

        Unreflected coordinates make an optimum on a bound look like an interior one. A full
        covariance that is fitted only to points on one side converges slowly to the bound.
        """
        straddles_bound = (sigma < NARROW_SIGMA_FRACTION * self.width) & ~self._find_violations(
            parents
        ).all(axis=0)
        return (
            parents
            if straddles_bound.all()
            else np.where(straddles_bound, parents, self.reflect_points(parents))
        )

    def _find_violations(self, points: Array) -> NDArray[np.bool_]:
        return (points < self.low) | (points > self.high)

    def clip_points(self, points: Array) -> Array:
        """Return `points` clipped to the bounds."""
        return np.minimum(np.maximum(points, self.low), self.high)

    def reflect_points(self, points: Array) -> Array:
        """Return `points` reflected at the bounds. Clipping them would collapse the fitted σ."""
        is_outside = self._find_violations(points)
        if not is_outside.any():
            return points
        axes = np.nonzero(is_outside)[1]
        low, high, width = self.low[axes], self.high[axes], self.width[axes]
        coordinates = points[is_outside]
        distance = np.maximum(low - coordinates, coordinates - high) % (2 * width)
        distance = np.minimum(distance, 2 * width - distance)
        reflected = points.copy()
        reflected[is_outside] = np.clip(
            np.where(coordinates < low, low + distance, high - distance), low, high
        )
        return reflected

    def to_scaled(self, points: Array) -> Array:
        """Convert one point or several to scaled coordinates: the inverse of `to_original`."""
        return points[..., self._is_free] / self.unit
