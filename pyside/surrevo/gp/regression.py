"""Gaussian process regression, exact or with inducing points (Rasmussen and Williams, 2006)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack, solve_triangular

from surrevo.arrays import BatchFunction, evaluate_in_blocks
from surrevo.gp.covariance import Covariance, Embedding
from surrevo.gp.data import TrainingData
from surrevo.objective import Array

MAX_INDUCING_POINTS = 1_200
MAX_VALIDATION_POINTS = 500
_CACHE_ENTRIES = 2**16
"""The number of covariances computed at a time, which then stay in the processor's cache."""
_CACHED_BLOCKS = 4


class Predictive(NamedTuple):
    """The predictive mean and variance of a new measurement, each of shape (n,)."""

    mean: Array
    variance: Array


class _Projection(NamedTuple):
    """Points, their posterior mean, and their whitened covariances with the inducing points."""

    points: Embedding
    mean: Array
    features: Array


class LatentModel(Protocol):
    """What a surrogate needs of a fitted process. `GaussianProcess` documents the members."""

    @property
    def noise_variance(self) -> float: ...

    def predict(self, x: Array) -> Array: ...

    def condition_on_pending(self, x_pending: Array) -> BatchFunction: ...


class Kernel(Protocol):
    """What a process needs of a covariance function. `Covariance` documents the members."""

    @property
    def noise_variance(self) -> float: ...

    def embed(self, x: Array) -> Embedding: ...

    def compute_prior_mean(self, x: Array) -> Array: ...

    def compute_matrix(self, a: Embedding, b: Embedding) -> Array: ...

    def compute_diagonal(self, a: Embedding) -> Array: ...


