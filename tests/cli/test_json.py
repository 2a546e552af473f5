"""`--json` on `design`, `suggest`, `predict` and `next`."""

import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo.cli.main import main

OUTCOME = 'σ "yield"'
SUGGEST = f"suggest runs.csv --maximize '{OUTCOME}' --category lot --count 2"
DESIGN = "design --bounds 'T (°C)=20:80' --levels lot=007,1.10 --category lot --result y --count 4"


@pytest.fixture(autouse=True)
def table(jvm, tmp_path, monkeypatch):
    """The parameter `support` has the name of a generated column."""
    monkeypatch.chdir(tmp_path)
    a, b = np.random.default_rng(0).random((2, 24)).round(2)
    frame = pd.DataFrame(
        {"support": a, "T (°C)": (20 + 60 * b).round(), "lot": ["007", "1.10"] * 12}
    )
    frame[OUTCOME] = (a + np.sin(3 * b)).round(3)
    frame.to_csv("runs.csv", index=False)
    return frame


def parse_strictly(text):
    return json.loads(text, parse_constant=lambda token: pytest.fail(f"{token} is not JSON"))


@pytest.fixture
def run_json(capsys):
    def run_command(command, expected_status=0):
        capsys.readouterr()
        assert main([*shlex.split(command), "--json"]) == expected_status
        return parse_strictly(capsys.readouterr().out)

    return run_command


def test_suggest_document_matches_the_python_api(run_json, table):
    document = run_json(f"{SUGGEST} --require '{OUTCOME} >= 1' --cost '2 * support' --out next.csv")
    expected = surrevo.suggest(
        "runs.csv",
        maximize=OUTCOME,
        categories="lot",
        count=2,
        require=f"{OUTCOME} >= 1",
        cost="2 * support",
    )
    assert document["verdict"] == vars(expected.verdict)
    assert (document["warnings"], document["notes"]) == (expected.warnings, expected.notes)
    for row, cells in zip(document["rows"], expected.table.to_dict("records"), strict=True):
        assert row["parameters"] == {name: cells[name] for name in ("support", "T (°C)", "lot")}
        assert row["predictions"] == {
            OUTCOME: {key: cells[f"{OUTCOME} {key}"] for key in ("predicted", "lower", "upper")}
        }
        for key, column in {"support": "support_", "chance": "chance", "cost": "cost"}.items():
            assert row[key] == cells[column]
        assert ", ".join(map(str, row["nearest_rows"])) == cells["nearest rows"]
    best, cheapest = document["best_measured"]
    assert best["results"] == {OUTCOME: table[OUTCOME].max()}
    assert best["rows"] == [table[OUTCOME].idxmax() + 2]
    assert (cheapest["goal"], cheapest["meets_requirements"]) == ("cost", True)
    assert cheapest["cost"] == 2 * table["support"][table[OUTCOME] >= 1].min()
    written = pd.read_csv("next.csv")["support"].tolist()
    assert written == [row["parameters"]["support"] for row in document["rows"]]


def test_design_document_matches_the_output_file(run_json):
    document = run_json(f"{DESIGN} --batches 2 --out design.csv")
    expected = pd.read_csv("design.csv", dtype={"lot": str})
    assert [row["parameters"] for row in document["rows"]] == (
        expected[["T (°C)", "lot"]].to_dict("records")
    )
    assert {*expected["lot"]} == {"007", "1.10"}
    assert [row["batch"] for row in document["rows"]] == [1, 1, 2, 2]
    assert document["results"] == ["y"]


