"""Binary Gaussian process classification by Laplace's approximation.

The symbols are those of Rasmussen and Williams (2006), algorithms 3.1 and 3.2.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from surrevo.gp.covariance import compute_squared_distances
from surrevo.objective import Array

MAX_NEWTON_ITERATIONS = 20


class ClassifierCovariance(NamedTuple):
    """The sum of a constant, a linear and a squared-exponential covariance."""

    linear_variance: float
    radial_variance: float
    inverse_lengthscales: Array

    @property
    def constant_variance(self) -> float:
        return 4 + self.linear_variance / 4

    def compute_matrix(self, a: Array, b: Array) -> Array:
        a, b = a * self.inverse_lengthscales, b * self.inverse_lengthscales
        radial = self.radial_variance * np.exp(-2 * compute_squared_distances(a, b))
        return self.constant_variance + self.linear_variance * a @ b.T + radial

    def compute_diagonal(self, x: Array) -> Array:
        norms = ((x * self.inverse_lengthscales) ** 2).sum(axis=1)
        return self.constant_variance + self.linear_variance * norms + self.radial_variance


class Classifier(NamedTuple):
    """A fitted classifier. `precision` is (K + W⁻¹)⁻¹."""

    covariance: ClassifierCovariance
    x: Array
    weights: Array
    precision: Array
    log_evidence: float

    def predict_logits(self, x: Array) -> Array:
        """Return the log odds of class 1 at `x`, averaged over the posterior (MacKay)."""
        cross = self.covariance.compute_matrix(x, self.x)
        variance = self.covariance.compute_diagonal(x) - np.vecdot(cross @ self.precision, cross)
        return cross @ self.weights / np.sqrt(1 + np.pi * variance / 8)


def fit_classifier(covariance: ClassifierCovariance, x: Array, y: Array) -> Classifier:
    """Fit labels `y` of 0 and 1, shape (n,), at points `x` of shape (n, d)."""
    k, f = covariance.compute_matrix(x, x), np.zeros(len(y))
    for _ in range(MAX_NEWTON_ITERATIONS):
        p = expit(f)
        sqrt_w = np.sqrt(p * (1 - p))
        b, target = np.eye(len(y)) + sqrt_w[:, None] * k * sqrt_w, sqrt_w**2 * f + y - p
        a = target - sqrt_w * np.linalg.solve(b, sqrt_w * (k @ target))
        f, previous_f = k @ a, f
        if np.allclose(f, previous_f, rtol=0, atol=1e-4):
            break
    log_evidence = log_expit((2 * y - 1) * f).sum() - (a @ f + np.linalg.slogdet(b)[1]) / 2
    precision = sqrt_w[:, None] * np.linalg.inv(b) * sqrt_w
    return Classifier(covariance, x, a, precision, float(log_evidence))
