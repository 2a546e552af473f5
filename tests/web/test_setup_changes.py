"""Editing a setup on the page: columns, mixtures, levels, notation and invalid stored options."""

import pandas as pd
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from surrevo import Campaign
from surrevo.web.to_fields import build_form_values

TABLE = pd.DataFrame(
    {
        "a": [1, 8, 11, 4, 2, 12, 6, 3, 10, 7, 5, 8],
        "b": [3, 9, 1, 7, 6, 4, 2, 8, 5, 2, 7, 4],
        "c": list("PQR") * 4,
    }
).eval("y = a + 0.5 - (b - 5) ** 2 / 4\nz = a * b % 7 + 0.5")
OPTIONS = {"inputs": list("abc"), "maximize": "y", "measured": "z"}
DESIGN_FORM = {
    **{"0.name": "a", "0.role": "number", "0.low": "1", "0.high": "9"},
    **{"1.name": "y", "1.role": "result", "1.goal": "maximize"},
}
OPTION_VALUES = {
    "inputs": [["a", "b", "c"], ["c", "B", "a"]],
    "rules": [[]],
    "log_scale": [[], ["b"]],
    "bounds": [{"b": [0.5, 10], "a": ["", 20]}, {"A": [1.125, 12.0]}],
    "levels": [{"c": ["R", "P", "Q", "water, ethanol"]}],
    "require": ["1 <= z <= 6.5", ["z <= 9", "y>=-3"], ["z + y >= 1.5"]],
    "constraints": [["a*b <= 50.5", "b+a == 12"], "c != P"],
    "words": [{"gel": "failed", "z": {"trace": 0.05}}],
    "blanks": ["drop", {"a": 0}],
    "derived": [{"ratio": "0.5 * a / b"}],
    "cost": ["0.5 * a"],
    "tolerance": [{"a": 0.25}],
    "explore": [True, False],
    "method": ["auto"],
    "min_chance": [0.9, "85%"],
    "count": [3],
    "same": ["c"],
    "history": [[]],
    "leave_out": [[2, {"row": 4, "column": "a", "value": 4}]],
}
GOALS = [
    {"maximize": ["z", "y"]},
    {"maximize": "y", "results": ["z"]},
    {"minimize": ["z - y", "y", "y + 0.5 * z"]},
    {"target": {"z - y": 2.5, "y": 5}},
]


@pytest.fixture
def client(setup_client):
    return setup_client


@pytest.fixture
def campaign(jvm, tmp_path):
    return Campaign.start(tmp_path / "c", TABLE, **OPTIONS)


@pytest.fixture
def submit(client):
    """Return a function that posts a campaign's form with `changes`, and returns the JSON."""

    def submit_form(campaign, changes):
        state = campaign.state
        values = build_form_values(state) | {"setup_version": state.setup_version} | changes
        url = f"/key/c/{campaign.directory.path.name}/setup"
        return client.post(url, data=values, headers={"Accept": "application/json"}).json

    return submit_form


def start_with_commas(directory, **options):
    TABLE.to_csv(path := directory.with_suffix(".csv"), sep=";", decimal=",", index=False)
    return Campaign.start(directory, path, **options)


@settings(
    max_examples=12,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(GOALS),
    st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in OPTION_VALUES.items()}),
    st.booleans(),
)
def test_saving_changes_only_the_edited_option(submit, tmp_path, goals, options, has_commas):
    directory = tmp_path / f"c{len(list(tmp_path.iterdir()))}"
    campaign = start_with_commas(directory) if has_commas else Campaign.start(directory, TABLE)
    campaign.replace_setup(goals | options)
    before = campaign.state
    assume(not before.setup.questions)  # Saving answers those.
    assert "location" in submit(campaign, {})
    assert campaign.state.version == before.version
    assert "location" in submit(campaign, {"seed": "7"})
    after = campaign.state
    assert {key: after.options[key] for key in before.options} == before.options
    assert after.options.keys() - before.options.keys() <= {
        *("seed", "inputs", "measured", "categories")
    }
    assert (after.options["seed"], after.setup.roles) == (7, before.setup.roles)


