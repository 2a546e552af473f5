"""Rounds that are planned to learn, as screening, quadratic or space-filling designs."""

import json

import numpy as np
import pandas as pd
import pytest

from surrevo import Campaign, InputError
from surrevo.cli.main import main

BOUNDS = dict.fromkeys("abc", (0, 10))


def evaluate(params):
    return -((params["a"] - 3) ** 2) + params["a"] * params["b"] / 4 + params["c"]


def record_round(campaign, planned):
    for row in planned.table.to_dict("records"):
        campaign.record(row["run"], {"y": evaluate(row)})


def test_screening_is_extended_to_a_quadratic_design(tmp_path):
    campaign = Campaign.start(tmp_path, bounds=BOUNDS, maximize="y", kind="screening")
    record_round(campaign, first := campaign.next())
    assert len(first.table[list("abc")].drop_duplicates()) == 8
    record_round(campaign, second := campaign.next(kind="quadratic"))
    diagnostics = second.table.attrs["diagnostics"]
    assert (diagnostics["existing_runs"], diagnostics["rank"]) == (8, 10)
    assert "show curvature" in str(second)
    assert set(campaign.runs.purpose) == {"design"}
    assert campaign.next().suggestions is not None
    assert [len(each.table) for each in Campaign(tmp_path).rounds] == [8, 9, 5]


@pytest.mark.parametrize("kind", ["space-filling", "screening", "quadratic"])
def test_round_keeps_the_rules_that_were_inferred_from_data(tmp_path, kind, capsys):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(5, 45, (20, 2)), columns=["a", "b"]).eval("c = 100 - a - b")
    data = data.assign(humidity=rng.uniform(30, 60, 20).round(1), y=evaluate(data))
    campaign = Campaign.start(tmp_path, data, maximize="y", nuisance="humidity")
    assert main(["next", str(tmp_path), f"--kind={kind}", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["diagnostics"]["kind"] == kind
    added = campaign.runs[20:]
    assert (added.a + added.b + added.c == 100).all()
    assert added.humidity.isna().all()
    assert added.a.between(data.a.min(), data.a.max()).all()


def test_round_to_learn_needs_no_goal(tmp_path):
    campaign = Campaign.start(tmp_path, bounds=BOUNDS, results="y", kind="screening")
    record_round(campaign, campaign.next())
    assert campaign.next(kind="quadratic").table.attrs["diagnostics"]["rank"] == 10


@pytest.mark.parametrize("last", [{"a": 5, "b": 5, "c": 5}, {"a": 40, "b": 40, "c": 40}])
def test_run_that_equals_the_mean_or_sum_of_the_others_is_kept(tmp_path, last):
    campaign = Campaign.start(tmp_path, bounds=BOUNDS, maximize="y", kind="screening")
    record_round(campaign, campaign.next())
    campaign.record(campaign.add({"a": 1, "b": 2, "c": 3}), status="dropped")
    run = campaign.add(last)
    assert run in campaign.state.infer().table.frame.index


def test_failed_run_is_not_planned_again(tmp_path):
    campaign = Campaign.start(tmp_path, bounds=BOUNDS, maximize="y", kind="screening")
    record_round(campaign, first := campaign.next())
    campaign.record(1, status="failed")
    added = campaign.next(12, kind="screening").table
    assert not (added[list("abc")] == first.table.loc[0, list("abc")]).all(axis=1).any()


def test_two_level_campaign_can_plan_one_run_at_a_time(tmp_path):
    levels = dict.fromkeys("abc", (0, 1))
    whole = Campaign.start(tmp_path / "whole", levels=levels, maximize="y").next()
    assert whole.table.attrs["diagnostics"]["efficiency"] == 1
    campaign = Campaign.start(tmp_path / "single", levels=levels, maximize="y")
    for _ in range(4):
        campaign.next(1)
    assert len(campaign.runs.drop_duplicates(list("abc"))) == 4


def test_count_too_small_for_the_kind_is_refused_at_the_start(tmp_path):
    with pytest.raises(InputError, match="at least 10 runs"):
        Campaign.start(tmp_path, bounds=BOUNDS, maximize="y", kind="quadratic", count=4)


def test_optimize_evaluates_the_whole_first_design(tmp_path):
    campaign = Campaign.start(tmp_path, bounds=BOUNDS, maximize="y", kind="screening")
    runs = campaign.optimize(evaluate, 9)
    assert runs["round"].tolist() == [1] * 8 + [2]
    assert runs[list("abc")][:8].isin([0, 10]).all(axis=None)


def test_design_of_candidates_is_refused(tmp_path):
    grid = pd.DataFrame(np.random.default_rng(0).integers(10, size=(30, 3)), columns=list("abc"))
    campaign = Campaign.start(
        tmp_path, grid.assign(y=evaluate(grid))[:15], maximize="y", candidates=grid
    )
    with pytest.raises(InputError, match="listed candidates"):
        campaign.next(kind="quadratic")
