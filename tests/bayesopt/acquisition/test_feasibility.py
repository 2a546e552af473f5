"""`FeasibilityProbability` against the normal distribution function."""

import numpy as np
import pytest
from scipy.stats import norm

from surrevo.bayesopt.acquisition.feasibility import FeasibilityProbability
from surrevo.domain.objective import OutcomeConstraint


@pytest.fixture
def context(create_context):
    return create_context(maximize="y", minimize="z", is_finite=True)


@pytest.fixture
def get_predictive(predict_mean, observed_table):
    """Return a function that gives the distribution of a new measurement, in its own units."""

    def get_distribution(context, name, x):
        posterior = context.surrogates[name].compute_posterior(x)
        # The allowance for selection bias, with 2 parameters and 16 points.
        weight = 0.42 * np.sqrt(6 * (1 + 15 / 16)) * np.clip(np.abs(posterior.mean) / 2, 0.4, 2)
        variance = (1 + weight**2) * posterior.latent_std**2 + posterior.noise_std**2
        std = observed_table[name].std(ddof=0) * np.sqrt(variance)
        return norm(predict_mean(context, name, x), std)

    return get_distribution


def create_function(context, *constraints):
    return FeasibilityProbability(constraints, context.surrogates, None)


@pytest.mark.parametrize("name", ["y", "z"])
@pytest.mark.parametrize(("low", "high"), [(1.0, np.inf), (-np.inf, 1.0), (0.8, 1.1)])
def test_probability_matches_normal_cdf(context, get_predictive, grid_points, name, low, high):
    predictive = get_predictive(context, name, grid_points)
    actual = np.exp(create_function(context, OutcomeConstraint(name, low, high))(grid_points))
    assert actual == pytest.approx(predictive.cdf(high) - predictive.cdf(low), abs=1e-6)


def test_log_probability_is_accurate_in_both_tails(context, get_predictive, grid_points):
    predictive = get_predictive(context, "y", grid_points)
    above = create_function(context, OutcomeConstraint("y", low=100))(grid_points)
    below = create_function(context, OutcomeConstraint("y", high=-100))(grid_points)
    assert (predictive.sf(100) == 0).all()
    assert above == pytest.approx(predictive.logsf(100))
    assert below == pytest.approx(predictive.logcdf(-100))


def test_probabilities_of_different_outcomes_multiply(context, get_predictive, grid_points):
    y, z = (get_predictive(context, name, grid_points) for name in "yz")
    function = create_function(
        context, OutcomeConstraint("y", low=1), OutcomeConstraint("z", high=0.9)
    )
    assert np.exp(function(grid_points)) == pytest.approx(y.sf(1) * z.cdf(0.9), abs=1e-6)


def test_probability_is_averaged_over_tolerance(
    create_context, predict_mean, context, get_predictive, grid_points
):
    robust = create_context(require="y >= 1", tolerance=frozendict(b=0.2), is_finite=True)
    std = get_predictive(robust, "y", grid_points).std()
    means = [
        predict_mean(context, "y", grid_points + np.array([0, offset]))
        for offset in np.linspace(-0.2, 0.2, 12)
    ]
    expected = norm.sf(1, means, std).mean(axis=0)
    actual = np.exp(robust.feasibility(grid_points))
    is_nonzero = grid_points[:, 1] > 0  # A zero is perturbed only upward.
    assert actual[is_nonzero] == pytest.approx(expected[is_nonzero], abs=1e-6)


def test_probability_includes_success_probability(create_context, get_predictive, grid_points):
    context = create_context(require="y >= 1", is_finite=True, has_failures=True)
    classifier = context.fitted.failure_classifier
    success = np.exp(classifier.compute_log_success_probability(grid_points))
    expected = success * get_predictive(context, "y", grid_points).sf(1)
    actual = np.exp(context.feasibility(grid_points))
    assert success.min() < 0.5 < success.max()
    assert actual == pytest.approx(expected, abs=1e-6)


def test_probability_is_one_without_constraints_or_failures(context, grid_points):
    assert np.exp(create_function(context)(grid_points)).tolist() == [1] * len(grid_points)
