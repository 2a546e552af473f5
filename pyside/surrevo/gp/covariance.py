"""The covariance function: a Matérn 5/2 term plus an additive trend.

Numeric inputs are warped first, so one that acts through its logarithm can be modelled so. The
trend has a polynomial in each numeric input, an offset for each level, and a weight for each
source task's prediction. Levels are only compared for equality, so an unobserved level needs no
hyperparameter of its own.

Notation:
    n, m: numbers of points.
    d: number of inputs, of which p are numeric and c categorical.
    s: number of source tasks.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from surrevo.arrays import Mask
from surrevo.gp.warping import apply_warp
from surrevo.objective import Array

DEGREE = 4
TERM_COUNT = DEGREE + 2
"""The Matérn term, each polynomial degree, and a curvature that all numeric inputs share."""

_LEGENDRE_NORMS = np.sqrt(2 * np.arange(1, DEGREE + 1) + 1)[:, None, None]
_CATEGORY_BLOCK_SIZE = 4
"""The number of categorical inputs compared at a time, which bounds the memory."""


class Embedding(NamedTuple):
    """Points in the form that the covariance needs.

    Attributes:
        coordinates: Shape (n, p + 1). Euclidean distances between these enter the Matérn term.
        trend: Features whose inner products are the trend's covariance.
        levels: Shape (n, c).
    """

    coordinates: Array
    trend: Array
    levels: Array


@dataclass(frozen=True, eq=False)
class Covariance:
    """A covariance function and prior mean with fixed hyperparameters, for standardised targets.

    Attributes:
        is_categorical: Shape (d,).
        inverse_lengthscales: Shape (d,).
        ridge_direction: The rank-one term of the metric, shape (p,). The function varies faster
            along it, as it does across an oblique ridge.
        warp: Shape (p,).
        trend_weights: The weight of each numeric input in the trend, shape (p,).
        variances: Shape (TERM_COUNT,).
        level_variances: The variance of a level's offset, shape (c,).
        noise_variance: The variance of a measurement about the latent function.
        source_weights: The prior mean of each source task's weight, shape (s,).
        source_stds: Their prior standard deviations, shape (s,).
        drift_variances: One for each term of `TrainingData.drift_features`.
    """

    is_categorical: Mask
    inverse_lengthscales: Array
    ridge_direction: Array
    warp: Array
    trend_weights: Array
    variances: Array
    level_variances: Array
    noise_variance: float
    source_weights: Array
    source_stds: Array
    drift_variances: tuple[float, ...] = ()

    @cached_property
    def level_distances(self) -> Array:
        """The squared distance between two different levels, shape (c,)."""
        return self.inverse_lengthscales[self.is_categorical] ** 2

    def compute_prior_mean(self, x: Array) -> Array:
        """Return the prior mean at `x` of shape (n, d + s)."""
        return x[:, len(self.is_categorical) :] @ self.source_weights

    def scale_drift_features(self, features: tuple[Array, ...], count: int) -> Array:
        """Return the features whose inner products are the drift's covariance at `count` points."""
        pairs = zip(self.drift_variances, features, strict=True)
        return np.hstack([np.empty((count, 0)), *(np.sqrt(v) * each for v, each in pairs)])

    def embed(self, x: Array) -> Embedding:
        """Embed `x` of shape (n, d + s)."""
        is_numeric, dim = ~self.is_categorical, len(self.is_categorical)
        x, source_predictions = x[:, :dim], x[:, dim:]
        x_warped = apply_warp(x[:, is_numeric], self.warp)
        terms = compute_polynomials(x_warped) * self.trend_weights
        trend = build_trend_features(terms, self.variances)
        if source_predictions.size:
            trend = np.concatenate([trend, source_predictions * self.source_stds], axis=1)
        coordinates = x_warped * self.inverse_lengthscales[is_numeric]
        ridge = (coordinates @ self.ridge_direction)[:, None]
        return Embedding(
            np.concatenate([coordinates, ridge], axis=1), trend, x[:, self.is_categorical]
        )

    def compute_matrix(self, a: Embedding, b: Embedding) -> Array:
        """Return the covariances of the latent function between two sets, shape (n, m)."""
        squares = compute_squared_distances(a.coordinates, b.coordinates)
        matrix = a.trend @ b.trend.T
        for first in range(0, a.levels.shape[1], _CATEGORY_BLOCK_SIZE):
            block = slice(first, first + _CATEGORY_BLOCK_SIZE)
            same = a.levels.T[block, :, None] == b.levels.T[block, None]
            same = same.reshape(len(same), -1)
            squares += (self.level_distances[block] @ ~same).reshape(squares.shape)
            matrix += (self.level_variances[block] @ same).reshape(matrix.shape)
        correlations = compute_matern(squares)[0]
        correlations *= self.variances[0]
        matrix += correlations
        return matrix

    def compute_diagonal(self, a: Embedding) -> Array:
        """Return the prior variance of the latent function, shape (n,)."""
        return self.variances[0] + self.level_variances.sum() + np.vecdot(a.trend, a.trend)


