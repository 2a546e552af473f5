"""`OutcomeTransform` at values far beyond the observed range, such as a constraint's limits."""

import sys

import numpy as np
import pytest

import surrevo
from surrevo.bayesopt.models.transform import WARPS, OutcomeTransform

SKEWED = np.geomspace(1e-4, 1, 20)


@pytest.mark.parametrize("warp", [0.0, WARPS[0], WARPS[-1]])
@pytest.mark.parametrize("scale", [1e-30, 1.0, -1.0, 1e30])
def test_extreme_values_keep_their_order_without_overflow(warp, scale):
    transform = OutcomeTransform.fit(scale * SKEWED, warp)
    largest = sys.float_info.max
    y = np.array([-np.inf, -largest, *np.sort(scale * SKEWED), largest, np.inf])
    actual = transform.sign * transform.apply(y)
    assert (np.diff(actual) > 0).all()
    np.testing.assert_array_equal(np.isinf(actual), np.isinf(y))


@pytest.mark.parametrize("operator", ["<", ">"])
@pytest.mark.usefixtures("jvm")
def test_strict_one_sided_constraint_matches_the_inclusive_one(operator):
    x = np.linspace(0, 1, len(SKEWED))[:, None]

    def compute_probabilities(require):
        optimizer = surrevo.Optimizer(minimize="y", require=require, bounds={"a": (0.0, 1.0)})
        for [a], y in zip(x, SKEWED, strict=True):
            optimizer.add_trial({"a": a}, {"y": y})
        context = optimizer.recommend(1).context
        assert context.surrogates["y"].model.transform.warp
        return np.exp(context.feasibility(x))

    expected = compute_probabilities(f"y {operator}= 0.05")
    assert compute_probabilities(f"y {operator} 0.05") == pytest.approx(expected)
