"""Hypervolume and its improvement, against exact areas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import logistic, spearmanr

from surrevo.bayesopt.acquisition.expected_improvement import compress_log_improvement
from surrevo.bayesopt.acquisition.hypervolume import Hypervolume


def compute_area(points):
    """Return the hypervolume of `points`, shape (n, 2), with the origin as reference point."""
    points = np.maximum(points[np.argsort(-points[:, 0])], 0)
    return points[:, 0] @ np.diff(np.maximum.accumulate(points[:, 1]), prepend=0)


BASELINE = np.array([[0.9, 0.2], [0.6, 0.6], [0.2, 0.9]])


HYPERVOLUME = Hypervolume(BASELINE, np.zeros((1, 2)))


def test_improvement_equals_added_area():
    points = np.array([[0.8, 0.8], [1.2, 0.4], [0.5, 1.0]])
    expected = [
        compute_area(np.vstack([BASELINE, point])) - compute_area(BASELINE) for point in points
    ]
    assert np.pi / 4 * np.exp(HYPERVOLUME.compute_log_improvement(points)) == pytest.approx(
        expected, rel=0.03
    )
    assert np.pi / 4 * HYPERVOLUME.volume == pytest.approx(compute_area(BASELINE), rel=0.01)


@pytest.mark.parametrize(("mean", "std"), [(0.5, 0.3), (1.0, 0.1), (1.4, 0.05)])
def test_expected_improvement_of_one_objective_matches_quadrature(mean, std):
    hypervolume = Hypervolume(np.ones((1, 1)), np.zeros((1, 1)))
    expected = logistic(mean, std / 2).expect(lambda value: value - 1, lb=1, ub=mean + 20 * std)
    actual = hypervolume.compute_log_expected_improvement(np.array([[mean]]), np.array([[std]]))
    assert np.exp(actual[0]) == pytest.approx(expected, rel=1e-4)


def test_expected_improvement_of_two_objectives_ranks_as_monte_carlo():
    rng = np.random.default_rng(0)
    means, stds = rng.uniform(0.2, 0.9, (25, 2)), rng.uniform(0.1, 0.4, (25, 2))
    samples = means[:, None] + stds[:, None] / 2 * rng.logistic(size=(400, 2))
    expected = [
        np.mean(
            [compute_area(np.vstack([BASELINE, point])) - compute_area(BASELINE) for point in row]
        )
        for row in samples
    ]
    assert (
        spearmanr(expected, HYPERVOLUME.compute_log_expected_improvement(means, stds)).statistic
        > 0.95
    )


@given(
    st.tuples(st.floats(-50, 3), st.floats(-50, 3)),
    st.tuples(st.floats(0, 5), st.floats(0, 5)),
    st.floats(0.01, 1),
)
def test_expected_improvement_increases_with_mean_far_below_front(mean, std, step):
    means = np.array([mean, np.add(mean, [step, step])])
    worse, better = compress_log_improvement(
        HYPERVOLUME.compute_log_expected_improvement(means, np.array([std, std]))
    )
    assert -30 < worse < better
