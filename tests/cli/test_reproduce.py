import contextlib
import os
import signal
import subprocess
import sys
import time
from dataclasses import fields

import pandas as pd
import psutil
import pytest

from surrevo.cli.main import main
from surrevo.errors import InputError
from surrevo.studies.store import read_store
from surrevo.studies.surrogate import SurrogateStudy, load_results, run_study

SMALL = [
    *("reproduce", "surrogate", "--functions", "ackley", "--distributions", "uniform"),
    *("--fits", "good", "--rows", "40", "--dimension", "3", "--coverage", "1/3"),
    *("--modes", "predicted,density", "interval", "--generations", "15", "--targets", "8"),
    *("--runs", "2", "--folds", "2", "--population", "20"),
]


def count_searches(directory):
    with contextlib.suppress(InputError), read_store(directory, "surrogate") as store:
        return len(store.keys("search"))
    return 0


def test_interrupted_study_stops_its_workers_and_resumes_to_identical_results(
    jvm, tmp_path, capsys, monkeypatch
):
    # The optimising JIT compiler costs these short processes more than it saves.
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
    interrupted, uninterrupted = tmp_path / "brøken study", tmp_path / "unbroken"
    for signal_number, jobs, status in (
        (signal.SIGINT, "2", 130),
        (signal.SIGTERM, "1", 143),
        (signal.SIGKILL, "2", -9),
    ):
        before = count_searches(interrupted)
        command = [sys.executable, "-m", "surrevo", *SMALL, "--out", interrupted, "--jobs", jobs]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
        while count_searches(interrupted) == before:
            assert process.poll() is None
            time.sleep(0.02)
        workers = psutil.Process(process.pid).children(recursive=True)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
        assert "Traceback" not in process.communicate(timeout=60)[1].decode()
        assert process.returncode == status
        alive = psutil.wait_procs(workers, timeout=60)[1]
        assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
    assert not load_results(interrupted).complete

    assert main([*SMALL, "--out", str(interrupted), "--jobs", "1"]) == 0
    settings = load_results(interrupted).settings
    names = {field.name for field in fields(SurrogateStudy)} & settings.keys()
    run_study(SurrogateStudy(**{name: settings[name] for name in names}), uninterrupted, jobs=1)
    runs = [
        pd.read_csv(f / "runs.csv").drop(columns="seconds") for f in (interrupted, uninterrupted)
    ]
    assert runs[0].equals(runs[1])
    assert "RQ 1: density beats predicted" in capsys.readouterr().out
    page = (interrupted / "report.html").read_text(encoding="utf-8")
    assert "test of predicted, density, interval, on the setups" in page
    assert (
        page.count('src="data:image/png')
        == len(list((interrupted / "figures").glob("*.png")))
        == 10
    )


def test_single_mode_report_is_written_despite_a_damaged_eda_store(jvm, tmp_path):
    (tmp_path / "eda.sqlite").write_text("damaged" * 99)
    narrow = ["--functions", "ackley", "--modes", "density", "--rows", "20", "--fits", "bad"]
    options = ["--generations", "2", "--jobs", "1", "--out", str(tmp_path), "--keep-history"]
    options += ["--distributions", "normal", "--encodings", "real"]
    assert main(["reproduce", "surrogate", *narrow, *options]) == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Figure 6" in page
    assert "eda.sqlite" in page
    assert "Friedman" not in page
    assert "Lines are medians" in page
    assert (tmp_path / "figures/surrogate-convergence.png").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reproduce", "--preset", "huge"], "invalid choice"),
        (["reproduce", "surrogate", "--modes", "densty"], "density-input"),
        (["reproduce", "surrogate", "--coverage", "1/0"], "--coverage"),
        (["reproduce", "surrogate", "--direction", "up"], "maximize, minimize"),
        (["reproduce", "surrogate", "--readings", "0"], "readings"),
        (["reproduce", "surrogate", "--readings", "5", "--readings-without", "predicted"], "leave"),
        (["reproduce", "surrogate", "--readings-without", "control"], "needs --readings"),
        (["reproduce", "surrogate", "--thin"], "--thin needs"),
        (["reproduce", "surrogate", "--reuse", "nowhere"], "holds no surrogate study"),
        (["reproduce", "--jobs", "0"], "jobs"),
        (["reproduce", "--worker-timeout", "0"], "worker_timeout"),
        (["reproduce", "eda", "--figure-format", "eps"], "--figure-format"),
        (["reproduce", "--seed", "-1"], "seed"),
        (["reproduce", "--out", "file/directory"], "cannot write"),
        (["crosscheck", "--out", "file/directory"], "cannot write"),
        ([], "required"),
    ],
)
def test_invalid_option_exits_2_with_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_foreign_report_is_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert main(["reproduce", "--out", str(tmp_path)]) == 2
    assert (tmp_path / "report.html").read_text() == "mine"
