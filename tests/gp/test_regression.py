"""Gaussian process regression with MAP hyperparameters: exact, sparse and leave-one-out."""

import numpy as np
import pytest

from surrevo.gp.data import TrainingData
from surrevo.gp.fitting import fit_map_hyperparameters
from surrevo.gp.regression import fit_gaussian_process


def compute_sine_log(x):
    return np.sin(6 * x[:, 0]) * np.log(x[:, 1] + 0.05)


def simulate_numeric_data(count, noise, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((count, 3))
    return TrainingData(
        x,
        compute_sine_log(x) + rng.normal(0, noise, count),
        np.ones(count),
        *np.zeros((2, 3), bool),
    )


def simulate_mixed_data(count):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(count), rng.integers(0, 3, (count, 2)), rng.random(count)])
    y = x[:, 0] + (x[:, 1] == 2) + rng.normal(0, 0.1, count)
    return TrainingData(
        x, y, np.ones(count), np.array([False, True, True, False]), np.zeros(4, bool)
    )


def compute_ridge(x):
    return 3 * np.exp(-12 * (x[:, 0] + x[:, 1] - 1) ** 2) - 1


def build_numeric_data(x, y):
    return TrainingData(x, y, np.ones(len(y)), *np.zeros((2, x.shape[1]), bool))


def test_fit_recovers_noise_irrelevant_input_and_warp():
    data = simulate_numeric_data(150, 0.05)
    covariance = fit_map_hyperparameters(data).covariance
    inverse_lengthscales, warp = covariance.inverse_lengthscales.ravel(), covariance.warp.ravel()
    assert np.sqrt(covariance.noise_variance) == pytest.approx(0.05, rel=0.25)
    assert inverse_lengthscales[2] < 0.1 * inverse_lengthscales[0]
    assert warp[1] > 1

    compute_moments, test_data = (
        fit_gaussian_process(covariance, data)[0].condition_on_pending(data.x[:0]),
        simulate_numeric_data(500, 0, 1),
    )
    mean, std, *_ = compute_moments(test_data.x).T
    assert 0.85 < np.mean(np.abs(mean - test_data.y) < 2 * std) <= 1
    assert compute_moments(test_data.x + 2)[:, 1].min() > 5 * np.median(std)


def test_sparse_fit_uses_all_points_and_approximates_leave_one_out():
    data, x_test = simulate_numeric_data(1200, 0.3), simulate_numeric_data(500, 0, seed=1).x
    covariance = fit_map_hyperparameters(data.take(np.arange(200))).covariance
    (exact, exact_loo), (sparse, sparse_loo), (subset, _) = (
        fit_gaussian_process(covariance, data),
        fit_gaussian_process(covariance, data, max_inducing_points=100),
        fit_gaussian_process(covariance, data.take(np.arange(100))),
    )
    expected = exact.predict(x_test)
    assert np.std(sparse.predict(x_test) - expected) < 0.2 * np.std(
        subset.predict(x_test) - expected
    )
    fitted = sparse.predict(data.x)
    assert np.nanstd(sparse_loo.mean - exact_loo.mean) < 0.7 * np.std(fitted - exact_loo.mean)
    assert np.nanmedian(sparse_loo.variance / exact_loo.variance) == pytest.approx(1, abs=0.3)


def test_conditioning_on_pending_points_matches_refit():
    data = simulate_mixed_data(30)
    covariance, observed = fit_map_hyperparameters(data).covariance, data.take(np.arange(20))
    refitted = fit_gaussian_process(covariance, data.take(np.arange(24)))[0]
    _, std, conditioned_std, fantasy_mean_shift = (
        fit_gaussian_process(covariance, observed)[0].condition_on_pending(data.x[20:24])(data.x).T
    )
    assert conditioned_std == pytest.approx(
        refitted.condition_on_pending(data.x[:0])(data.x)[:, 1], rel=1e-5
    )
    assert (conditioned_std[20:24] < std[20:24]).all()
    assert (fantasy_mean_shift[20:24] > 0).all()


def test_leave_one_out_matches_refit_without_each_point():
    data = simulate_mixed_data(15)
    covariance = fit_map_hyperparameters(data).covariance
    held_out = np.array(fit_gaussian_process(covariance, data)[1])
    for index in range(15):
        refitted = fit_gaussian_process(covariance, data.take(np.arange(15) != index))[0]
        assert held_out[:, [index]] == pytest.approx(
            np.array(refitted.predict_measurement(data.x[[index]]))
        )


def test_unobserved_level_has_higher_std_than_observed_levels():
    data = simulate_mixed_data(60)
    gp = fit_gaussian_process(fit_map_hyperparameters(data).covariance, data)[0]
    points = np.array([[0.5, level, 0, 0.5] for level in range(4)])
    std = gp.condition_on_pending(points[:0])(points)[:, 1]
    assert std[3] > 3 * std[:3].max()


def test_oblique_ridge_is_learned_with_calibrated_variance():
    rng = np.random.default_rng(0)
    x, x_test = rng.random((50, 4)), rng.random((400, 4))
    data = build_numeric_data(x, compute_ridge(x))
    gp = fit_gaussian_process(fit_map_hyperparameters(data).covariance, data)[0]
    mean, variance = gp.predict_measurement(x_test)
    assert np.std(mean - compute_ridge(x_test)) < 0.15 * np.std(compute_ridge(x_test))
    assert np.mean((mean - compute_ridge(x_test)) ** 2 < 4 * variance) > 0.85
    assert np.mean((mean - compute_ridge(x_test)) ** 2 < variance / 100) < 0.5


def test_noise_free_quadratic_is_recovered():
    x = np.random.default_rng(0).random((140, 4))
    y = 5 * ((x - 0.4) ** 2).sum(axis=1) - 2
    data = build_numeric_data(x[:40], y[:40])
    gp = fit_gaussian_process(fit_map_hyperparameters(data).covariance, data)[0]
    assert gp.predict(x) == pytest.approx(y, abs=0.01)
