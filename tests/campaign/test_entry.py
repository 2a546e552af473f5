"""Every value is checked when it is entered, and its text is kept."""

import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surrevo import Campaign, InputError
from surrevo.campaign import snapshot
from surrevo.cli.main import main

LEVELS = ["1.1", "1.10", "007", "1e3", "(1)", "2,4", "12345678901234567", "12345678901234568"]
INVALID_ENTRIES = [
    ("y", "412 388"),
    ("y", "7l.5"),
    ("y", "74..0"),
    ("y", "O.5"),
    ("y", "inf"),
    ("y", "1e999"),
    ("y", "715"),
    ("y", "1,250"),
    ("y", "3 kg"),
    ("Resin (g)", "1O.3"),
    ("Resin (g)", "ten"),
    ("Resin (g)", "0.01 kg"),
    ("Resin (g)", "<5"),
    ("coats", "2.5"),
    ("c", "R"),
]


@pytest.fixture
def campaign(tmp_path):
    bounds = {"Resin (g)": (0, 20), "coats": (1, 4), "y": (0, 100)}
    options = {"maximize": "y", "bounds": bounds, "levels": {"c": ["P", "Q"]}, "integers": "coats"}
    (campaign := Campaign.start(tmp_path / "c", **options)).next(6)
    campaign.record(1, {"y": 50})
    return campaign


@pytest.mark.parametrize(("column", "text"), INVALID_ENTRIES)
def test_invalid_text_is_refused_by_every_route(campaign, open_sheet, capsys, column, text):
    expected, location = campaign.runs, f"run 2, {column}: "
    with pytest.raises(InputError) as raised:
        campaign.record(2, {column: text}, note="with it")
    assert (raised.value.row, raised.value.column) == (2, column)
    with pytest.raises(InputError) as raised:
        campaign.add({column: text})
    assert raised.value.column == column
    with pytest.raises(InputError) as raised:
        campaign.import_results(pd.DataFrame({"run": [2], column: [text]}))
    assert location in str(raised.value)
    assert main(["record", str(campaign.directory.path), "2", f"{column}={text}"]) == 2
    assert location in capsys.readouterr().err
    sheet = open_sheet(campaign).set(2, **{column: text})
    pd.DataFrame(sheet.rows).to_csv(sheet.path, index=False)
    assert campaign.warnings[0].startswith(location.replace("run", "Run"))
    pd.testing.assert_frame_equal(campaign.runs, expected)


@pytest.mark.parametrize(
    ("name", "bounds", "invalid", "valid"),
    [
        ("mass (g)", None, "500 mg", "0.5 g"),
        ("y", None, "2 phases", "2 g/L"),
        ("y", ("0%", "100%"), "450%", "45%"),
        ("y", (0, 100), "4500%", "45%"),
        ("y", (0, 1), "450%", "45%"),
    ],
)
def test_first_result_is_checked_too(tmp_path, name, bounds, invalid, valid):
    all_bounds = {"a": (0, 1)} | ({name: bounds} if bounds else {})
    campaign = Campaign.start(tmp_path / "c", maximize=name, bounds=all_bounds)
    with pytest.raises(InputError, match=invalid):
        campaign.add({name: invalid})
    assert campaign.add({name: valid}) == 1


def test_recorded_only_column_takes_codes_but_no_mistyped_number(campaign):
    campaign.change("sample", measured="sample")
    texts = ["12", "B12", "S-001", "2026-03-04", "14:30"]
    with pytest.raises(InputError, match="412 388"):
        campaign.record(6, {"sample": "412 388"})
    campaign.edit({(run, "sample"): text for run, text in enumerate(texts, 1)})
    assert campaign.state.runs.cells["sample"][:5].tolist() == texts


def test_infinity_is_refused_and_nan_is_blank(campaign):
    for value in (math.inf, -math.inf):
        with pytest.raises(InputError, match="run 1, y: a number must be finite"):
            campaign.record(1, {"y": value})
    campaign.record(1, {"y": math.nan})
    assert (campaign.runs.y.count(), campaign.runs.status[0]) == (0, "planned")


