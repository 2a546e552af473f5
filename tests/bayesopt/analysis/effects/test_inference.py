import numpy as np
import pytest
from scipy import stats

from surrevo.bayesopt.analysis.effects.inference import condition_on_block
from surrevo.bayesopt.analysis.effects.regression import Regression


def condition_on_all(design, y):
    regression, width = Regression.create(design, y, np.ones(len(y))), design.shape[1]
    models, free = np.full((1, width), np.inf), np.arange(width)
    return condition_on_block(regression, models, np.ones(1), free, free[:0])


def test_two_groups_give_students_interval():
    x, y = np.repeat([0.0, 1.0], 6), np.random.default_rng(0).normal(size=12)
    expected = stats.ttest_ind(y[6:], y[:6]).confidence_interval(0.9)
    _, *actual = condition_on_all(x[:, None], y).compute_interval(np.ones(1), 0.05)
    assert actual == pytest.approx(expected, rel=1e-4)


def test_redundant_indicators_give_the_one_way_analysis_of_variance():
    groups = np.random.default_rng(0).normal(size=(3, 5)) + np.arange(3)[:, None]
    posterior = condition_on_all(np.eye(3).repeat(5, axis=0), groups.ravel())
    expected = stats.f_oneway(*groups).pvalue
    assert posterior.compute_block_p_values() == pytest.approx([expected], rel=1e-3)


def test_a_small_noisy_group_widens_the_interval():
    x = np.repeat([0.0, 1.0], [90, 10])
    y = np.random.default_rng(0).normal(size=100) * (1 + 9 * x)
    expected = stats.ttest_ind(y[90:], y[:90], equal_var=False).confidence_interval(0.9)
    _, lower, upper = condition_on_all(x[:, None], y).compute_interval(np.ones(1), 0.05)
    assert upper - lower == pytest.approx(expected.high - expected.low, rel=0.2)
