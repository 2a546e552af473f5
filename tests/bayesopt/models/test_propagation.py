"""Statistics of deterministic draws, against closed forms."""

import numpy as np
import pytest
from scipy.stats import chi2, norm

from surrevo.bayesopt.models.propagation import (
    compute_log_nonnegative_probability,
    compute_margins,
    compute_quantiles,
    fit_normal,
    get_normal_draws,
)
from surrevo.domain.objective import OutcomeConstraint
from surrevo.domain.problem import MAX_OUTCOMES


def compute_probability(draws, **limits):
    margins = compute_margins(OutcomeConstraint("y", **limits), draws[None])
    return np.exp(compute_log_nonnegative_probability(margins))[0]


@pytest.mark.parametrize("dimension", [1, 2, 5, MAX_OUTCOMES])
def test_sum_of_draws_has_normal_moments(dimension):
    mean, std = fit_normal(3 + get_normal_draws(dimension, 32).sum(axis=0) / np.sqrt(dimension))
    assert (mean, std) == pytest.approx((3, 1), abs=0.2)


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_sum_of_squares_is_chi_squared(dimension):
    levels = [0.05, 0.5, 0.95]
    squares = (get_normal_draws(dimension, 1024) ** 2).sum(axis=0)
    expected = chi2.ppf(levels, dimension)
    assert compute_quantiles(squares[None], levels)[:, 0] == pytest.approx(expected, rel=0.1)
    squares = (get_normal_draws(dimension, 192) ** 2).sum(axis=0)
    assert [compute_probability(squares, high=q) for q in expected] == pytest.approx(
        levels, abs=0.03
    )


@pytest.mark.parametrize("limit", [-1.0, 0.3, 6.0, 12.0])
def test_probability_is_accurate_beyond_the_draws(limit):
    probability = compute_probability(get_normal_draws(1, 192)[0], low=limit)
    assert probability == pytest.approx(norm.sf(limit), rel=0.01, abs=0)


def test_undefined_draws_violate_the_constraint():
    draws = get_normal_draws(1, 192)[0]
    assert compute_probability(np.where(draws < 0, np.nan, draws), high=100) == pytest.approx(
        0.5, abs=0.01
    )
