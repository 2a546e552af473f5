import io
import os
import subprocess
import sys

import pytest

from surrevo.cli import crosscheck
from surrevo.cli.main import main

STUDY_ARGUMENTS = ["reproduce", "eda", "--dims=1", "--taus=0.5", "--tournament-sizes", "--jobs=1"]
# It writes diagnostics to stderr, then a document to stdout, and then the file.
DESIGN_ARGUMENTS = ["design", "--bounds=a=0:1", "--bounds=b=0:1", "--json", "--out=design.csv"]


def run_in_subprocess(
    working_directory, arguments, redirect="", stdout=subprocess.PIPE, **environment
):
    command = [
        "sh",
        "-c",
        f'exec "$@" {redirect}',
        "sh",
        sys.executable,
        "-m",
        "surrevo",
        *arguments,
    ]
    options = {"cwd": working_directory, "env": os.environ | environment, "stderr": subprocess.PIPE}
    process = subprocess.run(command, stdout=stdout, **options)
    assert b"Traceback" not in process.stderr
    assert b"Exception" not in process.stderr
    return process


def test_broken_pipe_exits_with_141_and_no_traceback(tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = run_in_subprocess(tmp_path, DESIGN_ARGUMENTS, stdout=write_end)
    os.close(write_end)
    assert process.returncode == 141


def test_help_exits_with_2_if_stdout_is_full(tmp_path):
    assert (
        run_in_subprocess(tmp_path, ["--help"], ">/dev/full", PYTHONUNBUFFERED="").returncode == 2
    )


def test_output_file_is_written_if_stdout_is_full(tmp_path):
    process = run_in_subprocess(tmp_path, DESIGN_ARGUMENTS, ">/dev/full", PYTHONUNBUFFERED="1")
    assert process.returncode == 2
    assert b"cannot write to standard output: No space" in process.stderr
    assert (tmp_path / "design.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "redirect", "output_path"),
    [
        (DESIGN_ARGUMENTS, "2>/dev/full", "design.csv"),
        (STUDY_ARGUMENTS, ">&- 2>&-", "results/report.html"),
    ],
)
def test_full_stderr_and_closed_streams_are_not_errors(tmp_path, arguments, redirect, output_path):
    process = run_in_subprocess(tmp_path, arguments, redirect, PYTHONUNBUFFERED="1")
    assert (process.returncode, process.stderr) == (0, b"")
    assert (tmp_path / output_path).exists()


def test_unencodable_characters_are_escaped(monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stdout)
    assert main(["design", "--bounds", "σ é τ=0:1"]) == 0
    assert r"\u03c3 é \u03c4" in stdout.buffer.getvalue().decode("cp1252")


def test_memory_error_prints_an_error_message(monkeypatch, capsys):
    monkeypatch.setattr(crosscheck, "run", lambda _: bytes(1 << 60))
    assert main(["crosscheck"]) == 2
    assert "out of memory" in capsys.readouterr().err