def test_saving_stores_the_drafted_answers(submit, tmp_path):
    campaign = Campaign.start(tmp_path / "c", TABLE.assign(a=range(1, 13)), maximize=["y", "z"])
    assert [question.subject for question in campaign.setup.questions] == ["a"]
    assert submit(campaign, {}) == {"location": "/key/c/c/"}
    assert (campaign.setup.questions, campaign.state.options["ignore"]) == ((), ["a"])


def test_editing_one_entry_keeps_the_order_and_the_other_entries(submit, tmp_path):
    options = {"maximize": ["z", "y"], "blanks": 0, "log_scale": ["b"], "inputs": list("abc")}
    campaign = Campaign.start(tmp_path / "c", TABLE, **options)
    submit(campaign, {"formula0.text": "y * z", "0.blank": "drop", "1.log_scale": ""})
    actual = campaign.state.options
    assert (actual["maximize"], actual["log_scale"]) == (["z", "y", "y * z"], [])
    assert (actual["blanks"]["a"], actual["blanks"]["b"]) == ("drop", 0)


@pytest.mark.parametrize(
    ("changes", "expected_field", "expected_message"),
    [
        ({"0.low": "", "0.high": ""}, "0.low", "give the range"),
        ({"0.high": ""}, "0.high", "both of its bounds"),
        ({"0.high": "1,250"}, "0.high", "write 1250 or 1.250"),
        ({"2.name": "c", "2.role": "category"}, "2.levels", "list the choices"),
        ({"2.name": "A ", "2.role": "number"}, "2.name", "'a' already"),
        ({"2.name": "", "2.role": "number", "2.low": "1"}, "2.name", "a name"),
        ({"1.goal": ""}, "results", "choose a goal"),
        ({"constraints": "a + typo <= 5"}, "constraints", "'typo'"),
        ({"mixture0.parts": "0", "mixture0.total": "9"}, "mixture0.parts", "two parts"),
        (
            {"2.name": "b", "2.role": "number", "2.low": "1", "2.high": "2"}
            | {"mixture0.parts": "0 2", "mixture0.total": "100"},
            "mixture0.total",
            "100",
        ),
    ],
)
def test_incomplete_design_is_refused_at_its_field(
    submit, tmp_path, changes, expected_field, expected_message
):
    campaign = Campaign.start(tmp_path / "c")
    response = submit(campaign, DESIGN_FORM | changes)
    assert response["field"] == expected_field, response
    assert expected_message in response["error"]
    assert not campaign.state.options


def test_mixture_is_stored_as_a_constraint_and_shown_as_a_mixture(submit, tmp_path):
    campaign = Campaign.start(tmp_path / "c")
    parts = {"2.name": "Cu/Zn", "2.role": "number", "3.name": "oil (%)", "3.role": "number"}
    mixture = {"mixture0.parts": "0 2 3", "mixture0.total": "20"}
    assert "location" in submit(campaign, DESIGN_FORM | parts | mixture)
    table = campaign.next(4).table
    assert table[["a", "Cu/Zn", "oil (%)"]].sum(axis=1).tolist() == pytest.approx([20] * 4)
    values = build_form_values(campaign.state)
    assert [values[key] for key in (*mixture, "constraints")] == ["0 1 2", "20", ""]


def test_result_whose_name_resembles_a_formula_is_one_column(submit, tmp_path):
    campaign = Campaign.start(tmp_path / "c")
    assert "location" in submit(campaign, DESIGN_FORM | {"1.name": "L* value"})
    assert list(campaign.next(3).table) == ["run", "a", "L* value"]
    assert "location" in submit(
        campaign, {"1.goal": ""} | {"2.name": "y", "2.role": "result", "2.goal": "minimize"}
    )
    assert campaign.state.modelled_outcomes == ["y"]


