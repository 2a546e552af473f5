"""Submitting the setup form: options, uploads and the location of errors."""

import io
import re
import tempfile

import pandas as pd
import pytest

from surrevo import Campaign, InputError
from surrevo.web.error_display import locate_error
from surrevo.web.to_fields import build_form_values

TABLE = pd.DataFrame({"a": range(1, 13), "b": [3, 9, 1, 7] * 3, "c": list("PQR") * 4}).eval(
    "y = a - (b - 5) ** 2 / 4\nz = a / 2 + b / 3"
)
MANY_TEXTS = pd.concat([TABLE] * 3).assign(c=list("ABCDEFGHIJKLM" * 3)[:36])
JSON = {"Accept": "application/json"}
DESIGN_FORM = {
    **{"0.name": "a", "0.role": "number", "0.low": "1", "0.high": "9"},
    **{"1.name": "b", "1.role": "number", "1.low": "1", "1.high": "9"},
    **{"2.name": "y", "2.role": "result", "2.goal": "maximize"},
}
"""A valid setup form for a campaign with no runs."""


@pytest.fixture
def campaign(jvm, tmp_path):
    return Campaign.start(tmp_path / "c", TABLE, inputs=list("abc"), maximize="y", measured="z")


@pytest.fixture
def client(setup_client):
    return setup_client


@pytest.fixture
def submit_form(client, campaign):
    def submit_form(changes, headers=None):
        values = build_form_values(campaign.state) | {"setup_version": campaign.state.setup_version}
        return client.post("/key/c/c/setup", data=values | changes, headers=headers)

    return submit_form


def make_upload(table, filename):
    return io.BytesIO(table.to_csv(index=False).encode()), filename


def test_integer_checkbox_is_saved_and_retained(submit_form, client, campaign):
    assert submit_form({"0.integers": "on", "0.low": "0,5", "0.high": "3,5"}).status_code == 303
    assert 'name="0.integers" checked' in client.get("/key/c/c/setup").text
    assert submit_form({"count": "2"}).status_code == 303
    assert campaign.state.options["integers"] == ["a"]
    assert set(campaign.next().table.a) <= {1, 2, 3}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"3.goal": "minimize"}, {"minimize": ["y"]}),
        ({"4.goal": "results"}, {"results": ["z"], "maximize": ["y"]}),
        ({"4.least": "2", "4.most": "9"}, {"require": ["z >= 2", "z <= 9"]}),
        ({"1.role": "nuisance"}, {"nuisance": ["b"], "inputs": ["a", "c"], "measured": ["z"]}),
        ({"4.role": "ignored"}, {"ignore": ["z"]}),
        ({"word0.text": "gel", "word0.meaning": "failed"}, {"words": {"gel": "failed"}}),
    ],
)
def test_hand_written_controls_round_trip(submit_form, campaign, changes, expected):
    for submitted in (changes, {}):
        assert submit_form(submitted).status_code == 303
        assert {keyword: campaign.state.options[keyword] for keyword in expected} == expected


def test_uploads_are_added_retained_and_removed(submit_form, campaign):
    uploads = {
        "history": [make_upload(TABLE, "old.csv"), make_upload(TABLE, "older.csv")],
        "candidates": make_upload(TABLE, "list.csv"),
        "2.properties": make_upload(pd.DataFrame({"c": list("PQR"), "size": [1, 2, 4]}), "c.csv"),
    }
    assert submit_form(uploads).status_code == 303
    assert submit_form({"remove": "history0"}).status_code == 303
    options = campaign.state.options
    paths = [*options["history"], options["candidates"], options["properties"]["c"]]
    assert [path.name for path in paths] == ["older.csv", "list.csv", "c.csv"]
    assert submit_form({"remove": ["history0", "candidates", "properties c"]}).status_code == 303
    assert campaign.state.options.keys().isdisjoint(["history", "candidates", "properties"])


def test_upload_error_names_the_file_but_not_its_temporary_path(client):
    response = client.post("/key/", data={"table": (io.BytesIO(), "../data/my runs.csv")})
    [message] = re.findall(r'role="alert"[^>]*>(.*?)</p>', response.text)
    assert message == "My runs.csv: the file is empty"
    assert tempfile.gettempdir() not in message