@pytest.mark.parametrize(
    ("column", "text", "value"),
    [
        ("Resin (g)", "10.3 g", 10.3),
        ("Resin (g)", "20.3", 20.3),
        ("y", "50.0 ± 1.0", 50),
        ("y", "71,50", 71.5),
        ("y", "100.4", 100.4),
        ("c", "q", "Q"),
    ],
)
def test_text_is_kept_beside_its_value(campaign, column, text, value):
    campaign.record(2, {column: text})
    state = Campaign(campaign.directory.path).state
    assert state.snapshot.get_cell(2, column).text == text
    assert state.runs.values[column][2] == state.runs.typed_table.frame[column][2] == value


def test_words_and_censored_results_reach_the_model(campaign):
    campaign.edit({(2, "y"): "<0,5", (3, "y"): "gelled at 5 min", (4, "y"): "n/a"})
    table = campaign.state.runs.typed_table
    assert campaign.runs.y[1:4].tolist() == ["<0.5", "gelled at 5 min", "n/a"]
    assert (table.frame.y[2], table.censored["y"][2]) == (0.5, -1)


def test_imported_uncertainty_is_kept_as_text(jvm, tmp_path):
    table = pd.DataFrame({"a": range(8), "y": [f"{50 + k % 3}.0 ± 1.0" for k in range(8)]})
    campaign = Campaign.start(tmp_path / "c", table, maximize="y")
    campaign.next(1)
    assert pd.read_csv(campaign.directory.sheet).y[:8].tolist() == table.y.tolist()
    assert campaign.runs.y[:3].tolist() == [50, 51, 52]


@pytest.mark.parametrize("is_imported", [False, True])
def test_levels_that_look_like_numbers_are_kept_as_typed(jvm, tmp_path, is_imported):
    options = {"maximize": "y", "bounds": {"a": (0, 1)}, "categories": "lot"}
    if is_imported:
        table = pd.DataFrame({"lot": LEVELS * 2, "a": [k * 7 % 16 / 16 for k in range(16)]})
        table.assign(y=None).to_csv(tmp_path / "t.csv", index=False)
        campaign = Campaign.start(tmp_path / "c", tmp_path / "t.csv", **options)
    else:
        (campaign := Campaign.start(tmp_path / "c", levels={"lot": LEVELS}, **options)).next(16)
    rows = campaign.runs.itertuples()
    campaign.edit({(row.run, "y"): row.a + 5 * (row.lot == "1.10") for row in rows})
    assert campaign.next(1).table.lot.tolist() == ["1.10"]
    assert set(campaign.runs.lot) == set(LEVELS)
    assert pd.read_csv(campaign.directory.sheet, dtype=str).lot.tolist() == [*campaign.runs.lot]


@pytest.mark.parametrize("note", ["400 0.12345\n" * 40, "'=1+1", "=1+1", "-", "x" * 30_000])
def test_note_is_kept_through_the_sheet(planned_campaign, open_sheet, note):
    planned_campaign.record(1, note=note)
    sheet = open_sheet(planned_campaign)
    assert not sheet.get_row(1)["note"].startswith("=")
    sheet.set(2, y="20").save()
    campaign = Campaign(planned_campaign.directory.path)
    assert (campaign.runs.note[0], campaign.runs.y[1], campaign.warnings) == (note.strip(), 20, [])


@settings(max_examples=25)
@given(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(" \n"), max_size=9))
def test_note_round_trips(tmp_path_factory, spreadsheet_class, note):
    campaign = Campaign.start(tmp_path_factory.mktemp("notes"), maximize="y", bounds={"a": (0, 1)})
    campaign.add({"a": 0.5, "note": note})
    spreadsheet_class(campaign.directory.sheet).set(1, y="2").save()
    assert Campaign(campaign.directory.path).state.runs.cells.note[1] == note.strip()


def test_runs_beyond_the_limit_are_refused(planned_campaign, open_sheet, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_RUNS", 7)
    with pytest.raises(InputError, match="can have 7 runs; got 8"):
        planned_campaign.next(2)
    assert planned_campaign.add() == 7
    open_sheet(planned_campaign).append(a="1", b="2", c="P").save()
    assert "can have 7 runs; got 8" in planned_campaign.warnings[0]
