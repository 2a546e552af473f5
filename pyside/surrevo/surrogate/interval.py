"""The prediction interval of a least-squares SVR smoother (De Brabanter et al., 2011)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotri
from scipy.special import ndtri

from surrevo.arrays import evaluate_in_blocks
from surrevo.errors import check_number
from surrevo.objective import Array
from surrevo.surrogate.data import check_points, check_training_data
from surrevo.surrogate.svr import Svr

MAX_ROWS = 5_000
"""Fitting takes cubic time, and a few rows × rows matrices."""

# Smoother weights can be negative, and so can both sides of the noise estimate's quotient.
VARIANCE_FLOOR = 0.1
"""As a fraction of the noise variance over all rows."""
CORRECTION_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class Smoother:
    """The fitted smoother, in standardised units. Weights are l(x) = k(x) @ weights + offset."""

    rows: Array
    outputs: Array
    weights: Array
    offset: Array
    squared_residuals: Array
    correction: Array
    row_variances: Array
    variance_floor: float

    @classmethod
    def fit(cls, gram: Array, rows: Array, outputs: Array, gamma: float) -> Self:
        z = _invert_positive_definite(gram + np.eye(len(rows)) / gamma)
        u = z.sum(axis=1)
        offset = u / u.sum()
        weights = np.ascontiguousarray(z - np.outer(u, offset))
        # L = K·weights + offset, which simplifies to this and so loses no precision.
        hat = np.eye(len(rows)) - weights / gamma
        squared = (outputs - hat @ outputs) ** 2
        correction = np.vecdot(hat, hat) - 2 * hat.diagonal()
        pooled_variance = squared.mean() / max(1 + correction.mean(), CORRECTION_FLOOR)
        floor = max(VARIANCE_FLOOR * float(pooled_variance), 1e-12)
        variances = _compute_noise_variance(hat @ squared, hat @ correction, floor)
        return cls(rows, outputs, weights, offset, squared, correction, variances, floor)


class PredictionInterval:
    """The interval for a new observation at x. The smoother has the model's kernel and γ = C."""

    def __init__(self, model: Svr, x: ArrayLike, y: ArrayLike, confidence: float = 0.95) -> None:
        inputs, outputs = check_training_data(x, y, MAX_ROWS)
        self.z = float(ndtri((1 + check_number("confidence", confidence, above=0, below=1)) / 2))
        self._model = model
        rows = model.x_scaling.apply(inputs)
        self._kernel_matrix = model.settings.kernel.bind_vectors(rows)
        gram = self._kernel_matrix(rows)
        self.smoother = smoother = Smoother.fit(
            gram, rows, model.y_scaling.apply(outputs), model.settings.c
        )
        smoothed = np.column_stack(
            [smoother.squared_residuals, smoother.correction, smoother.outputs]
        )
        self._smoothing = smoothed.T @ smoother.weights.T, smoother.offset @ smoothed

        # Σ lᵢ(x)²σ²(xᵢ) is the squared length of [k(x), 1] @ factor. QR makes that factor
        # triangular, which halves the work. With few features, k(x) lies in a small subspace.
        factor = np.vstack([smoother.weights, smoother.offset]) * np.sqrt(smoother.row_variances)
        feature_count = model.settings.kernel.count_features(rows.shape[1])
        self._basis: Array | None = None
        if feature_count < len(rows) / 3:
            eigenvalue_range = (len(rows) - int(feature_count), len(rows) - 1)
            self._basis = scipy.linalg.eigh(gram, subset_by_index=eigenvalue_range)[1]
            factor = np.vstack([self._basis.T @ factor[:-1], factor[-1]])
        triangle = np.asarray(np.linalg.qr(factor.T, mode="r"))
        size = len(factor) - 1
        self._triangle = np.asfortranarray(triangle[:size, :size])
        self._shift = triangle[:size, size:]
        self._constant = float(np.sum(triangle[size:, size] ** 2))
        self._evaluate_blocks = evaluate_in_blocks(self._compute_centres_and_widths, 512)

    def width(self, x: ArrayLike) -> Array:
        return self._evaluate(x)[:, 1]

    def bounds(self, x: ArrayLike) -> tuple[Array, Array]:
        smoothed, width = self._evaluate(x).T
        prediction = self._model.predict(x)
        centre = prediction - (smoothed - prediction)
        return centre - width / 2, centre + width / 2

    def _evaluate(self, x: ArrayLike) -> Array:
        points = check_points(x, self.smoother.rows.shape[1])
        return self._evaluate_blocks(self._model.x_scaling.apply(points))

    def _compute_centres_and_widths(self, standardized: Array) -> Array:
        kernel = self._kernel_matrix(standardized)
        slopes, offsets = self._smoothing
        squared, correction, smoothed = (np.vecdot(kernel[:, None], slopes) + offsets).T
        reduced = kernel if self._basis is None else kernel @ self._basis
        projected = dtrmm(1.0, self._triangle, reduced.T, overwrite_b=1)
        projected += self._shift
        variance = np.vecdot(projected.T, projected.T) + self._constant
        variance += _compute_noise_variance(squared, correction, self.smoother.variance_floor)
        y_scaling = self._model.y_scaling
        width = 2 * self.z * y_scaling.scale * np.sqrt(variance)
        return np.column_stack([y_scaling.invert(smoothed), width])


def _invert_positive_definite(matrix: Array) -> Array:
    upper = dpotri(scipy.linalg.cholesky(matrix))[0]
    return upper + np.triu(upper, 1).T


def _compute_noise_variance(squared: Array, correction: Array, floor: float) -> Array:
    """σ²(x) = l(x)·e² / (1 + l(x)·δ)"""
    return np.maximum(squared / np.maximum(1 + correction, CORRECTION_FLOOR), floor)
