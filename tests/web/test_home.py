"""The list of campaigns, and starting, renaming and removing one."""

import html
import io
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from surrevo import Campaign
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.campaign.summary import summarize_campaign
from surrevo.web.app import create_app

JSON = {"Accept": "application/json"}
TABLE = pd.DataFrame({"a": range(1, 9), "y": [1, 3, 4, 6, 7.5, 8, 9, 9.5], "z": range(8, 0, -1)})
LETTER = b"""12 March, 2026

Dear Dr. Lee,

Thank you for the 3 samples, which arrived today.
We will test them next week, and report back.

Yours sincerely,
A. Smith
"""


@pytest.fixture
def library(tmp_path):
    return tmp_path / "all"


@pytest.fixture
def client(library):
    app = create_app(library, "key")
    app.testing = True
    return app.test_client()


def post_form(client, path, **data):
    return client.post(f"/key/{path}", data=data, headers=JSON).json


@pytest.mark.parametrize(
    "title",
    ["Cu/Zn ratio", "R&D #1?", "Cure at 80°C", "उत्प्रेरक", "น้ำยา", "../up", ".", "CON", "ก" * 120],
)
def test_any_title_starts_a_campaign_inside_the_library(client, library, title):
    page = client.get(post_form(client, "", name=title)["location"])
    assert f"<title>{title} · surrevo" in html.unescape(page.text)
    [directory] = library.iterdir()
    assert list(library.parent.iterdir()) == [library]
    assert Campaign(directory).title == title
    assert post_form(client, "", name=title.upper())["field"] == "name"


def test_titles_with_one_directory_name_are_separate_campaigns(client, library):
    (library / "a-b").mkdir(parents=True)
    for title in ("a/b", "a:b"):
        post_form(client, "", name=title)
    assert [Campaign(library / name).title for name in ("a-b 2", "a-b 3")] == ["a/b", "a:b"]
    assert not list((library / "a-b").iterdir())


def test_renaming_keeps_the_directory(client, library):
    campaign = Campaign.start(library / "first")
    Campaign.start(library / "second")
    for title in ("Second", " "):
        assert post_form(client, "c/first/rename", title=title)["field"] == "title"
    post_form(client, "c/first/rename", title="<b>1</b>")
    assert campaign.title == "<b>1</b>"
    for path in ("", "c/first/setup"):
        assert "&lt;b&gt;1" in (page := client.get(f"/key/{path}").text)
        assert "<b>1" not in page


def test_removed_campaign_is_restored_beside_its_successor(client, library):
    runs = Campaign.start(library / "c", TABLE).runs
    client.get("/key/c/c/setup")
    assert "“c” is removed" in client.get(post_form(client, "c/c/remove")["location"]).text
    assert client.get("/key/c/c/setup").status_code == 404
    post_form(client, "", name="c")
    assert "error" in post_form(client, "restore", removed="../c")
    post_form(client, "restore", removed="c")
    pd.testing.assert_frame_equal(Campaign(library / "c 2").runs, runs)
    assert Campaign(library / "c").runs.empty


def test_letter_is_refused(client, library):
    response = post_form(client, "", table=(io.BytesIO(LETTER), "letter.txt"))
    assert (response["field"], "letter.txt" in response["error"]) == ("table", True)
    assert not library.exists()


def test_summary_has_best_feasible_result_and_fits_no_model(jvm, library, monkeypatch):
    campaign = Campaign.start(library / "c", TABLE, maximize="y", require="z >= 4")
    campaign.add({"a": 2})
    monkeypatch.setattr(CalibratedSurrogate, "__init__", None)
    summary = summarize_campaign(campaign.directory)
    assert summary.best_results == (("y", "7.5", True),)
    assert (summary.last_round, summary.run_count, summary.pending_count) == (1, 9, 1)


def test_home_shows_outside_edits_and_writes_nothing(jvm, client, library):
    directory = Campaign.start(library / "c", TABLE, maximize="y", inputs=["a"]).directory
    assert "<strong>9.5</strong>" in client.get("/key/").text
    directory.sheet.write_text(directory.sheet.read_text().replace("9.5", "9.75"))
    record = directory.record.read_bytes()
    assert "<strong>9.75</strong>" in client.get("/key/").text
    assert directory.record.read_bytes() == record


def test_damaged_campaigns_are_listed_and_can_be_removed(client, library):
    Campaign.start(library / "intact")
    Campaign.start(library / "file").directory.record.write_bytes(b"x" * 999)
    record = Campaign.start(library / "cells", TABLE).directory.record
    with closing(sqlite3.connect(record, autocommit=True)) as connection:
        connection.execute("UPDATE runs SET cells = '[]'")
    page = client.get("/key/").text
    assert (page.count("Cannot be opened"), "intact" in page) == (2, True)
    assert "location" in post_form(client, "c/file/remove")
