"""The applicability domain: how far a point is from the observed ones."""

from functools import cached_property

import numpy as np

from surrevo.arrays import Indices, evaluate_in_blocks, quantize, sample_indices
from surrevo.domain.trial_set import TrialSet
from surrevo.gp.covariance import compute_squared_distances
from surrevo.objective import Array

REPLICATE_DISTANCE = 1e-3
"""A point that is closer than this to an observed one replicates it."""
GOOD_DISTANCE, THIN_DISTANCE = 1.0, 2.0
"""The largest distance with each grade of support."""

_BLOCK_ENTRIES = 2**16
_MAX_NEIGHBOR_SAMPLES = 500


class ApplicabilityDomain:
    """Nearest-neighbour Mahalanobis distances to the observed points, ignoring nuisances.

    The unit is the 90th percentile of the observed points' own nearest-neighbour distances.
    """

    def __init__(self, trials: TrialSet) -> None:
        self._encoding, self._x = trials.encoding, trials.observed.unique_x
        self._is_controlled = np.array([not each.is_nuisance for each in trials.parameters])
        features = self._build_features(self._x)
        self._whitener = _compute_whitener(features)
        self._coordinates = features @ self._whitener
        self._half_norms = np.vecdot(self._coordinates, self._coordinates) / 2

    def compute_distances(self, x: Array) -> Array:
        """Return the distance from each point to the nearest observed one, shape (n,)."""
        find = evaluate_in_blocks(self._find_min_distances, _BLOCK_ENTRIES // len(self._x) + 32)
        return quantize(find(self._to_coordinates(x)) / self._nn_distance_p90)

    def find_nearest(self, x: Array, count: int) -> tuple[Array, Indices]:
        """Return the distances to the `count` nearest observed points, and their indices."""
        coordinates = self._to_coordinates(x)
        distances = [np.linalg.norm(self._coordinates - point, axis=1) for point in coordinates]
        scaled = quantize(np.reshape(distances, (len(x), len(self._x))) / self._nn_distance_p90)
        indices = np.argsort(scaled, axis=1, stable=True)[:, :count]
        return np.take_along_axis(scaled, indices, axis=1), indices

    def grade_points(self, x: Array) -> list[str]:
        """Return each point's support: "measured", "good", "thin" or "poor"."""
        distances = self.compute_distances(x)
        rounded = distances.round(1)  # A search often ends exactly on a grade's limit.
        clipped = np.clip(x, self._x.min(axis=0), self._x.max(axis=0))
        is_in_range = np.isclose(x, clipped, rtol=1e-9, atol=0)
        for j in np.flatnonzero(self._encoding.is_categorical):
            is_in_range[:, j] = np.isin(x[:, j], self._x[:, j])
        is_inside = is_in_range[:, self._is_controlled].all(axis=1)
        conditions = [
            (distances < REPLICATE_DISTANCE) & is_inside,
            (rounded <= GOOD_DISTANCE) & is_inside,
            rounded <= THIN_DISTANCE,
        ]
        return np.select(conditions, ["measured", "good", "thin"], "poor").tolist()

    @property
    def neighbor_distances(self) -> Array:
        """From a sample of the observed points to their nearest neighbours."""
        return self._raw_neighbor_distances / self._nn_distance_p90

    def _to_coordinates(self, x: Array) -> Array:
        return self._build_features(x) @ self._whitener

    def _build_features(self, x: Array) -> Array:
        return self._encoding.encode_one_hot(self._encoding.scale(x) * self._is_controlled)

    def _find_min_distances(self, coordinates: Array) -> Array:
        similarities = coordinates @ self._coordinates.T
        similarities -= self._half_norms
        differences = coordinates - self._coordinates[similarities.argmax(axis=1)]
        return np.sqrt(np.vecdot(differences, differences))

    @cached_property
    def _raw_neighbor_distances(self) -> Array:
        if len(self._x) == 1:
            return np.ones(1)
        indices, parts = sample_indices(len(self._x), _MAX_NEIGHBOR_SAMPLES), []
        for block in np.array_split(indices, len(indices) // 32 + 1):
            squares = compute_squared_distances(self._coordinates[block], self._coordinates)
            squares[np.arange(len(block)), block] = np.inf
            parts.append(self._coordinates[block] - self._coordinates[squares.argmin(axis=1)])
        return np.linalg.norm(np.concatenate(parts), axis=1)

    @cached_property
    def _nn_distance_p90(self) -> float:
        return float(np.quantile(self._raw_neighbor_distances, 0.9)) or 1.0


def _compute_whitener(features: Array) -> Array:
    """Return the matrix that decorrelates `features` and keeps each column's own scale."""
    count, dim = features.shape
    stds = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), 0.25)
    standardized = (features - features.mean(axis=0)) / stds
    # Shrinkage, since few rows have spurious correlations and an exact sum is singular.
    shrinkage = min(1.0, 0.02 + dim / count)
    correlation = standardized.T @ standardized / count
    np.fill_diagonal(correlation, 1)
    values, vectors = np.linalg.eigh((1 - shrinkage) * correlation + shrinkage * np.eye(dim))
    return (vectors / np.sqrt(values)) @ vectors.T * stds / stds[:, None]
