"""Uniform samples, and the space-filling designs that represent them."""

import numpy as np
import pytest
from scipy import stats

import surrevo
from surrevo.advisor.design import DesignRequest
from surrevo.domain.space_builder import InferredConstraints
from surrevo.feasibility.sampling import sample_feasible
from surrevo.feasibility.spaces import build_feasible_space

MAX_DISTANCE = 0.06
"""The Kolmogorov–Smirnov distance that 1,024 independent points exceed once in 800 samples."""


def sample(bounds, constraints):
    problem = DesignRequest.parse({"bounds": bounds, "constraints": constraints}).problem
    space = build_feasible_space(problem, InferredConstraints(), None)
    points = sample_feasible(space, 1_024, np.random.default_rng(0))
    assert problem.is_allowed(points).mean() > 0.99  # An equality holds after rounding.
    return points


def compute_distance(values, distribution):
    return stats.kstest(values, distribution.cdf).statistic


@pytest.mark.parametrize(
    ("names", "operator"), [("abc", "<="), ("abcdefgh", "<="), ("abcdef", "==")]
)
def test_simplex_has_beta_marginals(names, operator):
    x = sample(dict.fromkeys(names, (0, 1)), f"{' + '.join(names)} {operator} 1")
    marginal = stats.beta(1, len(names) - (operator == "=="))
    assert max(compute_distance(column, marginal) for column in x.T) < MAX_DISTANCE
    assert (
        operator == "=="
        or compute_distance(x.sum(axis=1), stats.beta(len(names), 1)) < MAX_DISTANCE
    )


def test_alternatives_of_a_mixture_are_weighted_by_volume():
    x = sample(dict.fromkeys("abc", (0, 1)), ["a + b + c == 1", "a <= 0.1 or a >= 0.5"])
    assert (x[:, 0] >= 0.5).mean() == pytest.approx(0.25 / (0.25 + 0.19), abs=0.05)


def test_single_value_gets_the_volume_nearest_to_it():
    a = sample(dict.fromkeys("ab", (0, 100)), "a == 0 or a >= 40")[:, 0]
    assert (a == 0).mean() == pytest.approx(20 / 80, abs=0.02)
    assert compute_distance(a[a > 0], stats.uniform(40, 60)) < MAX_DISTANCE


def test_sparse_mixture_is_uniform_on_each_face():
    x = sample(
        dict.fromkeys("abcde", (0, 1)), ["a + b + c + d + e == 1", "nonzero(a, b, c, d, e) <= 2"]
    )
    assert (x > 0).mean(axis=0) == pytest.approx([0.4] * 5, abs=0.05)
    assert compute_distance(x.max(axis=1), stats.uniform(0.5, 0.5)) < MAX_DISTANCE


def test_log_scale_is_uniform_along_an_equality():
    x = sample({"trace": (1e-4, 1), "filler": (0, 10)}, "trace + filler == 5")
    assert compute_distance(x[:, 0], stats.loguniform(1e-4, 1)) < 2 * MAX_DISTANCE


@pytest.mark.parametrize("names", ["abc", "abcd", "abcde"])
def test_design_under_a_sum_limit_fills_the_interior(names):
    table = surrevo.design(
        bounds=dict.fromkeys(names, (0, 100)), constraints=f"{' + '.join(names)} <= 100", count=16
    )
    totals = table.sum(axis=1)
    assert totals.max() <= 100
    assert (totals == 100).sum() <= 3
    assert totals.mean() == pytest.approx(100 * len(names) / (len(names) + 1), abs=5)
