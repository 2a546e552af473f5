"""The negative log marginal likelihood and its gradient (Rasmussen and Williams, Eq. 5.8, 5.9)."""

import numpy as np
from scipy.linalg import blas, lapack

from surrevo.gp.covariance import (
    DEGREE,
    build_trend_features,
    compute_matern,
    compute_polynomial_gradients,
    compute_polynomials,
    compute_squared_distances,
)
from surrevo.gp.data import TrainingData
from surrevo.gp.prior import Prior
from surrevo.gp.warping import apply_warp, compute_warp_gradient
from surrevo.objective import Array

SINGULAR_VALUE = 1e30
"""Returned if the covariance matrix is not positive definite."""


def compute_negative_log_likelihood(
    theta: Array, prior: Prior, data: TrainingData
) -> tuple[float, Array]:
    """Return −log p(y | x, θ) up to a constant, and its gradient with respect to θ."""
    covariance, is_categorical = prior.build_covariance(theta), data.is_categorical
    variances, ridge = covariance.variances, covariance.ridge_direction
    numeric_scales = covariance.inverse_lengthscales[~is_categorical]
    count, dim = data.numeric_inputs.shape

    x_warped = apply_warp(data.numeric_inputs, covariance.warp)
    x_scaled = x_warped * numeric_scales
    terms = compute_polynomials(x_warped) * covariance.trend_weights
    trend = build_trend_features(terms, variances)
    coordinates = np.concatenate([x_scaled, (x_scaled @ ridge)[:, None]], axis=1)
    squares, matrix = compute_squared_distances(coordinates, coordinates), trend @ trend.T
    if (sources := data.source_predictions * covariance.source_stds).size:
        matrix += sources @ sources.T
    if len(distances := covariance.level_distances):
        between_levels = distances.sum() - distances @ data.same_level
        squares += np.maximum(between_levels, 0).reshape(count, count)
        matrix += (covariance.level_variances @ data.same_level).reshape(count, count)
    if drift_variances := covariance.drift_variances:
        matrix += (drift_variances @ data.drift_matrices).reshape(count, count)
    correlations, slope = compute_matern(squares)
    matrix += variances[0] * correlations
    matrix.flat[:: count + 1] += covariance.noise_variance * data.noise_scales

    factor, status = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if status:
        return SINGULAR_VALUE, np.zeros_like(theta)
    residuals = data.y - covariance.compute_prior_mean(data.x)
    alpha = lapack.dpotrs(factor, residuals, lower=1)[0]
    value = float(0.5 * residuals @ alpha + np.log(factor.diagonal()).sum())

    # Reverse mode. `grad_matrix` is K⁻¹ − ααᵀ, which is twice the gradient with respect to K.
    lower = lapack.dpotri(factor, lower=1, overwrite_c=1)[0]
    lower = blas.dsyr(-1.0, alpha.ravel(), a=lower, lower=1, overwrite_a=1)
    grad_matrix = lower.T + lower
    grad_matrix.flat[:: count + 1] /= 2
    grad_squares, scale = np.multiply(grad_matrix, slope, out=slope), 5 / 6 * variances[0]
    row_sums = grad_squares.sum(axis=1)
    grad_coordinates = 2 * scale * (grad_squares @ coordinates - row_sums[:, None] * coordinates)
    grad_scaled = grad_coordinates[:, :-1] + grad_coordinates[:, -1:] * ridge
    grad_ridge = (grad_coordinates[:, -1] @ x_scaled)[prior.is_active_numeric]
    grad_trend = grad_matrix @ trend[:, :-1]
    grad_offsets = covariance.level_variances * (data.same_level @ grad_matrix.ravel())
    is_block = data.is_block[is_categorical]

    stds = np.sqrt(variances[1:])
    grad_terms = grad_trend[:, :-1].reshape(count, DEGREE, dim).swapaxes(0, 1)
    grad_terms = grad_terms * stds[:DEGREE, None, None]
    grad_degrees = (grad_terms * terms).sum(axis=(1, 2))
    grad_terms[1] += stds[DEGREE] * grad_trend[:, -1:]
    grad_warped = (grad_terms * compute_polynomial_gradients(x_warped)).sum(axis=0)
    grad_warped = covariance.trend_weights * grad_warped + grad_scaled * numeric_scales

    grad_weights, grad_scales = np.empty((2, len(is_categorical)))
    grad_weights[is_categorical] = grad_offsets * ~is_block
    grad_weights[~is_categorical] = (grad_terms * terms).sum(axis=(0, 1))
    grad_levels = data.same_level @ grad_squares.ravel() - row_sums.sum()
    grad_scales[is_categorical] = scale * distances * grad_levels
    grad_scales[~is_categorical] = (grad_scaled * x_scaled).sum(axis=0)
    grad_variances = [
        variances[0] * np.vdot(grad_matrix, correlations),
        *grad_degrees,
        grad_trend[:, -1] @ trend[:, -2],
        np.vdot(grad_matrix @ sources, sources),
        grad_offsets @ ~is_block,
        grad_offsets @ is_block,
        covariance.noise_variance * grad_matrix.diagonal() @ data.noise_scales,
    ]
    grad_warp = (grad_warped * compute_warp_gradient(data.numeric_inputs, covariance.warp)).sum(0)
    fractions = covariance.inverse_lengthscales[prior.is_active] ** 2
    fractions /= fractions.sum()
    grad_logs = (grad_scales + grad_weights)[prior.is_active] - grad_weights.sum() * fractions
    parts = [
        grad_logs,
        grad_warp[prior.is_active_numeric],
        np.array(grad_variances) / 2,
        grad_ridge,
    ]
    if drift_variances:
        parts.append(drift_variances * (data.drift_matrices @ grad_matrix.ravel()) / 2)
    return value, np.concatenate(parts)
