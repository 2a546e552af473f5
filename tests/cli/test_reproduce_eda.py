import pandas as pd
import pytest

from surrevo.cli.main import main

SMALL = ["--jobs", "1", "--runs", "4", "--generations", "10"]


def run_command(out, options):
    return main(["reproduce", "eda", "--out", str(out), *SMALL, *options.split()])


def test_command_writes_the_outputs_and_keeps_edited_ones_until_forced(tmp_path, capsys):
    options = "--dims 1 6 --taus 0.5 0.3 --tournament-sizes 2"
    assert run_command(tmp_path, options) == 0
    bounds = pd.read_csv(tmp_path / "bounds.csv")
    assert {"k_min", "k_max", "k_min_theory", "k_max_theory", "k_min_se"} <= set(bounds)
    assert bounds.tau.tolist() == [0.3, 0.5, 0.3, 0.5]
    assert bounds.admissible.tolist() == ["yes", "yes", "no", "no"]
    assert pd.read_csv(tmp_path / "tournament.csv")["size"].tolist() == [2, 2]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 6
    assert "4.540" in page
    for text in (page, capsys.readouterr().out):
        assert f"{bounds.k_max[0]:.3f}" in text
        assert "The simulated cells agree with it" in text
        assert "The protocol here is not" in text

    edited = [tmp_path / name for name in ("figures/eda-fig2.png", "bounds.csv", "report.html")]
    for path in edited:
        path.write_text("mine")
        assert run_command(tmp_path, options) == 2
        error = capsys.readouterr().err.splitlines()[-1]
        assert path.name in error
        assert "--force" in error
        assert path.read_text() == "mine"
    assert run_command(tmp_path, f"{options} --force") == 0
    assert b"mine" not in [path.read_bytes() for path in edited]


def test_larger_population_and_a_smaller_tau_contradict_the_paper(tmp_path, capsys):
    options = "--dims 5 --taus 0.002 --population 20000 --tournament-sizes --figure-format svg"
    assert run_command(tmp_path, options) == 0
    assert {path.suffix for path in tmp_path.glob("figures/eda-*")} == {".svg"}
    out = capsys.readouterr().out
    assert "The simulation contradicts it" in out
    assert "shares no cell" in out
    assert "Tournament" not in out


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--taus 2", "tau must"), ("--dims x", "--dims"), ("--population 50", "selects 0")],
)
def test_invalid_option_exits_2_with_one_line_and_writes_nothing(tmp_path, capsys, options, cause):
    assert run_command(tmp_path, options) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())
