"""An inferred outcome limit only clips the displayed predictions."""

import numpy as np
import pandas as pd
import pytest

from surrevo import fit, suggest
from surrevo.advisor.inference.scales import infer_outcome_limits

pytestmark = pytest.mark.usefixtures("jvm")
EXTENDED_BOUNDS = {"a": (40, 180)}


@pytest.fixture
def increasing_table(tables):
    """A yield of up to 98 in the data, which extrapolates to 118 at a=180."""
    table = tables.make_table(24)
    noise = np.random.default_rng(0).normal(0, 0.5, 24)
    return table[["a", "b"]].assign(**{"yield": (28 + table.a / 2 + noise).round(1)})


@pytest.mark.parametrize(
    ("heading", "values", "expected"),
    [
        ("yield (isolated)", [3, 50, 99], (0, 100)),
        ("yield (isolated)", [3, 50, 100.5], (0, None)),
        ("yield (g)", [3, 50, 95], (0, None)),
        ("conversion", [0.1, 0.5, 0.97], (0, 1)),
        ("ee", [-20, 50, 99], (None, 100)),
    ],
)
def test_limits_are_inferred_from_heading_and_values(heading, values, expected):
    assert infer_outcome_limits(heading, np.array(values, float), is_percent=False) == expected


@pytest.mark.parametrize("options", [{}, {"require": "yield >= 96"}, {"explore": False}])
def test_limit_does_not_change_candidates_probability_or_gain(increasing_table, options):
    keywords = {"maximize": "yield", "bounds": EXTENDED_BOUNDS, **options}
    limited = suggest(increasing_table, **keywords)
    unlimited = suggest(increasing_table, assumed_limits={"yield": (None, None)}, **keywords)
    prediction_columns = [name for name in unlimited.table if name.startswith("yield")]
    pd.testing.assert_frame_equal(
        limited.table.drop(columns=prediction_columns),
        unlimited.table.drop(columns=prediction_columns),
    )
    assert limited.gain == unlimited.gain > 2


def test_prediction_beyond_limit_is_reported_unclipped(increasing_table):
    decreasing_table = increasing_table.assign(**{"yield": 100 - increasing_table["yield"]})
    suggestions = suggest(decreasing_table, minimize="yield", fixed={"a": 180}, count=1)
    [(predicted, lower, upper)] = suggestions.table.filter(like="yield").to_numpy()
    assert lower < -18 < upper
    assert predicted < -10
    assert any("below 0, but the model's own figure is -1" in text for text in suggestions.warnings)


def test_clipped_interval_keeps_positive_width(increasing_table):
    points = pd.DataFrame({"a": np.linspace(130, 180, 200), "b": 40})
    predictions = fit(increasing_table, "yield").predict(points)
    assert (predictions["yield upper"] == 100).any()
    assert (predictions["yield upper"] - predictions["yield lower"]).min() > 0.2


def test_outcome_constraint_beyond_limit_is_feasible(increasing_table):
    suggestions = suggest(
        increasing_table, maximize="yield", require="yield >= 105", bounds=EXTENDED_BOUNDS, count=1
    )
    assert suggestions.table["chance"][0] > 0.5
    assert not any("No run has had" in text for text in suggestions.warnings)


def test_saved_limit_is_dropped_when_an_observation_exceeds_it(tables, increasing_table):
    setup = tables.infer_setup(increasing_table, maximize="yield")
    assert fit(increasing_table, setup=setup).data.outcomes[0].assumed_limits == (0, 100)
    increasing_table.loc[24] = [150, 40, 103.1]
    assert fit(increasing_table, setup=setup).data.outcomes[0].assumed_limits == (0, np.inf)
