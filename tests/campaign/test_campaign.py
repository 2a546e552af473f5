"""The `Campaign` workflow: starting, planning rounds and recording outcomes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import Campaign, InputError
from surrevo.cli.main import main

OPTIONS = {"maximize": "y", "bounds": {"a": (0, 10), "b": (0, 10)}, "levels": {"c": ["P", "Q"]}}


def compute_true_outcome(frame):
    return 50 - (frame["a"] - 7) ** 2 - (frame["b"] - 3) ** 2 + 5 * (frame["c"] == "Q")


def run_round(campaign, count=None):
    result = campaign.next(count)
    for _, row in result.table.iterrows():
        campaign.record(row["run"], {"y": round(compute_true_outcome(row), 2)})
    return result


def test_campaign_without_initial_data_reaches_optimum(jvm, tmp_path):
    campaign = Campaign.start(tmp_path / "c", **OPTIONS)
    rounds = [run_round(Campaign(tmp_path / "c"), count) for count in (None, 4, 4)]
    assert [result.suggestions is None for result in rounds] == [True, False, False]
    runs = campaign.runs
    assert runs["run"].tolist() == list(range(1, 21))
    assert runs["round"].tolist() == [1] * 12 + [2] * 4 + [3] * 4
    assert {*runs["status"]} == {"done"}
    assert runs.y.max() > 54.5


def test_run_statuses_map_to_trial_statuses(jvm, planned_campaign):
    for run in range(1, 7):
        planned_campaign.record(
            run, {"y": compute_true_outcome(planned_campaign.runs.iloc[run - 1])}
        )
    first = planned_campaign.next(3)
    planned_campaign.record(7, status="failed", note="gelled")
    planned_campaign.record(8, status="dropped")
    second = planned_campaign.next(3)
    statuses = second.suggestions.model.data.statuses.tolist()
    assert [statuses.count(status) for status in ("completed", "failed", "pending")] == [6, 1, 1]
    assert first.table.merge(second.table, on=["a", "b", "c"]).run_x.isin([8]).all()


def test_workbook_import_is_complete_and_leaves_source_unchanged(jvm, tmp_path):
    table = pd.read_csv(Path(__file__).parents[2] / "examples/simulated_coating.csv")
    table.to_excel(path := tmp_path / "mine.xlsx", index=False, startrow=2)
    original = path.read_bytes()
    campaign = Campaign.start(tmp_path / "c", path, maximize="hardness")
    pd.testing.assert_frame_equal(campaign.runs[list(table)], table, check_dtype=False)
    expected = surrevo.suggest(path, maximize="hardness", count=2).table
    pd.testing.assert_frame_equal(campaign.next(2).table.iloc[:, 1:-1], expected.iloc[:, :-1])
    assert path.read_bytes() == original


def test_pending_run_needs_no_nuisance_value(jvm, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"lot": list("KLM") * 4, "a": rng.random(12).round(2)}).eval(
        "y = a - a**2"
    )
    campaign = Campaign.start(tmp_path / "c", table, maximize="y", nuisance="lot")
    campaign.next(5)
    assert campaign.next(1).suggestions.model.data.statuses.tolist().count("pending") == 5


def test_open_question_is_asked_once(jvm, tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.random(14).round(2)}).eval("y = a - a**2").astype(object)
    table.loc[[2, 5], "y"] = "gelled"
    table.to_csv(tmp_path / "t.csv", index=False)
    directory = str(tmp_path / "c")
    assert main(["start", directory, str(tmp_path / "t.csv"), "--maximize", "y"]) == 0
    assert main(["next", directory]) == 2
    assert "What does 'gelled' mean?" in capsys.readouterr().err
    assert main(["next", directory, "--yes", "--count", "2"]) == 0
    assert main(["next", directory, "--count", "1"]) == 0
    assert "Round 2 is planned as run 17." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (lambda campaign: campaign.record(9, {"y": 1}), "no such cell"),
        (lambda campaign: campaign.record(1, {"z": 1}), "'z'"),
        (lambda campaign: campaign.record(1, {"y": "1,250"}), "could be thousands"),
        (lambda campaign: campaign.record(1, status="lost"), "planned"),
        (lambda campaign: campaign.change(bounds={"a": (5, 1)}), "reversed"),
        (lambda campaign: Campaign.start(campaign.directory.path, **OPTIONS), "already"),
        (lambda campaign: Campaign(campaign.directory.path.parent), "is no campaign"),
    ],
)
def test_invalid_operation_raises_and_changes_nothing(planned_campaign, operation, message):
    original = planned_campaign.state.version, planned_campaign.directory.sheet.read_bytes()
    with pytest.raises(InputError, match=message):
        operation(planned_campaign)
    assert (
        planned_campaign.state.version,
        planned_campaign.directory.sheet.read_bytes(),
    ) == original


def test_import_preserves_inferred_roles_of_counter_columns(jvm, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"round": [1, 2, 3] * 4, "a": rng.random(12).round(2)}).eval("y = a * a")
    table.set_axis(rng.permutation(900)[:12]).to_csv(path := tmp_path / "t.csv")
    setups = (
        surrevo.draft(path, maximize="y"),
        Campaign.start(tmp_path / "c", path, maximize="y").setup,
    )
    assert [*setups[0].roles.values()] == [*setups[1].roles.values()]
    assert [[question.subject.lower() for question in setup.questions] for setup in setups] == [
        ["round"]
    ] * 2


def test_columns_can_be_added_and_trusted_run_can_be_dropped(jvm, tmp_path):
    campaign = Campaign.start(tmp_path / "c", **OPTIONS)
    run_round(campaign)
    inputs = ["a", "b", "c", "pH"]
    campaign.change("pH", "purity", inputs=inputs, blanks={"pH": 7}, bounds={"pH": (5, 9)})
    campaign.change(measured="purity", trust=[3])
    campaign.record(3, status="dropped")
    assert run_round(campaign).table.pH.nunique() > 1
    campaign.record(13, {"purity": 99})
    assert campaign.next(1).table.pH.between(5, 9).all()


def test_percentages_and_numeric_levels_round_trip(jvm, tmp_path):
    options = {"bounds": {"a": ("0%", "40%")}, "levels": {"lot": ["007", "012"]}}
    campaign = Campaign.start(tmp_path / "c", maximize="y", categories="lot", **options)
    for _, row in campaign.next(8).table.iterrows():
        campaign.record(row["run"], {"y": row.a + (row.lot == "012")})
    with pytest.raises(InputError, match="write '35%'"):
        campaign.record(1, {"a": 35})
    recipe = campaign.next(1).table.iloc[0]
    assert (recipe.a, recipe.lot) == (pytest.approx(0.4, abs=0.02), "012")


def test_imported_candidate_list_is_proposed_without_duplicates(jvm, tmp_path):
    grid = pd.DataFrame(np.indices((8, 8)).reshape(2, -1).T, columns=["a", "b"]).assign(c="Q")
    grid["y"] = compute_true_outcome(grid).astype(object).where(grid.index % 7 == 0, "PENDING")
    campaign = Campaign.start(tmp_path / "c", grid.assign(priority=0), maximize="y")
    rounds = [campaign.next(3), campaign.next(3), run_round(campaign, 3), campaign.next(3)]
    runs = pd.concat(result.table for result in rounds)
    assert "priority" not in runs
    assert len(runs.drop_duplicates(["a", "b"]).merge(grid.query("y == 'PENDING'"))) == 12
    assert (campaign.runs.status == "done").sum() == 13
