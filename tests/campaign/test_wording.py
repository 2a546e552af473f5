"""The advisor's sentences in the terms of a campaign's page."""

from dataclasses import replace

import pytest

from surrevo import Campaign
from surrevo.campaign.state import State
from surrevo.campaign.wording import CampaignWording, reword_for_page
from surrevo.config.options import OPTIONS

TRUST_LABEL, STEP_LABEL = (OPTIONS[keyword].form[0].label for keyword in ("trust", "steps"))


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    options = {"bounds": {"row spacing": (0, 1)}, "levels": {"grade": ["recipe 2", "v1.5"]}}
    campaign = Campaign.start(tmp_path_factory.mktemp("wording") / "c", maximize="y", **options)
    campaign.next(2)
    campaign.next(3)
    return campaign


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rows 4, 7 differ from every row.", "Runs 4, 7 differ from every run."),
        ("run row 4 again", "do run 4 again"),
        ("run recipe 1, whose chance is 80%", "do run 3, whose chance is 80%"),
        ("least sure: recipe 1, 3.", "least sure: runs 3, 5."),
        ("9.5 for recipe 1, 10 for recipe 3", "9.5 for run 3, 10 for run 5"),
        ("If not, give --trust ROW.", f"If not, use “{TRUST_LABEL}” in Setup."),
        ("--step gives others", f"“{STEP_LABEL}” in Setup gives others"),
        ("To set one, give --settable COL.", "To set one, use Setup."),
        ("the rule `a b` <= 2, with quotes or backticks", "the rule a b <= 2, with quotes"),
        ("row spacing is 'row 3' with recipe 2", "row spacing is 'row 3' with recipe 2"),
    ],
)
def test_sentence_names_runs_and_controls_and_keeps_the_users_text(campaign, text, expected):
    assert reword_for_page([text], campaign.state, campaign.rounds[-1]) == [expected]


def test_recipe_keeps_its_number_without_a_round(campaign):
    assert reword_for_page(["run recipe 1"], campaign.state) == ["run recipe 1"]


def test_numbers_get_the_decimal_comma_and_levels_do_not(campaign):
    state = State(campaign.state.path, replace(campaign.state.snapshot, decimal=","))
    actual = CampaignWording(state).reword("v1.5 gives 1.5 in 1,200 rows.")
    assert actual == "v1.5 gives 1,5 in 1\N{THIN SPACE}200 runs."