@dataclass(frozen=True, eq=False)
class GaussianProcess[K: Kernel = Covariance]:
    """A fitted process. Points have the layout of `TrainingData.x`.

    Attributes:
        inducing_points: The m training points, or a space-filling subset if there are many.
        noise_scales: Of the inducing points, shape (m,).
        weights: α in the posterior mean k(x)ᵀα, shape (m,).
        drift_features: Of the inducing points, scaled, shape (m, r). None without drift.
        drift_weights: The posterior mean of each of those features' weights, shape (r,).
    """

    covariance: K
    inducing_points: Array
    noise_scales: Array
    weights: Array
    drift_features: Array | None = None
    drift_weights: Array | None = None

    @property
    def noise_variance(self) -> float:
        return self.covariance.noise_variance

    def predict(self, x: Array) -> Array:
        """Return the posterior mean, shape (n,)."""

        def compute_mean(block: Array) -> Array:
            return self._compute_mean(block, self._compute_cross(self.covariance.embed(block)))

        return evaluate_in_blocks(compute_mean, self._block_size)(x)

    def predict_measurement(
        self: GaussianProcess[Covariance], x: Array, drift_features: tuple[Array, ...] = ()
    ) -> Predictive:
        """Predict a measurement now, or else at the times whose `drift_features` are given."""
        if not drift_features or self.drift_features is None:
            mean, std = self.condition_on_pending(x[:0])(x).T[:2]
            return Predictive(mean, std**2 + self.noise_variance)
        points = self.covariance.embed(x)
        scaled = self.covariance.scale_drift_features(drift_features, len(x))
        cross = self._compute_cross(points)
        mean = self._compute_mean(x, cross) + self.predict_drift(drift_features)
        features = self._whiten(cross + scaled @ self.drift_features.T)
        variance = self.covariance.compute_diagonal(points) + np.vecdot(scaled, scaled)
        variance = np.maximum(variance - np.vecdot(features, features), 0)
        return Predictive(mean, variance + self.noise_variance)

    def predict_drift(
        self: GaussianProcess[Covariance], drift_features: tuple[Array, ...]
    ) -> Array:
        """Return the posterior mean of the drift, relative to now, at these features' times."""
        assert self.drift_weights is not None
        count = len(drift_features[0])
        return self.covariance.scale_drift_features(drift_features, count) @ self.drift_weights

    def condition_on_pending(self, x_pending: Array) -> BatchFunction:
        """Return a function from n points to the latent function's moments, shape (n, 4).

        The columns are the posterior mean, the posterior standard deviation, the standard
        deviation after `x_pending` is observed too, and the shift of the mean if each pending
        observation is one standard deviation high.
        """
        covariance = self.covariance
        if len(x_pending):
            pending = covariance.embed(x_pending)
            pending_features = self._whiten(self._compute_cross(pending))
            pending_covariance = covariance.compute_matrix(pending, pending)
            pending_covariance -= pending_features @ pending_features.T
            noise = self.noise_variance + 1e-9 * covariance.compute_diagonal(pending)
            pending_whitener = _invert_cholesky(pending_covariance, noise)

        def compute_moments(x: Array) -> Array:
            points, mean, features = self._project(x)
            variance = covariance.compute_diagonal(points) - np.vecdot(features, features)
            conditioned_variance, mean_shift = variance, np.zeros(len(x))
            if len(x_pending):
                joint = covariance.compute_matrix(points, pending) - features @ pending_features.T
                joint = joint @ pending_whitener.T
                conditioned_variance = variance - np.vecdot(joint, joint)
                mean_shift = joint.sum(axis=1)
            stds = np.sqrt(np.maximum([variance, conditioned_variance], 0))
            return np.array([mean, *stds, mean_shift]).T

        return evaluate_in_blocks(compute_moments, self._block_size)

    def solve(self, residuals: Array) -> Array:
        """Return the `weights` for `residuals` about the prior mean at the inducing points."""
        return (self.whitener @ residuals) @ self.whitener

    @cached_property
    def whitener(self) -> Array:
        """L⁻¹, where LLᵀ is the covariance of the measurements at the inducing points."""
        matrix = _compute_large_matrix(self.covariance, self.inducing_points, self._embedding)
        if self.drift_features is not None:
            matrix += self.drift_features @ self.drift_features.T
        return _invert_cholesky(matrix, self.noise_variance * self.noise_scales)

    @cached_property
    def precisions(self) -> Array:
        """The leave-one-out precision of the measurement at each inducing point."""
        return np.einsum("ij,ij->j", self.whitener, self.whitener)

    @property
    def _block_size(self) -> int:
        return max(_CACHE_ENTRIES // len(self.weights), 128)

    @cached_property
    def _embedding(self) -> Embedding:
        return self.covariance.embed(self.inducing_points)

    @cached_property
    def _block_cache(self) -> dict[bytes, _Projection]:
        return {}

    def _project(self, x: Array) -> _Projection:
        """Each search of a batch has the same starts, so the last full blocks are cached."""
        cache, key = self._block_cache, x.tobytes()
        if (projection := cache.get(key)) is None:
            points = self.covariance.embed(x)
            cross = self._compute_cross(points)
            projection = _Projection(points, self._compute_mean(x, cross), self._whiten(cross))
            if len(x) >= self._block_size:
                cache[key] = projection
                for stale in list(cache)[:-_CACHED_BLOCKS]:
                    cache.pop(stale, None)
        return projection

    def _compute_mean(self, x: Array, cross: Array) -> Array:
        return self.covariance.compute_prior_mean(x) + np.matvec(cross, self.weights)

    def _compute_cross(self, points: Embedding) -> Array:
        return self.covariance.compute_matrix(points, self._embedding)

    def _whiten(self, cross: Array) -> Array:
        """Return `cross` · L⁻ᵀ. Overwrites `cross`."""
        return blas.dtrmm(1.0, self.whitener, cross.T, lower=1, overwrite_b=1).T


def fit_gaussian_process(
    covariance: Covariance, data: TrainingData, max_inducing_points: int = MAX_INDUCING_POINTS
) -> tuple[GaussianProcess, Predictive]:
    """Condition on `data`: exactly up to `max_inducing_points` points, and sparsely beyond.

    Returns:
        The process, and the leave-one-out prediction of each point (Eq. 5.12). A sparse fit
        validates at most `MAX_VALIDATION_POINTS` points, and gives NaN for the others.
    """
    if len(data.y) > max_inducing_points:
        return _fit_sparse(covariance, data, max_inducing_points)
    weights = np.empty(len(data.y))
    drift = covariance.scale_drift_features(data.drift_features, len(data.y))
    drift_weights = np.empty(drift.shape[1])
    drift_fields = (drift, drift_weights) if data.drift_features else ()
    gp = GaussianProcess(covariance, data.x, data.noise_scales, weights, *drift_fields)
    weights[:] = gp.solve(data.y - covariance.compute_prior_mean(data.x))
    drift_weights[:] = weights @ drift
    return gp, Predictive(data.y - weights / gp.precisions, 1 / gp.precisions)


def _fit_sparse(
    covariance: Covariance, data: TrainingData, inducing_count: int
) -> tuple[GaussianProcess, Predictive]:
    """Subset of regressors (section 8.3.1), in whitened features for numerical stability."""
    x, y, noise_stds = data.x, data.y, np.sqrt(covariance.noise_variance * data.noise_scales)
    selected = _select_farthest_points(covariance, x, inducing_count)
    inducing = covariance.embed(x[selected])
    jitter = 1e-9 * covariance.compute_diagonal(inducing)
    whitener = _invert_cholesky(_compute_large_matrix(covariance, x[selected], inducing), jitter)

    drift = covariance.scale_drift_features(data.drift_features, len(y))

    def compute_features(rows: np.ndarray) -> Array:
        scaled = _compute_large_matrix(covariance, x[rows], inducing)
        scaled /= noise_stds[rows, None]
        whitened = blas.dtrmm(1.0, whitener, scaled.T, lower=1, overwrite_b=1)
        return np.vstack([whitened, drift[rows].T / noise_stds[rows]]) if drift.size else whitened

    feature_count = inducing_count + drift.shape[1]
    gram, moment = np.eye(feature_count), np.zeros(feature_count)
    for rows in np.array_split(np.arange(len(y)), len(y) // inducing_count):
        features = compute_features(rows)
        gram += features @ features.T
        moment += features @ ((y[rows] - covariance.compute_prior_mean(x[rows])) / noise_stds[rows])
    factor = cholesky(gram, lower=True, check_finite=False)
    solution = cho_solve((factor, True), moment, check_finite=False)
    weights = solution[:inducing_count] @ whitener
    drift_fields = (drift[selected], solution[inducing_count:]) if drift.size else ()
    gp = GaussianProcess(
        covariance, x[selected], data.noise_scales[selected], weights, *drift_fields
    )

    validated = np.linspace(0, len(y) - 1, min(MAX_VALIDATION_POINTS, len(y))).astype(np.intp)
    projected = solve_triangular(
        factor, compute_features(validated), lower=True, check_finite=False
    )
    leverage = (projected**2).sum(axis=0)
    fitted = gp.predict_measurement(x[validated], data.take(validated).drift_features)
    mean, variance = np.full((2, len(y)), np.nan)
    mean[validated] = y[validated] - (y[validated] - fitted.mean) / (1 - leverage)
    variance[validated] = fitted.variance
    variance[selected] = np.where(np.isnan(mean[selected]), np.nan, 1 / gp.precisions)
    return gp, Predictive(mean, variance)


def _compute_large_matrix(covariance: Kernel, x: Array, columns: Embedding) -> Array:
    matrix = np.empty((len(x), len(columns.levels)))
    block_size = _CACHE_ENTRIES // matrix.shape[1] + 1
    for rows in (slice(start, start + block_size) for start in range(0, len(x), block_size)):
        matrix[rows] = covariance.compute_matrix(covariance.embed(x[rows]), columns)
    return matrix


def _invert_cholesky(matrix: Array, diagonal: Array) -> Array:
    """Return L⁻¹, where LLᵀ = `matrix` + diag(`diagonal`). Overwrites `matrix`."""
    matrix.flat[:: len(matrix) + 1] += diagonal
    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]


def _select_farthest_points(covariance: Covariance, x: Array, count: int) -> list[int]:
    """Farthest-point sampling in the covariance's metric, which covers every region of the data."""
    coordinates, _, levels = covariance.embed(x)
    norms = np.vecdot(coordinates, coordinates)
    selected = [0]
    distances = np.full(len(x), np.inf)
    while len(selected) < count:
        last = selected[-1]
        squares = norms + norms[last] - coordinates @ (2 * coordinates[last])
        squares += (levels != levels[last]) @ covariance.level_distances
        distances = np.minimum(distances, squares)
        distances[last] = -np.inf
        selected.append(int(distances.argmax()))
    return selected
