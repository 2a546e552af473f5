"""`ConfidenceBound` against its formula, in standard deviations of the observed outcome."""

import numpy as np
import pytest
from scipy.stats import norm

from surrevo.bayesopt.acquisition.confidence_bound import ConfidenceBound

EMPTY_BASELINE = np.empty((0, 1))
MODES = [
    pytest.param({"explore": True}, 0.375, 2.0, id="sequential"),
    pytest.param({"explore": False}, 0.75, 1.0, id="final"),
    pytest.param({"is_finite": True, "explore": True}, 0.0, 2.0, id="finite-sequential"),
    pytest.param({"is_finite": True, "explore": False}, 0.0, 2.0, id="finite-final"),
]


@pytest.fixture
def compute_plain_bound(predict_mean, observed_table):
    """Return a function that gives `sign · mean − beta · latent_std` of the standardised y."""

    def compute(context, x, beta, sign=1):
        y = observed_table.y.to_numpy()
        mean = (predict_mean(context, "y", x) - y.mean()) / y.std()
        return sign * mean - beta * context.surrogates["y"].compute_posterior(x).latent_std

    return compute


@pytest.mark.parametrize(("options", "beta", "trust_radius"), MODES)
@pytest.mark.parametrize(("keyword", "sign"), [("maximize", 1), ("minimize", -1)])
def test_value_within_trust_radius_is_mean_minus_beta_stds(
    create_context, compute_plain_bound, grid_points, options, beta, trust_radius, keyword, sign
):
    context = create_context(**{keyword: "y"}, **options)
    x = grid_points[context.fitted.applicability.compute_distances(grid_points) <= trust_radius]
    function = ConfidenceBound(context, EMPTY_BASELINE)
    assert len(x) > 10
    assert function.beta == beta
    assert function(x) == pytest.approx(compute_plain_bound(context, x, beta, sign))


@pytest.mark.parametrize(("options", "beta", "trust_radius"), MODES)
def test_extrapolation_penalty_is_linear_beyond_trust_radius(
    create_context, compute_plain_bound, grid_points, options, beta, trust_radius
):
    context = create_context(maximize="y", **options)
    surrogate = context.surrogates["y"]
    excess = context.fitted.applicability.compute_distances(grid_points) - trust_radius
    x, excess = grid_points[excess > 0], excess[excess > 0]
    total_error = np.hypot(surrogate.compute_posterior(x).latent_std, surrogate.calibration.rmse)
    expected = compute_plain_bound(context, x, beta) - 1.5 * excess * total_error
    assert len(x) > 3
    assert ConfidenceBound(context, EMPTY_BASELINE)(x) == pytest.approx(expected)


@pytest.mark.parametrize(("explore", "beta"), [(True, 0.375), (False, 0.75)])
def test_replicate_is_penalized_by_held_out_error(
    create_context, compute_plain_bound, observed_table, explore, beta
):
    context = create_context(maximize="y", explore=explore)
    x, rmse = observed_table[["a", "b"]].to_numpy(), context.surrogates["y"].calibration.rmse
    function = ConfidenceBound(context, EMPTY_BASELINE)
    assert rmse > 0.05
    assert function(x) == pytest.approx(compute_plain_bound(context, x, beta) - rmse)
    assert function(x + 0.01) == pytest.approx(compute_plain_bound(context, x + 0.01, beta))


def test_target_objective_uses_absolute_deviation(
    create_context, predict_mean, observed_table, grid_points
):
    context = create_context(target=frozendict(y=1.2))
    x = grid_points[context.fitted.applicability.compute_distances(grid_points) <= 2]
    deviation = np.abs(predict_mean(context, "y", x) - 1.2) / observed_table.y.std(ddof=0)
    expected = -deviation - 0.375 * context.surrogates["y"].compute_posterior(x).latent_std
    assert ConfidenceBound(context, EMPTY_BASELINE)(x) == pytest.approx(expected, abs=1e-6)


def test_feasibility_probability_below_85_percent_is_penalized(
    create_context, compute_plain_bound, predict_mean, observed_table, grid_points
):
    context = create_context(maximize="y", require="z <= 0.8")
    x = grid_points[context.fitted.applicability.compute_distances(grid_points) <= 2]
    surrogate = context.surrogates["z"]
    margin = (0.8 - predict_mean(context, "z", x)) / observed_table.z.std(ddof=0)
    posterior = surrogate.compute_posterior(x)
    # The conservative probability counts 0.3 of the noise and of the selection bias.
    inflated_std = surrogate.inflate_for_selection_bias(posterior, 0.3).latent_std
    total_variance = inflated_std**2 + (0.3 * posterior.noise_std) ** 2
    variances = np.array([total_variance, total_variance - inflated_std**2])
    log_probability = norm.logcdf(margin / np.sqrt(variances)).min(axis=0)
    penalty = 100 * np.maximum(np.log(0.85) - log_probability, 0)
    expected = compute_plain_bound(context, x, 0.375) - penalty
    assert 0 < np.count_nonzero(penalty) < len(x)
    assert ConfidenceBound(context, EMPTY_BASELINE)(x) == pytest.approx(expected, rel=1e-5)