def build_trend_features(terms: Array, variances: Array) -> Array:
    """Return columns by degree and input, then the shared curvature, then a constant.

    Args:
        terms: Weighted polynomials, shape (DEGREE, n, p).
        variances: Shape (TERM_COUNT,).
    """
    stds = np.sqrt(variances[1:])
    curvature = stds[DEGREE] * terms[1].sum(axis=1, keepdims=True)
    scaled = terms * stds[:DEGREE, None, None]
    return np.concatenate([*scaled, curvature, np.ones_like(curvature)], axis=1)


def compute_polynomials(x_warped: Array) -> Array:
    """Return Legendre polynomials of degree 1 to 4 with unit variance, shape (DEGREE, n, p).

    Degrees above 1 are clamped outside the data, where they would diverge.
    """
    linear = 2 * x_warped - 1
    clamped = np.minimum(np.maximum(linear, -1), 1)
    square = clamped * clamped
    quadratic = 1.5 * np.minimum(linear * linear, 1.5**2) - 0.5
    cubic, quartic = (2.5 * square - 1.5) * clamped, (4.375 * square - 3.75) * square + 0.375
    return np.array([linear, quadratic, cubic, quartic]) * _LEGENDRE_NORMS


def compute_polynomial_gradients(x_warped: Array) -> Array:
    """Return the derivatives of `compute_polynomials` within the unit cube."""
    linear = 2 * x_warped - 1
    square = linear * linear
    slopes = [np.ones_like(linear), 3 * linear, 7.5 * square - 1.5, (17.5 * square - 7.5) * linear]
    return 2 * _LEGENDRE_NORMS * np.array(slopes)


def compute_squared_distances(a: Array, b: Array) -> Array:
    """Return ‖a − b‖² of shape (n, m), as the product of [a, ‖a‖², 1] and [−2b, 1, ‖b‖²]."""
    norms_a, norms_b = np.vecdot(a, a)[:, None], np.vecdot(b, b)[:, None]
    left = np.concatenate([a, norms_a, np.ones_like(norms_a)], axis=1)
    squares = left @ np.concatenate([-2 * b, np.ones_like(norms_b), norms_b], axis=1).T
    return np.abs(squares, out=squares)


def compute_matern(squares: Array) -> tuple[Array, Array]:
    """Return Matérn 5/2 correlations, and −6/5 of their derivative by the squared distance.

    Overwrites `squares`.
    """
    slope = np.sqrt(squares)
    slope *= -np.sqrt(5)
    decay = np.exp(slope)
    slope *= decay
    np.subtract(decay, slope, out=slope)
    squares *= decay
    squares *= 5 / 3
    squares += slope
    return squares, slope
