"""The exploring acquisition functions, against quadrature and closed forms.

An objective is normalised so that its observed values span [0, 1], and is assumed to be logistic
with a scale of half its standard deviation.
"""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import log_expit
from scipy.stats import spearmanr

from surrevo.bayesopt.acquisition.expected_improvement import (
    LogEHVI,
    LogExpectedImprovement,
    UncertaintySampling,
)

NO_PENDING = np.empty((0, 2))
PENDING = np.array([[0.7, 0.9], [0.9, 0.3]])


@pytest.fixture
def compute_moments(predict_mean, observed_table):
    """Return a function that gives the mean and std of a maximised, normalised outcome."""

    def compute(context, name, x, x_pending=NO_PENDING):
        values = observed_table[name].to_numpy()
        posterior = context.surrogates[name].condition_on_pending(x_pending)(x)
        factor = values.std() / np.ptp(values)
        mean = (predict_mean(context, name, x) - values.min()) / np.ptp(values)
        fantasy_offset = 0.4 * factor * posterior.fantasy_mean_shift
        return mean - fantasy_offset, factor * posterior.conditioned_std

    return compute


@np.vectorize
def integrate_log_improvement(mean, std, incumbent):
    """Return log E[max(0, f − incumbent)], as the integral of the survival function of f."""
    scale = std / 2
    z = (mean - incumbent) / scale
    # The integrand is relative to its value at 0, so that it does not underflow in the tail.
    integral, _ = quad(lambda u: np.exp(log_expit(z - u) - log_expit(z)), 0, max(z, 0) + 40)
    return np.log(scale * integral) + log_expit(z)


def compress_tail(log_improvement):
    """Return `log_improvement`, with the part below −10 replaced by its logarithm."""
    deficit = np.maximum(-10 - log_improvement, 0)
    return log_improvement + deficit - np.log1p(deficit)


def compute_exact_ehvi(means, stds, front, reference):
    """Return the expected area that two independent logistic objectives add to `front`.

    It is the integral of P(f₁ > u) · P(f₂ > v) over the non-dominated region, which is a union of
    vertical strips. The unit is the area between `reference` and (1, 1).
    """

    def integrate_survival(k, start):
        scale = stds[:, [k]] / 2
        return scale * np.logaddexp(0, (means[:, [k]] - start) / scale)

    front = np.maximum(front[np.argsort(front[:, 0])], reference)
    edges = np.concatenate([reference[:1], front[:, 0], [np.inf]])
    heights = np.concatenate([front[:, 1], reference[1:]])
    strips = -np.diff(integrate_survival(0, edges)) * integrate_survival(1, heights)
    return strips.sum(axis=1) / np.prod(1 - reference)


@pytest.mark.parametrize("x_pending", [NO_PENDING, PENDING], ids=["no-pending", "pending"])
@pytest.mark.parametrize("incumbent", [0.3, 1.0])
def test_log_ei_matches_quadrature(
    create_context, compute_moments, grid_points, incumbent, x_pending
):
    context = create_context(maximize="y", is_finite=True)
    mean, std = compute_moments(context, "y", grid_points, x_pending)
    expected = compress_tail(integrate_log_improvement(mean, std, incumbent))
    function = LogExpectedImprovement(context, np.array([[0.1], [incumbent]]), x_pending)
    assert (expected > -10).sum() > 10
    assert function(grid_points) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("incumbent", [1e3, 1e5])
def test_log_ei_is_accurate_where_improvement_underflows(
    create_context, compute_moments, grid_points, incumbent
):
    context = create_context(maximize="y", is_finite=True)
    expected = integrate_log_improvement(*compute_moments(context, "y", grid_points), incumbent)
    actual = LogExpectedImprovement(context, np.array([[incumbent]]), NO_PENDING)(grid_points)
    assert (np.exp(expected) == 0).all()
    assert actual == pytest.approx(compress_tail(expected), abs=1e-6)


def test_log_ei_in_box_space_treats_centre_and_bounds_alike(
    create_context, compute_moments, grid_points
):
    context = create_context(maximize="y")
    mean, std = compute_moments(context, "y", grid_points)
    expected = integrate_log_improvement(mean, 1.25 * std, 1.0)
    actual = LogExpectedImprovement(context, np.ones((1, 1)), NO_PENDING)(grid_points)
    assert actual == pytest.approx(compress_tail(expected), abs=1e-5)


