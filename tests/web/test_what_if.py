"""The requests of the What if screen."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from surrevo import Campaign
from surrevo.campaign.progress import get_progress
from surrevo.campaign.what_if import WhatIf
from surrevo.web.app import create_app

COMPONENTS = ["resin", "hardener", "filler"]


class Screen:
    """The What if screen of `campaign`, which keeps its settings as the page's script does."""

    def __init__(self, campaign):
        app = create_app(campaign.directory.path.parent, "key")
        app.testing = True
        self.client = app.test_client()
        self.html = self.client.get(f"/key/c/{campaign.directory.path.name}/what-if").text
        self.data = json.loads(re.search(r'id="what-if-data">(.*?)</script>', self.html)[1])
        self.names = re.findall(r'<label for="input-\d+" title="(.*?)"', self.html)
        self.settings = self.data["starts"][0]

    @property
    def values(self):
        return dict(zip(self.names, self.settings, strict=True))

    def post(self, action, **body):
        body = {"signature": self.data["signature"], "settings": self.settings, **body}
        headers = {"Accept": "application/json"}
        return self.client.post(self.data["urls"][action], json=body, headers=headers)

    def change(self, name, **value):
        profile = self.post("profile", change={"index": self.names.index(name), **value}).json
        self.settings = profile.get("settings", self.settings)
        return profile


def start_campaign(directory, table, **options):
    table.to_csv(path := directory / "table.csv", index=False, **options.pop("notation", {}))
    return Campaign.start(directory / "all/c", path, accept=True, **options)


def create_table(names, row_count=30):
    x = np.random.default_rng(0).uniform(0, 10, (row_count, len(names)))
    return pd.DataFrame(x.round(1), columns=list(names))


def test_suggestions_what_if_matches_table_and_reports_invalid_values(campaign):
    suggestions = campaign.state.get_suggestions()
    [line] = suggestions.what_if({}).results
    expected = suggestions.table["hardness predicted"][0]
    assert float(line.predicted) == pytest.approx(expected, abs=0.1)
    assert "takes a number" in suggestions.what_if({"temperature": "hot"}).error
    assert "far from every" in suggestions.what_if({"temperature": "900"}).warnings[-1]
    assert suggestions.what_if({"filler": "-6"}).error == "'filler' cannot be negative"
    limited = suggestions.model.suggest(maximize="hardness", bounds={"minutes": (20, 60)}, count=1)
    assert "breaks the rule 20 <= minutes <= 60" in limited.what_if({"minutes": "61"}).warnings[0]


def test_start_is_called_best_bet_only_if_it_is_one(campaign):
    assert "<option>Recipe 1 (best bet)" in Screen(campaign).html
    campaign.change(count=1)
    assert campaign.next().table["purpose"].tolist() == ["best bet"]
    assert "<option>Run 151 (best bet)" in Screen(campaign).html
    campaign.next()
    html = Screen(campaign).html
    assert "<option>Run 152 (explore)" in html
    assert "best bet" not in html


def test_mixture_keeps_total_and_limits_and_refuses_other_values(campaign):
    screen, runs = Screen(campaign), campaign.runs[COMPONENTS]
    for name, position in [("resin", 1), ("filler", 1), ("resin", 0), ("hardener", 0.37)]:
        assert screen.change(name, position=position)["isAllowed"]
        values = pd.Series(screen.values)[COMPONENTS].astype(int)
        assert values.sum() == 100
        assert values.between(runs.min(), runs.max()).all()
    screen.change("filler", text="12.5")
    assert screen.values["filler"] == "12.5"
    assert sum(float(screen.values[name]) for name in COMPONENTS) == 100
    for text, message in [("-6", "outside 0 to 35"), ("hot", "not a number"), ("", "a number")]:
        assert message in screen.change("filler", text=text)["error"]
    assert screen.post("run").json == {"run": 151}
    added = campaign.runs.iloc[-1]
    assert (added.filler, added[COMPONENTS].sum(), added.purpose) == (12.5, 100, "own")


def test_slider_stops_where_the_other_components_reach_their_limits(jvm, tmp_path):
    table = create_table("ab").eval("c = 30 - a - b").eval("y = a - b").round(1)
    bounds = {"a": (0, 10), "b": (0, 10), "c": (0, 30)}
    screen = Screen(start_campaign(tmp_path, table, maximize="y", bounds=bounds))
    screen.change("c", position=0)
    assert screen.values == {"a": "10", "b": "10", "c": "10"}
    assert "cannot keep" in screen.change("c", text="5")["error"]


