"""Open questions on the command line: printed flags, terminal prompts and saved answers."""

import io
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from surrevo.cli.main import main

COMMAND = ["suggest", "runs.csv", "--maximize", "y", "--count", "1", "--verbose"]


@pytest.fixture(autouse=True)
def _write_table(jvm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(
        np.random.default_rng(0).random((20, 3)).round(2), columns=["a", "-b c", "z"]
    )
    table.insert(2, "y", (table.a + table.z).round(2).astype(object))
    table.loc[4, "y"] = "it's gone"
    table.to_csv("runs.csv", index=False)


@pytest.fixture
def set_terminal_input(monkeypatch, capsys):
    def set_input(text):
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))
        for stream in sys.stdin, sys.stderr:
            monkeypatch.setattr(stream, "isatty", lambda: True)

    return set_input


def test_without_tty_error_lists_flags_that_answer_the_questions(capsys):
    assert main(COMMAND) == 2
    [flags] = [line for line in capsys.readouterr().err.splitlines() if line.startswith("  --")]
    assert main([*COMMAND, *shlex.split(flags)]) == 0
    assert "Inputs used: a; -b c." in capsys.readouterr().out


def test_yes_accepts_inferred_answers_with_a_warning(capsys):
    assert main([*COMMAND, "--yes"]) == 0
    assert "unconfirmed: 'z' as result" in capsys.readouterr().out


def test_saved_answers_prevent_a_second_prompt(set_terminal_input, capsys):
    set_terminal_input("perhaps\nInp\n0\n\n")
    assert main(COMMAND) == 0
    first_output = capsys.readouterr()
    assert first_output.err.count("What is 'z'?") == 2
    assert "Inputs used: a; -b c; z." in first_output.out
    set_terminal_input("")
    assert main(COMMAND) == 0
    assert capsys.readouterr().out == first_output.out
    assert main(["suggest", "runs.csv", "--options", "runs.setup.toml", "--verbose"]) == 0
    assert capsys.readouterr().out == first_output.out


def test_saved_answers_apply_to_another_objective(set_terminal_input, capsys):
    set_terminal_input("\n\n\n")
    assert main(COMMAND) == 0
    set_terminal_input("")
    assert main(["suggest", "runs.csv", "--minimize", "z"]) == 0
    assert "Recipes to minimise z\n" in capsys.readouterr().out


@pytest.mark.parametrize(("terminal_input", "status"), [("\n\nno\n", 0), ("\n", 2)])
def test_answers_are_not_saved_without_confirmation(set_terminal_input, terminal_input, status):
    set_terminal_input(terminal_input)
    assert (main(COMMAND), Path("runs.setup.toml").exists()) == (status, False)


def test_draft_output_is_a_valid_setup_file(capsys):
    assert main(["draft", "runs.csv", "--maximize", "y", "--out", "mine.toml"]) == 0
    assert "What is 'z'?" in capsys.readouterr().out
    assert main(["suggest", "runs.csv", "--setup", "mine.toml", "--count", "1", "--verbose"]) == 0