def test_predict_returns_null_predictions_for_invalid_rows(run_json):
    model = surrevo.fit("runs.csv", OUTCOME, categories="lot")
    model.save("model.json")
    lines = ["id,support,T (°C),lot", 'é\\1,"0,5",40,007', "b,inf,50,1.10", 'c,"0,25",,9']
    Path("rows.csv").write_text("\n".join(lines), encoding="utf-8")
    first, second, third = run_json("predict model.json rows.csv --out predicted.csv")["rows"]
    assert first["parameters"] == {"support": 0.5, "T (°C)": 40, "lot": "007"}
    assert first["cells"] == {"id": "é\\1", **first["parameters"]}
    expected = model.predict(pd.DataFrame([first["parameters"]])).iloc[0]
    for key, value in first["predictions"][OUTCOME].items():
        assert value == pytest.approx(expected[f"{OUTCOME} {key}"], abs=1e-3)
    assert (second["row"], second["support"]) == (3, "no usable support")
    assert second["predictions"] == {OUTCOME: dict.fromkeys(["predicted", "lower", "upper"])}
    assert third["parameters"] == {"support": 0.25, "T (°C)": None, "lot": None}
    assert (third["cells"]["T (°C)"], third["cells"]["lot"]) == (None, "9")
    assert len(pd.read_csv("predicted.csv")) == 3


def test_next_document_matches_stored_runs_and_the_shared_schema(run_json):
    options = {"bounds": {"a": (0, 1)}, "levels": {"lot": ["007", "1.10"]}, "categories": "lot"}
    campaign = surrevo.Campaign.start("c", maximize="y", **options)
    design = run_json("next c --count 8")
    for row in design["rows"]:
        campaign.record(row["run"], {"y": np.sin(4 * row["parameters"]["a"])})
    with Path("c/runs.csv").open("a") as sheet:
        sheet.write(",,,,wrong\n")
    planned_round = run_json("next c --count 2")
    assert (design["round"], planned_round["round"]) == (1, 2)
    assert "wrong" in planned_round["warnings"][0]
    assert planned_round["verdict"] == vars(campaign.rounds[-1].verdict)
    runs = campaign.runs.set_index("run")
    for row in design["rows"] + planned_round["rows"]:
        assert row["parameters"] == runs.loc[row["run"], ["a", "lot"]].to_dict()
        assert row["purpose"] == runs.at[row["run"], "purpose"]
    assert [row["predictions"]["y"]["predicted"] for row in planned_round["rows"]] == (
        campaign.rounds[-1].table["y predicted"].tolist()
    )
    for other_document in (design, run_json(DESIGN), run_json(SUGGEST)):
        assert (list(other_document), list(other_document["rows"][0])) == (
            list(planned_round),
            list(planned_round["rows"][0]),
        )


@pytest.mark.parametrize("command", [SUGGEST, "next c"])
def test_open_questions_are_listed_and_never_prompted_for(table, command, capsys, monkeypatch):
    table[OUTCOME] = table[OUTCOME].astype(object).mask(table.index == 3, "gone")
    table.to_csv("runs.csv", index=False)
    surrevo.Campaign.start("c", "runs.csv", maximize=OUTCOME, categories="lot")
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n\n\n"))
    for stream in sys.stdin, sys.stderr:
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert main([*shlex.split(command), "--json"]) == 2
    output = capsys.readouterr()
    [question] = (document := parse_strictly(output.out))["questions"]
    assert (question["topic"], question["subject"], document["rows"]) == ("word", "gone", [])
    assert question["drafted"] in question["choices"]
    assert output.err.startswith("surrevo: error:")
    assert sys.stdin.tell() == 0


@pytest.mark.parametrize(
    "command",
    ["suggest runs.csv --maximize z", f"{DESIGN} --out runs.csv", "predict no.json a", "next no"],
)
def test_error_prints_no_document(command, capsys):
    assert main([*shlex.split(command), "--json"]) == 2
    output = capsys.readouterr()
    assert (output.out, output.err[:15]) == ("", "surrevo: error:")


def test_ascii_stdout_preserves_non_ascii_column_names():
    command = [*shlex.split(SUGGEST), "--json", "--verbose", "--save-model", "model.json"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([sys.executable, "-m", "surrevo", *command], env=environment)
    [row, _] = parse_strictly(output)["rows"]
    assert (list(row["predictions"]), list(row["parameters"])[1]) == ([OUTCOME], "T (°C)")
    assert Path("model.json").exists()