def test_typed_levels_are_added_to_the_observed_ones(submit, tmp_path):
    table = TABLE.assign(c=["P", "Q", "p", None] * 3)
    campaign = Campaign.start(tmp_path / "c", table, **OPTIONS, blanks={"c": "none"})
    shown = build_form_values(campaign.state)["2.levels"]
    submit(campaign, {"2.levels": f"{shown}\r\nwater, ethanol\r\n1,4-dioxane"})
    assert campaign.state.options["levels"] == {
        "c": [*"PQ", "none", "water", "ethanol", "1,4-dioxane"]
    }


def test_formula_goals_and_words_of_one_result_have_fields(submit, campaign):
    changes = {"formula0.text": "y - z", "formula0.goal": "minimize"}
    changes |= {"formula1.text": "y + z", "formula1.goal": "target", "formula1.target": "4"}
    changes |= {"word0.text": "nd", "word0.column": "3", "word0.meaning": "low"}
    assert "location" in submit(campaign, changes)
    options = campaign.state.options
    assert (options["minimize"], options["target"]) == (["y - z"], {"y + z": 4})
    assert options["words"] == {"y": {"nd": "low"}}
    assert build_form_values(campaign.state).items() >= changes.items()


def test_form_uses_decimal_commas(submit, client, tmp_path):
    campaign = start_with_commas(tmp_path / "c", **OPTIONS)
    changes = {"0.low": "1,125", "3.least": "0,5", "cost": "0,25 * a", "0.step": "0,125"}
    assert "location" in submit(campaign, changes)
    options = campaign.state.options
    assert (options["bounds"], options["require"]) == ({"a": [1.125, ""]}, ["y >= 0.5"])
    assert options["cost"] == "0.25 * a"
    assert build_form_values(campaign.state).items() >= changes.items()
    assert "<b>0,5 to 12,25</b>" in client.get("/key/c/c/setup").text
    assert submit(campaign, {"0.high": "1.250"})["field"] == "0.high"


def test_new_input_needs_its_value_in_the_existing_runs(submit, campaign):
    column = {"5.name": "pH", "5.role": "number", "5.low": "5", "5.high": "9"}
    for earlier, message in (("", "in the 12 runs so far?"), ("neutral", "neutral")):
        response = submit(campaign, column | {"5.earlier": earlier})
        assert (response["field"], message in response["error"]) == ("5.earlier", True)
    assert submit(campaign, column | {"5.earlier": "7"}) == {"location": "/key/c/c/"}
    assert campaign.runs.pH.tolist() == [7] * 12
    planned = campaign.next(3).table.pH
    assert planned.between(5, 9).all()
    assert planned.nunique() > 1


def test_new_result_with_a_requirement_is_accepted(submit, campaign):
    column = {"5.name": "gloss", "5.role": "result", "5.least": "80"}
    assert submit(campaign, column) == {"location": "/key/c/c/"}
    assert campaign.state.options["require"] == ["gloss >= 80"]
    assert len(campaign.next(2).table) == 2


def test_renaming_rewrites_cells_formulas_and_plans_until_undone(submit, tmp_path):
    options = {"constraints": ["a + b <= 20", "c != P"], "cost": "2 * a", "require": "y >= 0"}
    campaign = Campaign.start(tmp_path / "c", TABLE, **OPTIONS, **options, steps={"a": 1})
    predicted = campaign.next(1).table["y predicted"].tolist()
    runs, text = campaign.runs, campaign.directory.setup.read_text()
    assert "location" in submit(campaign, {"0.name": "Cu/Zn", "3.name": "yield"})
    pd.testing.assert_frame_equal(campaign.runs, runs.rename(columns={"a": "Cu/Zn", "y": "yield"}))
    actual = campaign.state.options
    assert actual["constraints"] == ["`Cu/Zn` + b <= 20", "c != P"]
    assert (actual["cost"], actual["require"]) == ("2 * `Cu/Zn`", ["yield >= 0"])
    assert (actual["steps"], actual["maximize"]) == ({"Cu/Zn": 1}, ["yield"])
    assert campaign.rounds[0].table["yield predicted"].tolist() == predicted
    assert campaign.undo() == "renaming 'a' to 'Cu/Zn', renaming 'y' to 'yield'"
    pd.testing.assert_frame_equal(campaign.runs, runs)
    assert campaign.directory.setup.read_text() == text
    assert campaign.rounds[0].table["y predicted"].tolist() == predicted


