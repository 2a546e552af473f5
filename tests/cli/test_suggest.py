import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from surrevo.cli.main import main

pytestmark = pytest.mark.usefixtures("jvm")

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def _change_to_directory_with_trials(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "simulated_coating.csv", tmp_path / "trials.csv")
    monkeypatch.chdir(tmp_path)


def run_in_subprocess(*arguments, thread_count):
    command = [sys.executable, "-m", "surrevo", "suggest", *arguments]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": str(thread_count), "PYTHONUTF8": "1"}
    environment["PYTHONHASHSEED"] = str(thread_count)
    return subprocess.check_output(command, env=environment, encoding="utf-8")


def test_suggestions_exceed_every_trial_of_the_example():
    script = runpy.run_path(str(EXAMPLES / "make_example_table.py"))
    trials = pd.read_csv("trials.csv")
    assert main(["suggest", "trials.csv", "--maximize", "hardness", "--out", "next.csv"]) == 0
    compute_true_hardness = script["compute_true_hardness"]
    assert (
        compute_true_hardness(pd.read_csv("next.csv")).mean() > compute_true_hardness(trials).max()
    )


def test_flags_constrain_the_suggestions(capsys):
    pd.read_csv("trials.csv").to_csv("odd.csv", sep=";", decimal=",", index=False)
    options = (
        "--target hardness=60 --ignore minutes --fix solvent=ethanol --bounds temp=100: "
        "--step temp=20 --constraint filler>=2*hardener --count 3 --seed 4 --decimal , --header "
        "--encoding ascii --out out/next.xlsx --report out/report.html"
    )
    assert main(["suggest", "odd.csv", *options.split()]) == 0
    suggestions = pd.read_excel("out/next.xlsx", engine="openpyxl")
    assert suggestions[["sample", "minutes", "hardness"]].isna().all(axis=None)
    assert suggestions.solvent.tolist() == ["ethanol"] * 3
    assert set(suggestions.temperature) <= {100, 120, 140, 160, 180}
    assert (suggestions.filler >= 2 * suggestions.hardener).all()
    assert (suggestions.resin + suggestions.hardener + suggestions.filler == 100).all()
    assert "Held-out error" in Path("out/report.html").read_text(encoding="utf-8")
    assert "Recipes to bring hardness to 60" in capsys.readouterr().out


def test_output_is_identical_across_processes_thread_counts_and_saved_model():
    objective_flags = ["--maximize", "-1", "--count", "2", "--step", "minutes=0"]
    runs = [("trials.csv", "--save-model", "m.json"), ("trials.csv",), ("m.json",)]
    outputs = {
        (
            run_in_subprocess(*run, *objective_flags, "--out", "next.csv", thread_count=k),
            Path("next.csv").read_text(),
        )
        for run, k in zip(runs, (1, 2, 2), strict=True)
    }
    assert len(outputs) == 1


def test_suggestions_are_printed_when_the_disk_is_full(capsys, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    arguments = "suggest trials.csv --maximize hardness --candidates trials.csv --out next.csv"
    assert main(arguments.split()) == 2
    out, error = capsys.readouterr()
    assert "candidate row" in out
    assert error.startswith("surrevo: error: cannot write")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trials.csv", "give a goal"),
        ("missing.csv --maximize y", "missing.csv"),
        ("missing.json --maximize y", "cannot read missing.json"),
        ("missing.json --maximize y --ignore a", "cannot be changed for a saved model: ignore"),
        ("trials.csv --maximize hardnes5", "nearest are 'hardness'"),
        ("trials.csv --target hardness", "--target takes a column"),
        ("trials.csv --target hardness=nan", "finite"),
        ("trials.csv --maximize hardness --bounds resin=5", "LOW:HIGH"),
        ("trials.csv --maximize hardness --step resin=0,5", "decimal point"),
        ("trials.csv --maximize hardness --fix resin=1 --fix resin=2", "twice"),
        ("trials.csv --maximize hardness --out ./trials.csv", "is an input"),
        ("trials.csv --maximize hardness --out trials.csv/next.csv", "cannot write"),
        ("trials.csv --maximize hardness --out next.doc", "must end in .csv"),
    ],
)
def test_invalid_input_prints_one_error_line(arguments, message, capsys):
    assert main(["suggest", *arguments.split()]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error


def test_integer_flag_gives_integer_suggestions():
    arguments = "--maximize hardness --bounds minutes=10.5:13.5 --integer minutes --out next.csv"
    assert main(["suggest", "trials.csv", *arguments.split()]) == 0
    assert set(pd.read_csv("next.csv").minutes) <= {11, 12, 13}


def test_conflict_with_inferred_constraint_names_the_flag(capsys):
    assert main(["suggest", "trials.csv", "--maximize", "hardness", "--fix", "resin=99"]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert "conflict" in error
    assert error.endswith("; try --no-sums\n")
