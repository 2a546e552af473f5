"""Levels that resemble numbers keep their text, from every source to every output."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo.advisor.table import read_table
from surrevo.advisor.table.read import read_cells
from surrevo.cli.main import main
from surrevo.errors import InputError

pytestmark = pytest.mark.usefixtures("jvm")

LOTS = ["1.1", "1.10", "007", "1e3", "(1)", "2,4", "12345678901234567", "12345678901234568"]


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_trials(lots, repeat_count=4):
    """Return trials in which y is 10 times the index of the lot, plus x."""
    indices = np.tile(np.arange(len(lots)), repeat_count)
    x = np.random.default_rng(0).random(len(indices)).round(2)
    cells = pd.Series([lots[index] for index in indices], dtype=object)
    return pd.DataFrame({"lot": cells, "x": x, "y": (10 * indices + x).round(2)})


def read_lots(path):
    return (
        read_table(path, labels="lot", sheet=1 if path.endswith(".xlsx") else None)
        .frame["lot"]
        .tolist()
    )


def get_levels(model):
    return model.data.schema.find_parameter("lot").levels


@pytest.fixture(scope="module")
def model(jvm):
    return surrevo.fit(make_trials(LOTS), "y", categories="lot")


@pytest.mark.parametrize("lots", [LOTS, ["1.1", "1.10"], ["1", "2", "3", "4", "5", "A"]], ids=str)
@pytest.mark.parametrize("source_type", ["file", "frame", "parsed"])
def test_levels_keep_their_text_from_every_source(lots, source_type):
    trials = make_trials(lots).astype(str)
    trials.to_csv("trials.csv", index=False)
    source = {"file": "trials.csv", "frame": trials, "parsed": read_cells(trials, ",")}[source_type]
    model = surrevo.fit(source, "y", categories="lot")
    assert sorted(get_levels(model)) == sorted(lots)
    assert len(model.data.x) == len(trials)
    assert model.data.notation.decimal == "."


@pytest.mark.parametrize("is_parsed", [False, True])
def test_levels_are_no_evidence_for_decimal_mark(is_parsed):
    Path("trials.csv").write_text('lot,x,y\n"2,4",1.234,1\n"2,5",2.345,2\n"2,4",3.456,3\n')
    table = read_table(read_table("trials.csv") if is_parsed else "trials.csv", categories="lot")
    assert table.frame["x"].tolist() == [1.234, 2.345, 3.456]
    assert table.notation.decimal == "."


@pytest.mark.parametrize("lots", [["1.100", "2.100"], ["1.5", "2.5"], ["1,5", "2,5"]], ids=str)
def test_levels_are_written_unchanged_beside_decimal_commas(lots):
    make_trials(lots, 6).to_csv("trials.csv", sep=";", decimal=",", index=False)
    arguments = ["--maximize", "y", "--category", "lot", "--count", "1", "--out", "next.csv"]
    assert main(["suggest", "trials.csv", *arguments]) == 0
    assert read_lots("next.csv") == lots[1:]


def test_ambiguous_number_is_a_level_in_trials_and_candidates():
    Path("trials.csv").write_text("lot;y\n" + "".join(f"{k % 3 + 1}.100;{k}\n" for k in range(8)))
    Path("list.csv").write_text("lot;index\n4.100;1\n")
    answer = surrevo.suggest("trials.csv", maximize="y", categories="lot", candidates="list.csv")
    assert answer.table["lot"].tolist() == ["4.100"]


def test_plain_numbers_remain_floats():
    make_trials([1, 2, 10, "n/a"]).to_csv("trials.csv", index=False)
    model = surrevo.fit("trials.csv", "y", categories="lot", blanks="drop")
    assert repr(get_levels(model)) == "(1.0, 2.0, 10.0)"


def test_levels_that_are_equal_as_numbers_are_reported(model):
    assert "different levels: '1.1', '1.10'." in " ".join(model.data.decisions)


def test_reloaded_model_predicts_each_level(model):
    model.save("model.json")
    points = pd.DataFrame({"lot": LOTS, "x": 0.5})
    points.to_csv("points.csv", index=False)
    expected = pytest.approx(10 * np.arange(len(LOTS)) + 0.5, abs=1)
    for source in (points, "points.csv", read_table("points.csv")):
        assert surrevo.load("model.json").predict(source)["y predicted"].to_numpy() == expected
    for output in ("predicted.csv", "predicted.xlsx"):
        assert main(["predict", "model.json", "points.csv", "--out", output]) == 0
        assert read_lots(output) == LOTS


def test_unknown_spelling_is_not_predicted_as_another_level(model):
    Path("points.csv").write_text("lot,x\n07,0.5\n")
    with pytest.raises(InputError, match="unknown level"):
        model.predict("points.csv")


@pytest.mark.parametrize(("given", "expected"), [*zip(LOTS, LOTS, strict=True), (7, "007")])
def test_options_select_one_level(model, given, expected):
    for options in (
        {"fixed": {"lot": given}},
        {"levels": {"lot": [given]}},
        {"constraints": f"lot == {given}"},
    ):
        assert model.suggest(maximize="y", count=1, **options).table["lot"].tolist() == [expected]


@pytest.mark.parametrize("output", ["next.csv", "next.xlsx"])
def test_flags_and_outputs_keep_level_text(capsys, output):
    make_trials(LOTS).to_csv("trials.csv", index=False)
    arguments = ["--maximize", "y", "--category", "lot", "--count", "1", "--out", output]
    arguments += ["--levels", "lot=1.1,1.10,007", "--constraint", "lot != 007"]
    assert main(["suggest", "trials.csv", *arguments]) == 0
    assert read_lots(output) == ["1.10"]
    assert "1.10" in capsys.readouterr().out.split()


@pytest.mark.parametrize("tried_lots", [["1.1", "1.2"], ["1.10", "1.2"]], ids=str)
def test_candidates_add_levels_with_their_text(tried_lots):
    lots = ["1.1", "1.10", "008", "A"]
    pd.DataFrame({"lot": lots, "x": 0.5}).to_csv("list.csv", index=False)
    answer = surrevo.suggest(
        make_trials(tried_lots), maximize="y", categories="lot", candidates="list.csv", count=4
    )
    assert sorted(answer.table["lot"]) == sorted(lots)


def test_properties_belong_to_the_level_with_that_text():
    properties = {"lot": {"1.1": 3, "1.10": 4, "007": 5, "7": 6}}
    model = surrevo.fit(make_trials(["1.1", "1.10", "007"]), "y", properties=properties)
    parameter = model.data.schema.find_parameter("lot")
    assert (
        dict(zip(parameter.levels, *parameter.properties.values(), strict=True))
        == properties["lot"]
    )


def test_numbered_nuisance_keeps_its_text_through_a_draft():
    trials = make_trials(["1.1", "1.10", "007"])
    surrevo.draft(trials, maximize="y", nuisance="lot").save("setup.toml")
    for options in ({"nuisance": "lot"}, {"setup": "setup.toml"}):
        assert get_levels(surrevo.fit(trials, "y", **options)) == ("1.1", "1.10", "007")


def test_blank_is_filled_with_the_level_of_that_value():
    model = surrevo.fit(make_trials(["007", "012", ""]), "y", categories="lot", blanks={"lot": 7})
    assert get_levels(model) == ("007", "012")


def test_word_among_levels_makes_column_categorical():
    trials = make_trials(["1.1", "1.10", "1.2"])
    answer = surrevo.suggest(trials, maximize="y", levels={"lot": ["1.1", "1.10", "A"]})
    assert get_levels(answer.model) == ("1.1", "1.10", "1.2")
    assert "1.10" in {*answer.table["lot"]} <= {"1.1", "1.10", "A"}


def test_mistyped_number_among_levels_is_rejected():
    with pytest.raises(InputError, match="takes a number"):
        surrevo.suggest(make_trials([40, 50, 60]), maximize="y", levels={"lot": [40, "5O"]})


def test_history_distinguishes_levels():
    history = make_trials(["1.1", "1.10"], 8)
    trials = make_trials(["1.1", "1.10"], 3).assign(y=lambda frame: frame["y"] + 1)
    model = surrevo.fit(trials, "y", categories="lot", history=history)
    [source_task] = model.models.source_tasks
    assert {each.name: each.levels for each in source_task.parameters}["lot"] == ("1.1", "1.10")


@pytest.mark.parametrize("lots", [LOTS, ["1.1", "1.10"], ["007", "012"]], ids=str)
def test_design_keeps_level_text(lots):
    table = surrevo.design(levels={"lot": lots}, bounds={"x": (0, 1)}, categories="lot", count=16)
    assert set(table["lot"]) == set(lots)
    levels = ",".join(f'"{lot}"' for lot in lots)
    arguments = ["--levels", f"lot={levels}", "--bounds", "x=0:1", "--category", "lot"]
    assert main(["design", *arguments, "--count", "16", "--out", "design.csv"]) == 0
    with Path("design.csv").open() as file:
        assert {row["lot"] for row in csv.DictReader(file)} == set(lots)


def test_design_returns_plain_numbers_as_numbers():
    options = {"levels": {"lot": [1, 2, 3]}, "bounds": {"x": (0, 1)}}
    assert surrevo.design(**options, categories="lot").equals(surrevo.design(**options))


def test_optimizer_keeps_level_text():
    optimizer = surrevo.Optimizer(
        minimize="y", levels={"lot": LOTS}, categories="lot", constraints="lot != 007"
    )
    assert {trial.params["lot"] for trial in optimizer.ask(7)} == set(LOTS) - {"007"}
    assert optimizer.add_trial({"lot": 1000}).params == {"lot": "1e3"}


def test_optimizer_keeps_level_text_of_candidates():
    candidates = pd.DataFrame({"lot": ["1.1", "1.10", "007"]})
    optimizer = surrevo.Optimizer(minimize="y", candidates=candidates, categories="lot")
    assert {trial.params["lot"] for trial in optimizer.ask(3)} == {*candidates["lot"]}