@pytest.mark.parametrize(
    ("changes", "expected_field"),
    [
        ({"1.low": "9", "1.high": "2"}, "1.low"),
        ({"2.fixed": "X"}, "2.fixed"),
        ({"0.integers": "on", "0.step": "0.5"}, "0.step"),
        ({"1.role": "derived", "1.formula": "2 * q"}, "1.formula"),
        ({"3.least": "x"}, "3.least"),
        ({"3.error": "missing"}, "3.error"),
        ({"constraints": "a <= 20\r\na + q <= 3"}, "constraints"),
        ({"constraints": "a + b <= -3"}, "constraints"),
        ({"cost": "2 * y"}, "cost"),
        ({"formula0.text": "2 * y - q"}, "formula0.text"),
        ({"count": "0"}, "count"),
        ({"soft_rules": "a + q = 3"}, "soft_rules"),
    ],
)
def test_error_names_its_field(submit_form, changes, expected_field):
    response = submit_form(changes, JSON)
    assert (response.status_code, response.json["field"]) == (422, expected_field)


@pytest.mark.parametrize(
    ("table", "changes", "expected_message", "expected_field"),
    [
        (None, DESIGN_FORM | {"1.name": "status"}, "of its own", "1.name"),
        (None, DESIGN_FORM | {"2.name": "note"}, "of its own", "2.name"),
        (None, DESIGN_FORM | {"2.goal": "target", "2.target": "x"}, "takes a number", "2.target"),
        (None, DESIGN_FORM | {"1.role": "derived", "1.formula": "2 * q"}, "'q'", "1.formula"),
        (TABLE, {"3.goal": "target", "3.target": "x"}, "takes a number", "3.target"),
        (TABLE, {"3.goal": "target", "3.target": ""}, "takes a number", "3.target"),
        (TABLE.assign(b=TABLE.b - 5), {"1.log_scale": "on"}, "non-negative", "1.log_scale"),
        (MANY_TEXTS, {"2.role": "result", "2.goal": "maximize"}, "'c'", "2"),
        (TABLE, {"1.role": "derived", "1.formula": "20 * a"}, "other values", "1.formula"),
        (TABLE, {"1.role": "derived", "1.formula": "2 * q"}, "'q'", "1.formula"),
        (TABLE, {"5.name": "d", "5.role": "derived", "5.formula": "2 * q"}, "'q'", "5.formula"),
        (TABLE, {"formula0.text": "2 * y - q"}, "'q'", "formula0.text"),
        (TABLE, {"cost": "2 * q"}, "'q'", "cost"),
        (TABLE, {"rules": "a + b = 300"}, "conflict", "rules"),
    ],
)
def test_error_is_shown_at_its_cause(
    jvm, tmp_path, client, table, changes, expected_message, expected_field
):
    options = {} if table is None else {"inputs": list("abc"), "maximize": "y", "measured": "z"}
    state = Campaign.start(tmp_path / "c", table, **options).state
    values = build_form_values(state) | {"setup_version": state.setup_version}
    response = client.post("/key/c/c/setup", data=values | changes, headers=JSON)
    assert response.status_code == 422
    assert expected_message in (message := response.json["error"]).lower()
    assert response.json["field"] == expected_field, message


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, ""),
        ({"column": "b"}, "1"),
        ({"value": "q"}, "formula0.text"),
        ({"value": "s"}, ""),
        ({"option": "seed", "value": -1}, "seed"),
        ({"option": "cost", "value": "2 * a"}, "cost"),
        ({"option": "derived", "column": "b", "value": "2 * a"}, "1.formula"),
        ({"option": "constraints", "value": "a + b = 1"}, "rules"),
    ],
)
def test_error_location_ignores_the_message(attributes, expected):
    values = {
        "0.name": "a",
        "1.name": "b",
        "1.role": "derived",
        "1.formula": "2 * a",
        "cost": "2 * a",
    }
    values |= {"rules": "a  + b = 1", "formula0.text": "sq + 2 * q"}
    assert locate_error(InputError("count 'a' 2 * a", **attributes), values) == expected


def test_remedy_is_shown_as_the_label_of_its_control(submit_form):
    page = submit_form({"rules": "a + b = 300"}).text
    assert "try turning off “Keep the sums and other rules that all runs obey”" in page
    assert "keep_sums=False" not in page
