"""The requests of the Runs screen."""

import io
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from surrevo import Campaign

URL = "/key/c/coat/runs/"


def post_json(client, path, **body):
    return client.post(URL + path, json=body, headers={"Accept": "application/json"})


def get_grid(client):
    return client.get(f"{URL}grid").json["grid"]


def test_stale_edit_is_refused_and_other_cells_are_stored(client, campaign):
    expected = [[1, "note", ""], [2, "note", ""]]
    post_json(client, "cells", cells=[[1, "note", "first"]], expected=expected)
    cells = [[1, "note", "second"], [2, "note", "kept"], [3, "hardness", "7l.5"]]
    answer = post_json(client, "cells", cells=cells, expected=expected).json
    assert [(run, name) for run, name, _ in answer["refused"]] == [(1, "note"), (3, "hardness")]
    assert "changed to 'first' meanwhile" in answer["refused"][0][2]
    assert campaign.runs.note[:2].tolist() == ["first", "kept"]


@pytest.mark.parametrize("action", ["plan", "undo", "dismiss"])
def test_action_on_a_stale_version_is_refused(client, campaign, action):
    stale_version = campaign.state.version
    campaign.record(1, note="typed")
    for version in (stale_version, None):
        assert "look again" in post_json(client, action, version=version).json["error"]
    assert (campaign.runs.note[0], campaign.state.runs.last_round) == ("typed", 0)


def test_simultaneous_plans_from_one_page_give_one_round(client, campaign):
    version = campaign.state.version

    def post_plan(_):
        own_client = client.application.test_client()
        return post_json(own_client, "plan", version=version, count=1).status_code

    with ThreadPoolExecutor(8) as executor:
        assert sorted(executor.map(post_plan, range(8))) == [200] + [422] * 7
    assert len(campaign.rounds) == 1


def test_status_that_cannot_hold_is_explained(client):
    answer = post_json(client, "cells", cells=[[1, "status", "planned"], [2, "status", "failed"]])
    assert answer.json["notices"] == ["Run 1 is done, since it has a result."]


@pytest.mark.parametrize(
    "body", [{"cells": [[1, "note"]]}, {"cells": 3}, {"cells": [["x", "", ""]]}, []]
)
def test_malformed_request_is_refused(client, body):
    assert client.post(f"{URL}cells", json=body).status_code == 400


def test_prediction_stays_with_its_run_until_the_settings_change(client, campaign):
    planned = campaign.next(2).table
    first, second = planned["run"]
    campaign.record(first, {"hardness": planned["hardness upper"][0] + 5})
    campaign.record(second, {"temperature": planned["temperature"][1] + 1})
    rows = {row["run"]: row for row in get_grid(client)["rows"]}
    [(predicted, _, is_missed)] = rows[first]["predictions"].values()
    assert float(predicted) == pytest.approx(planned["hardness predicted"][0], abs=0.1)
    assert is_missed
    assert "predictions" not in rows[second]


def test_run_with_one_of_two_results_is_incomplete(client, campaign):
    options = {"bounds": {"a": (0, 1)}, "maximize": ["y", "z"], "measured": "odour"}
    other = Campaign.start(campaign.directory.path.with_name("two"), **options)
    other.next(2)
    other.record(1, {"y": 1, "z": 2})
    other.record(2, {"y": 1})
    grid = client.get("/key/c/two/runs/grid").json["grid"]
    assert (grid["heading"], grid["openRuns"]) == ("1 run is incomplete", [2])


def test_best_run_is_found(client, campaign):
    run = campaign.next(1).table["run"][0]
    campaign.record(run, {"hardness": 75})
    assert client.get(f"{URL}best").json["runs"] == [run]


def test_invalid_cell_of_the_sheet_is_shown_until_it_is_dismissed(client, campaign):
    sheet = pd.read_csv(campaign.directory.sheet, dtype=str)
    sheet.loc[0, "hardness"] = "7l.5"
    sheet.to_csv(campaign.directory.sheet, index=False)
    grid = get_grid(client)
    assert "7l.5" in str(grid["rows"][0]["issues"])
    assert any("Run 1, hardness: '7l.5'" in text for text in grid["warnings"])
    grid = post_json(client, "dismiss", version=grid["version"]).json["grid"]
    assert ("issues" in grid["rows"][0], grid["warnings"]) == (False, [])


def test_upload_is_recorded_only_as_it_was_previewed(client, campaign):
    def upload(**fields):
        sheet = io.BytesIO(b"run,note,hardness\n1,tacky,\n2,,99\n"), "bench.csv"
        return client.post(f"{URL}import", data={"sheet": sheet, **fields})

    preview = upload().json
    assert preview["changes"] == [[1, "note", "", "tacky"]]
    assert ["run 2, hardness" in text for text in preview["refusals"]] == [True]
    assert upload(force="on").json["changeCount"] == 2
    assert campaign.state.version == preview["version"]
    campaign.record(3, note="meanwhile")
    assert upload(version=preview["version"]).status_code == 422
    assert "except for 1 cell" in upload(version=campaign.state.version).json["notices"][0]
    assert (campaign.runs.note[0], campaign.runs.hardness[1] == 99) == ("tacky", False)
