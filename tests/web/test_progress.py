"""The requests of the Progress screen, and a campaign's report."""

import re

import pandas as pd
import pytest

from surrevo import Campaign
from surrevo.campaign.state import State
from surrevo.errors import OpenQuestions
from surrevo.web.app import create_app

URL = "/key/c/coat/"


def to_text(html):
    html = re.sub(r"<(script|style).*?</\1>", "", html, flags=re.DOTALL)
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def load_parts(client, url=URL):
    parts = ("standing", "effects", "response?index=0", "grounds")
    return to_text("".join(client.get(f"{url}progress/{part}").json["html"] for part in parts))


def test_round_under_way_opens_without_a_model_and_replaces_suggestions(
    client, campaign, monkeypatch
):
    assert "Recipe 1 best bet" in load_parts(client)
    planned = campaign.next(3, explore=False)
    assert planned.verdict.reason == "run recipe 1, the best that these data support"
    with monkeypatch.context() as patch:
        patch.setattr(State, "get_suggestions", None)
        opened = to_text(client.get(f"{URL}progress").text)
    report = to_text(client.get(f"{URL}download/report.html").text)
    assert report.startswith("coat coat ")
    for text in (f"{opened} {load_parts(client)}", report):
        assert "Confirm: do run 151, the best that these data support." in text
        assert "Run 151 best bet Run 152 best bet Run 153 best bet" in text
        assert " ".join(["temperature", *map(str, planned.table.temperature)]) in text
        assert f"hardness predicted {planned.table['hardness predicted'][0]:.1f} " in text
        assert "temperature with minutes" in text
        assert not re.findall(r"(?i)recipe \d|\brows?\b|--\w+|continue:|have changed", text)


def test_edited_run_loses_its_prediction_and_a_finished_round_gives_way(client, campaign):
    planned = campaign.next(2).table
    campaign.record(151, {"temperature": planned.temperature[0] + 5})
    text = to_text(client.get(f"{URL}progress").text)
    assert "Run 151 best bet, edited" in text
    assert f"hardness predicted {planned['hardness predicted'][1]:.1f} " in text
    assert "No prediction applies to run 151" in text
    campaign.record(151, {"hardness": 70})
    campaign.record(152, status="failed")
    assert "under way" not in client.get(f"{URL}progress").text


@pytest.mark.parametrize(
    ("options", "expected"), [({"maximize": "y"}, "Enter results"), ({}, "Choose a goal")]
)
def test_few_results_show_the_round_the_measurements_and_the_next_step(tmp_path, options, expected):
    options = options or {"measured": "y"}
    campaign = Campaign.start(tmp_path / "c", bounds={"a": (0, 1)}, **options)
    campaign.next(4)
    campaign.record(1, {"y": 3.25})
    client = create_app(tmp_path, "key").test_client()
    assert expected in load_parts(client, "/key/c/c/")
    for page in ("progress", "download/report.html"):
        text = to_text(client.get(f"/key/c/c/{page}").text)
        assert "1 run measured, 3 planned" in text
        assert "y measured 3.25" in text
        assert "The measurements" in text


def test_strict_requirement_has_one_limit(jvm, tmp_path):
    table = pd.DataFrame({"a": range(12)}).eval("y = a % 7")
    Campaign.start(tmp_path / "c", table, require="y > 4", count=1)
    client = create_app(tmp_path, "key").test_client()
    assert "y ≥ 4 " in load_parts(client, "/key/c/c/")


def test_open_questions_lead_to_the_setup(client, campaign, monkeypatch):
    def raise_questions(state):
        raise OpenQuestions("--yes takes them as they are", state.setup)

    monkeypatch.setattr(State, "get_suggestions", raise_questions)
    part = client.get(f"{URL}progress/standing").json
    assert not part["hasModel"]
    assert f'href="{URL}setup"' in part["html"]
    assert client.get(f"{URL}what-if").location == f"{URL}setup"
    assert "The measurements" in client.get(f"{URL}download/report.html").text
