"""Each round of a campaign accounts for all earlier runs, and for the declared search space."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from surrevo import Campaign, InputError, design

pytestmark = pytest.mark.usefixtures("jvm")

NAMES = ["a", "b"]
UNIT_SQUARE = dict.fromkeys(NAMES, (0, 1))
OPTIMUM = np.array([0.311, 0.729])


def compute_bowl(run):
    return (run["a"] - OPTIMUM[0]) ** 2 + (run["b"] - OPTIMUM[1]) ** 2


def record_runs(campaign, table, function=compute_bowl, outcome="y"):
    rows = table.to_dict("records")
    campaign.edit({(row["run"], outcome): function(row) for row in rows})


@pytest.fixture
def campaign(tmp_path):
    return Campaign.start(tmp_path / "c", minimize="y", bounds=UNIT_SQUARE)


def test_single_runs_fill_the_space_and_then_follow_the_model(campaign):
    for _ in range(12):
        record_runs(campaign, campaign.next(count=1).table)
    runs = campaign.runs
    is_design = runs["purpose"] == "design"
    assert 4 <= is_design.sum() <= 8
    assert is_design.is_monotonic_decreasing
    assert pdist(runs.loc[is_design, NAMES]).min() > 0.2
    assert not runs.duplicated(NAMES).any()
    assert runs["y"].min() < 0.1 * runs.loc[is_design, "y"].median()


def test_design_avoids_finished_failed_and_pending_runs(campaign):
    first = campaign.next(3).table
    record_runs(campaign, first[:1])
    campaign.record(2, status="failed")
    second = campaign.next(3).table
    assert len(second) == 3
    assert pdist(pd.concat([first, second])[NAMES]).min() > 0.2


def test_single_runs_with_three_pending_mostly_explore(campaign):
    record_runs(campaign, campaign.next(8).table)
    pending = []
    for _ in range(8):
        pending.append(campaign.next(1).table)
        if len(pending) > 3:
            record_runs(campaign, pending.pop(0))
    purposes = campaign.runs["purpose"][8:]
    assert (purposes == "explore").sum() == 6
    assert np.diff(np.flatnonzero(purposes != "explore")).tolist() == [4]


def test_all_of_many_pending_runs_are_avoided(tmp_path):
    # The grid has 56 points, so avoiding 48 runs by chance is practically impossible.
    bounds, steps = {"a": (0, 7), "b": (0, 6)}, dict.fromkeys(NAMES, 1)
    campaign = Campaign.start(tmp_path / "c", minimize="y", bounds=bounds, steps=steps)
    first = campaign.next(48).table
    record_runs(campaign, first[:6], lambda run: (run["a"] - 2) ** 2 + (run["b"] - 4) ** 2)
    second = campaign.next(6)
    assert second.suggestions is not None
    assert len(second.table) == 6
    assert cdist(second.table[NAMES], first[NAMES][6:]).min() >= 1


def test_rounding_of_a_design_does_not_limit_later_rounds(tmp_path):
    table = design(bounds=UNIT_SQUARE, count=12)[NAMES]
    np.testing.assert_allclose(table * 50, (table * 50).round(), atol=1e-9)
    data = table.assign(y=compute_bowl(table))
    campaign = Campaign.start(tmp_path / "c", data, minimize="y", bounds=UNIT_SQUARE)
    for _ in range(4):
        planned = campaign.next(4)
        if planned.verdict.action == "stop":
            break
        record_runs(campaign, planned.table)
    best_on_grid = compute_bowl({"a": 0.32, "b": 0.72})
    assert campaign.runs["y"].min() < best_on_grid / 4


@pytest.fixture
def mixture_campaign(tmp_path):
    bounds = {"a": (10, 60), "b": (10, 60), "c": (15, 35)}
    return Campaign.start(tmp_path / "c", maximize="y", bounds=bounds, derived={"c": "100 - a - b"})


def test_derived_parameter_follows_its_formula_within_its_bounds(mixture_campaign):
    first = mixture_campaign.next(10).table
    record_runs(mixture_campaign, first, lambda run: run["a"] * run["c"] / 100)
    assert mixture_campaign.next(3).suggestions is not None
    runs = mixture_campaign.runs
    assert len(runs) == 13
    np.testing.assert_allclose(runs["a"] + runs["b"] + runs["c"], 100)
    assert runs["c"].between(15, 35).all()


def test_correcting_a_parameter_recomputes_the_derived_one(mixture_campaign):
    before = mixture_campaign.next(4).table
    mixture_campaign.record(2, {"a": before["a"][1] + 1.5})
    np.testing.assert_allclose(mixture_campaign.runs["c"], before["c"] - [0, 1.5, 0, 0])


def test_declared_inequality_is_not_tightened_to_the_observed_total(tmp_path):
    # Every row sums to 100, and the best of them are near (40, 30, 30). The optimum sums to 46.
    rng = np.random.default_rng(0)
    spread, clustered = rng.dirichlet([1] * 3, 16), rng.dirichlet([120, 90, 90], 8)
    points = np.array([rng.multinomial(50, row) for row in np.vstack([spread, clustered])]) * 2
    y = 100 - ((points - [22, 12, 12]) ** 2).sum(axis=1) / 100
    data = pd.DataFrame(points, columns=list("ABC")).assign(y=y)
    bounds, constraints = dict.fromkeys("ABC", (0, 100)), ["A + B + C <= 100"]
    campaign = Campaign.start(
        tmp_path / "c", data, maximize="y", bounds=bounds, constraints=constraints
    )
    planned = campaign.next(4)
    totals = planned.table[list("ABC")].sum(axis=1)
    assert planned.verdict.action == "continue"
    assert totals.max() <= 100
    assert totals.min() < 80


def test_new_objective_keeps_the_models_of_the_other_outcomes(campaign):
    record_runs(campaign, campaign.next(17).table)
    campaign.change("gloss", maximize="gloss")
    planned = campaign.next(4)
    assert "design" not in campaign.runs["purpose"][17:].tolist()
    assert cdist(planned.table[NAMES][:1], [OPTIMUM]).item() < 0.1
    assert planned.verdict.action == "continue"
    assert "gloss" in planned.verdict.reason


def test_count_of_first_round_is_supported_in_second_round(tmp_path):
    campaign = Campaign.start(tmp_path / "c", minimize="y", bounds=UNIT_SQUARE, count=120)
    record_runs(campaign, campaign.next().table)
    second = campaign.next()
    assert second.suggestions is not None
    assert len(second.table) == len(second.table.drop_duplicates(NAMES)) == 120


def test_too_many_outcomes_are_refused_at_the_start(tmp_path):
    results = [f"y{k}" for k in range(13)]
    with pytest.raises(InputError) as error:
        Campaign.start(tmp_path / "c", minimize="y0", results=results, bounds=UNIT_SQUARE)
    assert (error.value.option, error.value.value) == ("results", 13)
