"""One step of a `LocalCovariance` towards a higher marginal likelihood.

Successive training sets differ by a few points, so one step for each set tracks the optimum.
The common scale of the variances is profiled out. K is the covariance matrix, and α = K⁻¹y.
"""

from typing import NamedTuple

import numpy as np

from surrevo.gp.covariance import compute_matern
from surrevo.gp.local_covariance import (
    LINEAR,
    MATERN,
    PRIOR_LOG_VARIANCES,
    QUADRATIC,
    SPHERE,
    LocalCovariance,
    LocalHyperparameters,
)
from surrevo.gp.regression import GaussianProcess
from surrevo.objective import Array

PRIOR_WEIGHT = 0.15
"""The weight of `PRIOR_LOG_VARIANCES`, in degrees of freedom."""
MIN_LOG_VARIANCES = np.array([-25, -12, -20, -20, -12, -28])
"""Relative to the largest. A term at its minimum can still recover within a few steps."""
LENGTHSCALE_RANGE = (0.3, 10.0)
MAX_AMPLITUDE_EXPONENT = 1.5


class LikelihoodStep(NamedTuple):
    """New hyperparameters, and gradients of the log likelihood with respect to the metric.

    Attributes:
        metric_gradient: With respect to G in u · (I + G), shape (d, d). Omits the SEPARABLE term.
        scale_gradient: With respect to the logarithm of a factor on each input, shape (d,).
    """

    hyperparameters: LocalHyperparameters
    metric_gradient: Array
    scale_gradient: Array


def compute_likelihood_step(
    process: GaussianProcess[LocalCovariance], signal_std: float
) -> LikelihoodStep:
    """`signal_std` is the maximum-likelihood scale, √(yᵀα / n)."""
    covariance, x, whitener = process.covariance, process.inducing_points, process.whitener
    variances, (log_variances, lengthscale, exponent) = (
        covariance.variances,
        covariance.hyperparameters,
    )
    u, trend, _ = covariance.embed(x)
    alpha, precision = process.weights / signal_std, whitener.T @ whitener
    norms, products = np.vecdot(u, u), u @ u.T
    amplitudes = covariance.compute_amplitudes(u)
    squares = covariance.compute_squares(u, u)
    matern, slopes = compute_matern(squares.copy())
    scales = variances[MATERN] * np.outer(amplitudes, amplitudes)
    matern *= scales
    slopes *= 5 / 6 * scales
    noise = covariance.noise_variance * amplitudes**2

    # For each term Kᵢ of K: tr(K⁻¹Kᵢ), its degrees of freedom, and αᵀKᵢα.
    quadratic, whitened_trend = variances[QUADRATIC] * products**2, whitener @ trend
    by_column = np.array([np.vecdot(whitened_trend.T, whitened_trend.T), (alpha @ trend) ** 2])
    sphere, separable, linear = np.add.reduceat(by_column, [1, 2, 2 + x.shape[1]], axis=1).T
    statistics = [
        (np.vdot(precision, matern), alpha @ matern @ alpha),
        sphere,
        (np.vdot(precision, quadratic), alpha @ quadratic @ alpha),
        separable,
        linear,
        (precision.diagonal() @ noise, alpha**2 @ noise),
    ]
    log_variances = _update_log_variances(log_variances, *np.abs(statistics).T)

    grad_matrix = np.outer(alpha, alpha) - precision  # Twice the gradient with respect to K.

    def compute_newton_step(gradient: float, change: Array, damping: float, limit: float) -> float:
        """Use the average information, where `change` is the derivative of K times α."""
        return min(max(gradient / (change @ precision @ change + damping), -limit), limit)

    derivative = 2 * slopes * squares
    step = compute_newton_step(np.vdot(grad_matrix, derivative), derivative @ alpha, 4, 0.4)
    new_lengthscale = np.clip(lengthscale * np.exp(step), *LENGTHSCALE_RANGE)

    logs = np.log1p(norms)
    grad_log_amplitudes = np.vecdot(grad_matrix, matern) + grad_matrix.diagonal() * noise
    change = logs * (matern @ alpha + 2 * noise * alpha) + matern @ (logs * alpha)
    step = compute_newton_step(2 * grad_log_amplitudes @ logs, change, 10, 0.2)
    new_exponent = np.clip(exponent + step, 0, MAX_AMPLITUDE_EXPONENT)

    pairs = grad_matrix * slopes / lengthscale**2
    radial = variances[SPHERE] * (grad_matrix @ norms) - pairs.sum(axis=1)
    radial += exponent * grad_log_amplitudes / (1 + norms)
    pairs += grad_matrix * (variances[QUADRATIC] * products + variances[LINEAR] / 2)
    grad_u = 2 * (pairs @ u + radial[:, None] * u)
    return LikelihoodStep(
        LocalHyperparameters(log_variances, float(new_lengthscale), float(new_exponent)),
        u.T @ grad_u,
        np.vecdot((x - covariance.center).T, covariance.inverse_root @ grad_u.T),
    )


def _update_log_variances(log_variances: Array, freedoms: Array, fits: Array) -> Array:
    """MacKay's fixed-point update, which multiplies each variance by `fits` / `freedoms`."""
    steps = np.clip(np.log((fits + 1e-9) / (freedoms + 1e-9)), -2, 2)
    offsets = log_variances - PRIOR_LOG_VARIANCES
    offsets = np.clip(offsets - offsets[[SPHERE, QUADRATIC, LINEAR]].mean(), -3, 3)
    weights = freedoms + 0.05
    updated = log_variances + (weights * steps - PRIOR_WEIGHT * offsets) / (weights + PRIOR_WEIGHT)
    return np.maximum(updated - updated.max(), MIN_LOG_VARIANCES)
