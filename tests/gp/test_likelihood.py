"""The marginal likelihood and the prior, against SciPy's density and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from surrevo.gp.data import TrainingData
from surrevo.gp.drift import build_drift_features
from surrevo.gp.likelihood import compute_negative_log_likelihood
from surrevo.gp.prior import Prior

SHAPES = [(3, 0), (0, 2), (1, 1), (2, 6)]


def simulate_data(numeric_count, categorical_count):
    """Return 15 points whose columns are, in order: numeric, a constant, categorical, a block."""
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 3, (15, categorical_count + 1))
    x = np.hstack([rng.random((15, numeric_count)), np.zeros((15, 1)), levels])
    y, indices = x.sum(axis=1) + rng.normal(0, 0.2, 15), np.arange(x.shape[1])
    return TrainingData(
        x, y - y.mean(), rng.uniform(0.5, 1, 15), indices > numeric_count, indices == indices[-1]
    )


def compute_reference_loss(covariance, data):
    points = covariance.embed(data.x)
    matrix = covariance.compute_matrix(points, points)
    assert matrix.diagonal() == pytest.approx(covariance.compute_diagonal(points))
    drift = covariance.scale_drift_features(data.drift_features, len(data.y))
    matrix += drift @ drift.T
    normal = multivariate_normal(
        cov=matrix + np.diag(covariance.noise_variance * data.noise_scales)
    )
    return -normal.logpdf(data.y) - len(data.y) / 2 * np.log(2 * np.pi)


@pytest.mark.parametrize("has_drift", [False, True])
@pytest.mark.parametrize(("numeric_count", "categorical_count"), SHAPES)
def test_likelihood_and_prior_gradients_match_finite_differences(
    numeric_count, categorical_count, has_drift
):
    features = build_drift_features(np.repeat([0.2, 0.5, 1.0], 5)) if has_drift else ()
    data = replace(simulate_data(numeric_count, categorical_count), drift_features=features)
    prior = Prior(data)
    theta = prior.location + np.random.default_rng(0).normal(0, 0.5, len(prior.location))
    expected_gradient = approx_fprime(
        theta, lambda shifted: prior.compute_negative_log_density(shifted)[0]
    )
    assert prior.compute_negative_log_density(theta)[1] == pytest.approx(
        expected_gradient, abs=1e-4
    )
    value, gradient = compute_negative_log_likelihood(theta, prior, data)
    assert value == pytest.approx(compute_reference_loss(prior.build_covariance(theta), data))
    expected_gradient = approx_fprime(
        theta, lambda shifted: compute_reference_loss(prior.build_covariance(shifted), data), 1e-6
    )
    assert gradient == pytest.approx(expected_gradient, abs=1e-3)
