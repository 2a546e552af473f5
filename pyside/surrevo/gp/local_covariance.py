"""A covariance function for a deterministic function near the centre of a search distribution.

It is the sum of a quadratic polynomial with random coefficients, a Matérn 5/2 term and noise.
The last two grow with the distance from the centre, as the error of a Taylor polynomial does.

Notation:
    n, m: numbers of points.
    d: number of inputs.
    u: whitened coordinates, with x = center + u · root.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from surrevo.gp.covariance import Embedding, compute_matern
from surrevo.objective import Array

MATERN, SPHERE, QUADRATIC, SEPARABLE, LINEAR, NOISE = range(6)
"""Indices of the variances. SPHERE scales ‖u‖², and SEPARABLE the square of each input."""
PRIOR_LOG_VARIANCES = np.log([1, 1, 1, 1, 3, 1e-3])
_RELATIVE_OFFSET_STD = 10.0
_RELATIVE_JITTER = 1e-13


class LocalHyperparameters(NamedTuple):
    """The Matérn term and the noise have an amplitude of (1 + ‖u‖²) ** `amplitude_exponent`."""

    log_variances: Array = PRIOR_LOG_VARIANCES
    lengthscale: float = 1.5
    amplitude_exponent: float = 0.5


@dataclass(frozen=True, eq=False)
class LocalCovariance:
    """Has the methods that `GaussianProcess` needs. Variances are relative to a common scale.

    Attributes:
        center: Shape (d,).
        root: Shape (d, d).
        inverse_root: Shape (d, d).
    """

    center: Array
    root: Array
    inverse_root: Array
    hyperparameters: LocalHyperparameters

    @cached_property
    def variances(self) -> Array:
        return np.exp(self.hyperparameters.log_variances)

    @cached_property
    def input_scales(self) -> Array:
        """The distance in u of a unit step along each input, shape (d,)."""
        return np.linalg.norm(self.inverse_root, axis=1)

    @property
    def noise_variance(self) -> float:
        return float(self.variances[NOISE])

    def whiten(self, x: Array) -> Array:
        return (x - self.center) @ self.inverse_root

    def compute_prior_mean(self, x: Array) -> Array:
        return np.zeros(len(x))

    def compute_amplitudes(self, u: Array) -> Array:
        return (1 + np.vecdot(u, u)) ** self.hyperparameters.amplitude_exponent

    def compute_noise_scales(self, x: Array) -> Array:
        """Return multipliers of `noise_variance`, with the jitter that the factorisation needs."""
        points = self.embed(x)
        jitter = _RELATIVE_JITTER * self.compute_diagonal(points) / self.noise_variance
        return self.compute_amplitudes(points.coordinates) ** 2 + jitter

    def embed(self, x: Array) -> Embedding:
        """The trend's columns are a constant, then those of SPHERE, SEPARABLE and LINEAR."""
        u, stds = self.whiten(x), np.sqrt(self.variances)
        columns = [
            np.full(len(x), _RELATIVE_OFFSET_STD * np.sqrt(self.variances[:NOISE].sum())),
            stds[SPHERE] * np.vecdot(u, u),
            stds[SEPARABLE] * ((x - self.center) * self.input_scales) ** 2,
            stds[LINEAR] * u,
        ]
        return Embedding(u, np.column_stack(columns), x[:, :0])

    def compute_squares(self, a: Array, b: Array) -> Array:
        """Return squared distances in lengthscales, with no cancellation far from the centre."""
        return cdist(a, b, "sqeuclidean") / self.hyperparameters.lengthscale**2

    def compute_matrix(self, a: Embedding, b: Embedding) -> Array:
        """Return the covariances of the latent function between two sets, shape (n, m)."""
        matrix = compute_matern(self.compute_squares(a.coordinates, b.coordinates))[0]
        matrix *= self.variances[MATERN] * self.compute_amplitudes(a.coordinates)[:, None]
        matrix *= self.compute_amplitudes(b.coordinates)
        matrix += self.variances[QUADRATIC] * (a.coordinates @ b.coordinates.T) ** 2
        matrix += a.trend @ b.trend.T
        return matrix

    def compute_diagonal(self, a: Embedding) -> Array:
        u = a.coordinates
        return (
            self.variances[MATERN] * self.compute_amplitudes(u) ** 2
            + self.variances[QUADRATIC] * np.vecdot(u, u) ** 2
            + np.vecdot(a.trend, a.trend)
        )


class LocalMean:
    """The posterior mean k(x)ᵀ`weights` as a function of u, less a constant.

    Args:
        x: The training points, shape (n, d).
    """

    def __init__(self, covariance: LocalCovariance, x: Array, weights: Array) -> None:
        variances, dim = covariance.variances, x.shape[1]
        u, trend, _ = covariance.embed(x)
        coefficients = weights @ trend
        separable = np.sqrt(variances[SEPARABLE]) * coefficients[2 : 2 + dim]
        axes = covariance.root * covariance.input_scales
        self._quadratic = (
            variances[QUADRATIC] * (u.T * weights) @ u
            + np.sqrt(variances[SPHERE]) * coefficients[1] * np.eye(dim)
            + (axes * separable) @ axes.T
        )
        self._linear = np.sqrt(variances[LINEAR]) * coefficients[2 + dim :]
        self._weights = variances[MATERN] * weights * covariance.compute_amplitudes(u)
        self._u, self._hyperparameters = u, covariance.hyperparameters

    def __call__(self, u: Array) -> tuple[float, Array]:
        """Return the value and the gradient at `u` of shape (d,)."""
        _, lengthscale, exponent = self._hyperparameters
        differences, base = u - self._u, 1 + u @ u
        correlations, slopes = compute_matern(np.vecdot(differences, differences) / lengthscale**2)
        amplitude = base**exponent
        residual, product = amplitude * (correlations @ self._weights), self._quadratic @ u
        gradient = 2 * product + self._linear + 2 * exponent * residual / base * u
        gradient -= 5 / 3 * amplitude / lengthscale**2 * ((slopes * self._weights) @ differences)
        return residual + u @ (product + self._linear), gradient
