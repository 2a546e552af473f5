"""Maximum a posteriori (MAP) estimation of the hyperparameters."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from surrevo.gp.covariance import Covariance
from surrevo.gp.data import TrainingData
from surrevo.gp.likelihood import compute_negative_log_likelihood
from surrevo.gp.prior import Prior
from surrevo.objective import Array

MAX_ITERATIONS = 60
SUBSET_SIZE = 150
"""A larger training set is first fitted on this many points, where an iteration is cheap."""
MAX_REFINEMENT_ITERATIONS = 20
MAX_UPDATE_ITERATIONS, UPDATE_TOLERANCE = 10, 0.02


class MapEstimate(NamedTuple):
    """`loss` is the negative log posterior density at `theta`, up to a constant."""

    prior: Prior
    theta: Array
    loss: float

    @property
    def covariance(self) -> Covariance:
        return self.prior.build_covariance(self.theta)


def fit_map_hyperparameters(data: TrainingData, tolerance: float = 0.01) -> MapEstimate:
    """Run L-BFGS-B until an iteration lowers the loss by less than about `tolerance`."""
    prior, count = Prior(data), len(data.y)
    if count <= 1.5 * SUBSET_SIZE:
        return _minimize_loss(prior, data, prior.initial_theta, MAX_ITERATIONS, tolerance)
    subset = data.take(np.linspace(0, count - 1, SUBSET_SIZE).astype(np.intp))
    theta = _minimize_loss(prior, subset, prior.initial_theta, MAX_ITERATIONS, tolerance).theta
    return _minimize_loss(prior, data, theta, MAX_REFINEMENT_ITERATIONS, 5 * tolerance)


def update_map_hyperparameters(data: TrainingData, previous: MapEstimate) -> MapEstimate:
    """As `fit_map_hyperparameters`, from an estimate for similar data with the same inputs."""
    prior = Prior(data)
    if not np.array_equal(prior.is_active, previous.prior.is_active):
        return fit_map_hyperparameters(data)
    return _minimize_loss(prior, data, previous.theta, MAX_UPDATE_ITERATIONS, UPDATE_TOLERANCE)


def _minimize_loss(
    prior: Prior, data: TrainingData, initial_theta: Array, max_iterations: int, tolerance: float
) -> MapEstimate:
    offset = 1e4  # SciPy's tolerance is relative to the loss, which may be near 0.

    def compute_loss(theta: Array) -> tuple[float, Array]:
        value, gradient = compute_negative_log_likelihood(theta, prior, data)
        prior_value, prior_gradient = prior.compute_negative_log_density(theta)
        return value + prior_value + offset, gradient + prior_gradient

    result = minimize(
        compute_loss,
        initial_theta,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(*prior.bounds),
        options={"maxiter": max_iterations, "ftol": tolerance / offset},
    )
    return MapEstimate(prior, result.x, float(result.fun) - offset)