def test_sheet_saved_after_a_renaming_loses_no_value(submit, campaign):
    stale = campaign.directory.sheet.read_text()
    submit(campaign, {"3.name": "yield"})
    campaign.directory.sheet.write_text(stale.replace(",P,0.5,", ",P,123.5,", 1))
    assert campaign.runs["yield"].count() == 12
    assert campaign.runs["y"].dropna().tolist() == [123.5]
    assert "runs.csv added the column 'y'." in campaign.warnings


def test_removed_column_is_restored_by_undo(submit, client, campaign):
    runs = campaign.runs
    assert "location" in submit(campaign, {"1.removed": "on"})
    assert ("b" in campaign.runs, campaign.state.options["inputs"]) == (False, ["a", "c"])
    assert "Undo removing &#39;b&#39;" in client.get("/key/c/c/setup").text
    assert client.post("/key/c/c/setup/undo", data={"version": "stale"}).status_code == 422
    client.post("/key/c/c/setup/undo", data={"version": campaign.state.version})
    pd.testing.assert_frame_equal(campaign.runs, runs)


def test_removed_column_in_a_formula_is_not_taken_for_a_prefix(submit, tmp_path):
    table = TABLE.rename(columns={"b": "acid"})
    campaign = Campaign.start(tmp_path / "c", table, maximize="y", constraints="a <= 9")
    response = submit(campaign, {"0.removed": "on"})
    assert (response["field"], "removed column 'a'" in response["error"]) == ("constraints", True)


@pytest.mark.parametrize(
    ("line", "changes"),
    [
        ('ignore = ["deleted"]', {}),
        ("steps = {y = 1}", {}),
        ('leave_out = [{row = 1, column = "absent", value = 1}]', {"exclusion0.removed": "on"}),
    ],
)
def test_saving_drops_an_invalid_entry_that_has_no_field(submit, campaign, line, changes):
    path = campaign.directory.setup
    path.write_text(f"{path.read_text()}\n{line}\n")
    assert "location" in submit(campaign, changes)
    assert not campaign.state.options.get(line.split()[0])
    assert campaign.setup.results == ("y",)


def test_stale_form_is_saved_only_when_submitted_again(submit, campaign):
    response = submit(campaign, {"seed": "3", "setup_version": "stale"})
    assert ("meanwhile" in response["error"], "seed" in campaign.state.options) == (True, False)
    assert "location" in submit(campaign, {"seed": "3"} | response["values"])


@pytest.mark.parametrize("table", [None, TABLE])
@pytest.mark.parametrize(
    "line",
    [
        'inputs = ["a", "missing"]',
        "inputs = [99]",
        "bounds = 3",
        "bounds = {a = [1, 2, 3], b = {x = 1}}",
        "levels = {c = [], a = 5}",
        "words = [1]",
        "require = [5]",
        'derived = {d = "q +"}',
        'target = "z"',
        'trust = "x"',
        'count = "many"',
        'errors = {y = "missing"}',
        'history = "absent.csv"',
    ],
)
def test_invalid_setup_file_locks_no_screen(client, submit, tmp_path, table, line):
    options = {"bounds": {"a": (1, 9)}} if table is None else {}
    campaign = Campaign.start(tmp_path / "c", table, maximize="y", **options)
    campaign.directory.setup.write_text(f'campaign_format = 2\nmaximize = ["y"]\n{line}\n')
    assert client.get("/key/c/c/setup").status_code == 200
    assert "Cannot be opened" not in client.get("/key/").text
    response = submit(campaign, {})
    assert "location" in response or response["field"], response