def test_planned_run_has_its_stored_prediction_until_results_arrive(jvm, tmp_path):
    table = (
        create_table("abcd").eval("y = a - (b - 5) ** 2 + sin(9 * c)").eval("z = a + cos(9 * d)")
    )
    options = {"maximize": "y", "require": "z < 9", "bounds": {"a": (0, 12)}, "count": 3}
    campaign = start_campaign(tmp_path, table, **options)
    stored = campaign.next().table
    screen = Screen(campaign)
    screen.change("b", text="1")
    screen.post("run")
    for (_, row), settings in zip(stored.iterrows(), screen.data["starts"], strict=False):
        profile = screen.post("profile", settings=settings).json
        assert profile["remarks"] == [f"These are the settings of run {row['run']}."]
        y, _, chance = (each["figure"]["data"][-1]["y"][0] for each in profile["rows"])
        assert (y, chance) == pytest.approx((row["y predicted"], row["chance"]), rel=1e-9)
        grid = get_progress(campaign).render_round()
        assert "{value} <small>{interval}</small>".format(**profile["rows"][0]) in grid
    campaign.record(32, {"y": 20, "z": 3})
    profile = screen.post("profile", settings=screen.data["starts"][0]).json
    assert "have changed since round 1 was planned" in profile["remarks"][1]


def test_decimal_commas_are_read_and_written_and_a_broken_rule_is_marked(jvm, tmp_path):
    table, notation = create_table("ab").eval("y = a + b / 3"), {"sep": ";", "decimal": ","}
    campaign = start_campaign(
        tmp_path, table, maximize="y", constraints="a + b <= 12.5", notation=notation
    )
    screen = Screen(campaign)
    screen.change("a", text="6,5")
    profile = screen.change("b", text="6,25")
    assert screen.values == {"a": "6,5", "b": "6,25"}
    assert profile["rows"][0]["value"].startswith("8,5")
    assert not profile["isAllowed"]
    assert profile["warnings"] == ["This breaks the rule a + b <= 12,5."]
    assert screen.change("b", text="6")["isAllowed"]
    run = screen.post("run").json["run"]
    assert campaign.state.runs.cells.loc[run, "a"] == "6,5"


def test_map_starts_at_an_interaction_of_minor_inputs_and_takes_any_pair(jvm, tmp_path):
    table = create_table("abcd", 50).eval("y = 4 * a + 3 * b + (c - 5) * (d - 5) / 3 + sin(99 * a)")
    campaign = start_campaign(tmp_path, table, maximize="y", count=1)
    screen = Screen(campaign)
    default = screen.post("map", response=0, pair=[]).json
    assert default["pair"] == [2, 3]
    assert default["caption"] == "The strongest interaction on y is c with d."
    z = np.array(screen.post("map", response=0, pair=[1, 0]).json["figure"]["data"][0]["z"])
    assert (z[0, -1] - z[0, 0], z[-1, 0] - z[0, 0]) == pytest.approx((30, 40), rel=0.15)
    assert screen.post("map", response=0, pair=[1, 1]).json["figure"] is None
    assert screen.post("map", response=5, pair=[]).status_code == 422
    assert screen.post("map", response="y").status_code == 400
    campaign.change(bounds={"a": (2, 3)})
    assert screen.post("run").json["isStale"]
    assert len(campaign.runs) == 50


def test_derived_constant_and_nuisance_inputs_have_no_control(jvm, tmp_path):
    table = create_table("abn").eval("ratio = a / (b + 1)").assign(lot=3).eval("y = ratio + n / 9")
    options = {"inputs": ["a", "b", "lot"], "derived": {"ratio": "a / (b + 1)"}, "nuisance": "n"}
    campaign = start_campaign(tmp_path, table, maximize="y", count=1, **options)
    screen = Screen(campaign)
    assert screen.names == ["a", "b"]
    screen.change("a", text="6")
    assert "ratio = 1.5; lot = 3" in screen.change("b", text="3")["remarks"][-1]
    screen.post("run")
    added = campaign.runs.iloc[-1]
    assert added[["a", "b", "ratio", "lot"]].tolist() == [6, 3, 1.5, 3]
    assert pd.isna(added.n)


def test_campaign_without_a_model_points_to_the_runs(tmp_path):
    campaign = Campaign.start(tmp_path / "all/c", bounds={"a": (0, 1)}, maximize="y")
    assert WhatIf.create(get_progress(campaign)) is None
    html = create_app(tmp_path / "all", "key").test_client().get("/key/c/c/what-if").text
    assert '<a href="/key/c/c/">Plan a round in Runs</a>' in html
