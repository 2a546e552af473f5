"""The least chance of a best bet: the option `min_chance`, and its default for a final batch."""

import numpy as np
import pytest

import surrevo
from surrevo.errors import InputError

GOAL = {"maximize": "y", "require": "waste <= 0.5"}


@pytest.fixture(scope="module")
def table(simulate):
    """The objective rises with the waste, so the best recipe has the least chance allowed."""
    frame = simulate(lambda frame: frame.a - (frame.b - 0.5) ** 2, rows=60, noise=0.01)
    return frame.assign(waste=frame.a + np.random.default_rng(1).normal(0, 0.08, len(frame)))


@pytest.fixture(scope="module")
def model(table):
    return surrevo.fit(table, ["y", "waste"])


@pytest.mark.parametrize("explore", [True, False])
@pytest.mark.parametrize(("value", "expected"), [(0.6, 0.6), ("90%", 0.9), ("0,99", 0.99)])
def test_best_bets_have_min_chance_and_no_more_than_needed(model, explore, value, expected):
    result = model.suggest(**GOAL, min_chance=value, explore=explore, count=4)
    chances = result.table.query("purpose != 'explore'").chance
    assert chances.min() >= expected
    assert 1 - chances[0] > (1 - expected) / 2
    assert "min_chance" not in str(result)


def test_min_chance_holds_on_coarse_grid_and_among_candidates(model, table):
    for options in ({"steps": {"a": 0.1}}, {"candidates": table[["a", "b"]].round(1)}):
        result = model.suggest(**GOAL, min_chance=0.95, explore=False, count=3, **options)
        assert result.table.chance.min() >= 0.95


def test_final_best_bet_has_high_chance_by_default(model):
    result = model.suggest(**GOAL, explore=False, count=1)
    assert result.verdict.action == "confirm"
    assert result.table.chance[0] >= 0.8


def test_low_chance_is_not_confirmed(model):
    require = ["waste >= 0.44", "waste <= 0.56"]
    result = model.suggest(maximize="y", require=require, explore=False, count=1)
    assert result.table.chance[0] < 0.65
    assert result.verdict.action == "continue"
    assert f"only {result.table.chance[0]:.0%}, short of 80%" in result.verdict.reason


def test_unreachable_min_chance_is_reported(model):
    require = ["waste >= 0.3", "waste <= 0.7"]
    result = model.suggest(maximize="y", require=require, min_chance=0.9999, count=4)
    assert result.verdict.action == "continue"
    assert "short of 99.99%" in result.verdict.reason
    assert any("min_chance could not be reached for recipe 1:" in text for text in result.warnings)


def test_min_chance_without_requirement_is_reported(model):
    warnings = model.suggest(maximize="y", min_chance=0.9, count=1).warnings
    assert "min_chance has no effect without a requirement." in warnings


@pytest.mark.parametrize("value", [0, 1, 90, "90", "100%", "high", True, np.nan, [0.9]])
def test_invalid_min_chance_raises_input_error(value):
    with pytest.raises(InputError, match="min_chance must be above 0 and below 1"):
        surrevo.Optimizer(**GOAL, bounds={"a": (0, 1)}, min_chance=value)


def test_optimizer_applies_min_chance(table):
    proposals = []
    for min_chance in (None, 0.99):
        bounds = dict.fromkeys("ab", (0, 1))
        optimizer = surrevo.Optimizer(**GOAL, bounds=bounds, min_chance=min_chance)
        for row in table.itertuples():
            optimizer.add_trial({"a": row.a, "b": row.b}, {"y": row.y, "waste": row.waste})
        proposals.append(optimizer.ask()[0].params["a"])
    assert proposals[1] < 0.5 - 2 * (table.waste - table.a).std() < proposals[0]


@pytest.mark.parametrize("value", [0.95, "95%"])
def test_campaign_stores_and_applies_min_chance(table, tmp_path, value):
    surrevo.Campaign.start(tmp_path / "campaign", table, **GOAL, min_chance=value)
    planned = surrevo.Campaign(tmp_path / "campaign").next(1)
    assert planned.suggestions.table.chance[0] >= 0.95
