"""Which points may risk a failure, and that this reaches the boundary of a failing region."""

import math

import numpy as np
import pytest

import surrevo
from surrevo.bayesopt.acquisition.confidence_bound import ConfidenceBound
from surrevo.bayesopt.acquisition.expected_improvement import LogExpectedImprovement

pytestmark = pytest.mark.usefixtures("jvm")
GRID = np.mgrid[0:1:41j, 0:1:41j].reshape(2, -1).T


@pytest.fixture
def context(create_context):
    return create_context(maximize="y", has_failures=True)


def compute_relative_success(context, x):
    compute_log_success = context.feasibility.compute_log_success
    return np.exp(compute_log_success(x) - compute_log_success(context.region.samples).max())


def select_points(context, low, high):
    """Return the points of `GRID` whose relative success probability is in (`low`, `high`)."""
    relative = compute_relative_success(context, GRID)
    points = GRID[(low < relative) & (relative < high)]
    assert len(points)
    return points


def is_excluded(values):
    """Return which values have a hinge penalty. No utility is this low."""
    return values < -100


def test_exploration_allows_a_moderate_risk_and_a_best_bet_does_not(context):
    baseline = context.normalizer.observed_front
    explore = LogExpectedImprovement(context, baseline, GRID[:0])
    risky, likely_to_fail = select_points(context, 0.55, 0.85), select_points(context, 0, 0.45)
    assert not is_excluded(explore(risky)).any()
    assert is_excluded(explore(likely_to_fail)).all()
    assert is_excluded(ConfidenceBound(context, baseline)(risky)).all()


def test_only_a_risky_pending_point_excludes_further_risk(context):
    baseline = context.normalizer.observed_front
    risky, safe = select_points(context, 0.55, 0.85), select_points(context, 0.96, 2)
    assert not is_excluded(LogExpectedImprovement(context, baseline, safe[:3])(risky)).any()
    function = LogExpectedImprovement(context, baseline, np.vstack([safe[:3], risky[:1]]))
    assert is_excluded(function(risky)).all()
    assert not is_excluded(function(safe)).any()


def test_failures_without_a_pattern_discount_every_point_by_the_success_rate():
    optimizer = surrevo.Optimizer(maximize="y", bounds=dict.fromkeys("ab", (0.0, 1.0)))
    for index, (a, b) in enumerate(np.random.default_rng(0).random((60, 2))):
        optimizer.add_trial({"a": a, "b": b}, {"y": a + b if index % 4 else math.nan})
    penalties = optimizer.recommend(1).context.compute_failure_penalty(GRID, allows_risk=True)
    assert np.exp(-penalties) == pytest.approx(0.75, abs=0.03)


def test_optimum_on_the_boundary_of_a_failing_region_is_reached():
    def compute_output(params):
        a, b = params["a"], params["b"]
        return a * math.exp(3 * b) if b + a / 2 <= 0.9 else math.nan

    bounds, optimum = dict.fromkeys("ab", (0.0, 1.0)), 2 / 3 * math.exp(3 * (0.9 - 1 / 3))
    for seed in range(3):
        optimizer = surrevo.Optimizer(maximize="y", bounds=bounds, seed=seed)
        assert optimizer.optimize(compute_output, 25).outcomes["y"] > 0.85 * optimum
        assert (optimizer.trials.status == "failed").mean() < 0.5