def test_log_ei_is_weighted_by_feasibility_probability(
    create_context, compute_moments, grid_points
):
    context = create_context(maximize="y", require="z <= 0.8", is_finite=True)
    log_ei = integrate_log_improvement(*compute_moments(context, "y", grid_points), 0.5)
    log_probability = context.feasibility(grid_points)
    penalty = 100 * np.maximum(np.log(0.15) - log_probability, 0)
    actual = LogExpectedImprovement(context, np.array([[0.5]]), NO_PENDING)(grid_points)
    assert 0 < np.count_nonzero(penalty) < len(grid_points)
    assert actual == pytest.approx(compress_tail(log_ei) + log_probability - penalty, abs=1e-5)


@pytest.mark.parametrize("is_finite", [False, True])
@pytest.mark.parametrize("incumbent", [0.3, 1.0, 100.0])
def test_log_ehvi_of_one_objective_equals_log_ei(create_context, grid_points, is_finite, incumbent):
    arguments = create_context(maximize="y", is_finite=is_finite), np.array([[incumbent]]), PENDING
    expected = LogExpectedImprovement(*arguments)(grid_points)
    assert LogEHVI(*arguments)(grid_points) == pytest.approx(expected, abs=1e-9)


def test_log_ehvi_of_two_objectives_approximates_exact_ehvi(
    create_context, compute_moments, grid_points
):
    context = create_context(maximize="y", minimize="z", is_finite=True)
    y_mean, y_std = compute_moments(context, "y", grid_points)
    z_mean, z_std = compute_moments(context, "z", grid_points)
    means, stds = np.column_stack([y_mean, 1 - z_mean]), np.column_stack([y_std, z_std])
    front = context.normalizer.observed_front
    references = context.normalizer.build_hypervolume(front).references
    areas = [compute_exact_ehvi(means, stds, front, reference) for reference in references]
    # The scalarised volume is relative to the unit quarter circle, whose area is π / 4.
    expected = compress_tail(np.log(4 / np.pi * np.mean(areas, axis=0)))
    actual = LogEHVI(context, front, NO_PENDING)(grid_points)
    assert np.ptp(expected) > 5
    assert actual == pytest.approx(expected, abs=0.25)
    assert spearmanr(actual, expected).statistic > 0.99


@pytest.mark.parametrize("x_pending", [NO_PENDING, PENDING], ids=["no-pending", "pending"])
def test_uncertainty_sampling_is_log_of_summed_stds_times_feasibility(
    create_context, grid_points, x_pending
):
    context = create_context(require=("y >= 0.8", "z <= 1.1"), is_finite=True)
    y_std, z_std = (
        context.surrogates[name].condition_on_pending(x_pending)(grid_points).conditioned_std
        for name in "yz"
    )
    probability = np.exp(context.feasibility(grid_points))
    is_likely = probability > 0.15
    actual = UncertaintySampling(context, np.empty((0, 0)), x_pending)(grid_points)
    assert is_likely.sum() > 10
    assert np.exp(actual[is_likely]) == pytest.approx(((y_std + z_std) * probability)[is_likely])


def test_uncertainty_sampling_is_weighted_by_cost_improvement(
    create_context, observed_table, grid_points
):
    context = create_context(require="y >= 0.8", cost="a + 2 * b", is_finite=True)
    observed_costs = observed_table.eval("a + 2 * b")
    normalized = (observed_costs.max() - grid_points @ [1, 2]) / np.ptp(observed_costs)
    improvement = normalized - 0.2
    probability = np.exp(context.feasibility(grid_points))
    std = context.surrogates["y"].compute_posterior(grid_points).conditioned_std
    actual = np.exp(UncertaintySampling(context, np.array([[0.2]]), NO_PENDING)(grid_points))
    is_selected = (probability > 0.15) & (improvement > 0.05)
    expected = std * probability * improvement
    assert is_selected.sum() > 10
    assert actual[is_selected] == pytest.approx(expected[is_selected], rel=1e-3)
