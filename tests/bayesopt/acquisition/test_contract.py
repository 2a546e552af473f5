"""The `AcquisitionFunction` contract, over all of its implementations."""

from functools import partial

import numpy as np
import pytest

from surrevo.bayesopt.acquisition.confidence_bound import ConfidenceBound
from surrevo.bayesopt.acquisition.density import DensityMode
from surrevo.bayesopt.acquisition.expected_improvement import (
    LogEHVI,
    LogExpectedImprovement,
    UncertaintySampling,
)

UNITS = frozendict(a=(1.8, 32.0), b=(1000.0, 0.0), y=(50.0, -7.0), z=(0.01, 0.0))
"""By column, the slope and intercept of a change of units."""


def create_confidence_bound(context):
    return ConfidenceBound(context, context.normalizer.observed_front)


def create_exploration(function_class, context):
    x_pending = (context.space.low + context.space.high)[None] / 2
    return function_class(context, context.normalizer.observed_front, x_pending)


ONE_OBJECTIVE = {"maximize": "y", "require": "z <= {z_limit}", "has_failures": True}
TWO_OBJECTIVES = {"maximize": "y", "minimize": "z"}
NO_OBJECTIVE = {"require": "z <= {z_limit}"}
IMPLEMENTATIONS = {
    "ConfidenceBound-one-objective": (create_confidence_bound, ONE_OBJECTIVE),
    "ConfidenceBound-two-objectives": (create_confidence_bound, TWO_OBJECTIVES),
    "ConfidenceBound-no-objective": (create_confidence_bound, NO_OBJECTIVE),
    "LogExpectedImprovement": (partial(create_exploration, LogExpectedImprovement), ONE_OBJECTIVE),
    "LogEHVI": (partial(create_exploration, LogEHVI), TWO_OBJECTIVES),
    "UncertaintySampling": (partial(create_exploration, UncertaintySampling), NO_OBJECTIVE),
    "FeasibilityProbability": (lambda context: context.feasibility, ONE_OBJECTIVE),
    "DensityMode": (partial(DensityMode, method="density"), {"maximize": "y", "method": "density"}),
}

pytestmark = [
    pytest.mark.parametrize("implementation", IMPLEMENTATIONS),
    pytest.mark.parametrize("is_finite", [False, True], ids=["box", "finite"]),
]


@pytest.fixture
def create_function(create_context, implementation, is_finite):
    """Return a factory of the implementation under test, for a given change of units."""
    constructor, options = IMPLEMENTATIONS[implementation]

    def create(units=frozendict()):
        keywords = dict(options)
        if "require" in keywords:
            slope, intercept = units.get("z", (1.0, 0.0))
            keywords["require"] = keywords["require"].format(z_limit=0.9 * slope + intercept)
        return constructor(create_context(is_finite=is_finite, units=units, **keywords))

    return create


@pytest.fixture
def x(grid_points, observed_table):
    """Points on the bounds, between the observed points, and equal to observed points."""
    return np.vstack([grid_points, observed_table[["a", "b"]][:4]])


def test_returns_one_finite_value_per_point(create_function, x):
    original = x.copy()
    values = create_function()(x)
    assert values.shape == (len(x),)
    assert np.isfinite(values).all()
    assert np.ptp(values) > 0
    np.testing.assert_array_equal(x, original)


def test_value_is_independent_of_other_rows(create_function, x):
    function = create_function()
    expected = function(x)
    indices = np.random.default_rng(0).integers(len(x), size=20)
    assert function(x[indices]) == pytest.approx(expected[indices])
    assert np.concatenate([function(x[[i]]) for i in indices]) == pytest.approx(expected[indices])


def test_value_is_invariant_to_units(create_function, x):
    slopes, intercepts = np.transpose([UNITS["a"], UNITS["b"]])
    actual = create_function(UNITS)(slopes * x + intercepts)
    assert actual == pytest.approx(create_function()(x), rel=1e-6, abs=1e-6)
