"""The local covariance: its gradients against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from surrevo.gp.local_covariance import SEPARABLE, LocalCovariance, LocalHyperparameters, LocalMean
from surrevo.gp.local_likelihood import compute_likelihood_step
from surrevo.gp.regression import GaussianProcess

each_case = given(st.integers(0, 10_000), st.integers(1, 4))


def create_case(seed, dim):
    rng = np.random.default_rng(seed)
    root = np.eye(dim) + 0.2 * rng.uniform(-1, 1, (dim, dim))
    hyperparameters = LocalHyperparameters(rng.uniform(-3, 0, 6), *rng.uniform(0.5, 1.5, 2))
    covariance = LocalCovariance(rng.normal(size=dim), root, np.linalg.inv(root), hyperparameters)
    x = covariance.center + rng.normal(size=(15, dim))
    return covariance, x, np.sin(x).sum(axis=1) + x[:, 0] ** 2


def fit_process(covariance, x, y):
    """Return the process, its scale and its profile log likelihood."""
    process = GaussianProcess(covariance, x, covariance.compute_noise_scales(x), np.empty(len(y)))
    process.weights[:] = process.solve(y)
    std = np.sqrt(y @ process.weights / len(y))
    return process, std, np.log(process.whitener.diagonal()).sum() - len(y) * np.log(std)


@settings(max_examples=20)
@each_case
def test_mean_matches_the_process_up_to_a_constant(seed, dim):
    covariance, x, y = create_case(seed, dim)
    process = fit_process(covariance, x, y)[0]
    mean, points = LocalMean(covariance, x, process.weights), x[:4] + 0.3
    values = np.array([mean(u)[0] for u in covariance.whiten(points)])
    assert np.diff(values) == pytest.approx(np.diff(process.predict(points)), abs=1e-7)
    u = covariance.whiten(points[0])
    assert mean(u)[1] == pytest.approx(approx_fprime(u, lambda u: mean(u)[0], 1e-7), abs=1e-4)
    embedded = covariance.embed(points)
    matrix = covariance.compute_matrix(embedded, embedded)
    assert covariance.compute_diagonal(embedded) == pytest.approx(matrix.diagonal())


@settings(max_examples=20)
@each_case
def test_metric_gradients_match_finite_differences(seed, dim):
    covariance, x, y = create_case(seed, dim)
    covariance.hyperparameters.log_variances[SEPARABLE] = -60
    step = compute_likelihood_step(*fit_process(covariance, x, y)[:2])
    inverse = covariance.inverse_root

    def compute_slope(change):
        low, high = (
            fit_process(replace(covariance, inverse_root=inverse + size * change), x, y)[2]
            for size in (-1e-5, 1e-5)
        )
        return pytest.approx((high - low) / 2e-5, rel=1e-3, abs=1e-3)

    direction = np.random.default_rng(seed).normal(size=(dim, dim))
    assert np.vdot(step.metric_gradient, direction) == compute_slope(inverse @ direction)
    assert step.scale_gradient @ direction[0] == compute_slope(direction[0, :, None] * inverse)


@settings(max_examples=20)
@each_case
def test_steps_raise_the_likelihood(seed, dim):
    covariance, x, y = create_case(seed, dim)
    initial = fit_process(covariance, x, y)[2]
    for _ in range(5):
        step = compute_likelihood_step(*fit_process(covariance, x, y)[:2])
        covariance = replace(covariance, hyperparameters=step.hyperparameters)
    assert fit_process(covariance, x, y)[2] > initial
