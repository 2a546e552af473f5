"""`design`, `suggest` and `predict` together, on the files of a campaign."""

import ctypes
import io
from pathlib import Path
from unittest.mock import Mock

import highspy
import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo.cli.main import main

pytestmark = pytest.mark.usefixtures("jvm")

OPTIONS = """
maximize = "yield"
require = ["impurity <= 4"]
bounds = { temp = [30, 140], load = ["1%", "9%"] }
levels = { solvent = ["THF", "C=C(C)O"] }
"""


@pytest.fixture(autouse=True)
def _change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(command_line):
    return main(command_line.split())


def simulate_results(path):
    sheet = pd.read_csv(path)
    load = sheet["load"].str.removesuffix("%").astype(float)
    response = 5 * (sheet.solvent == "THF") + load - ((sheet.temp - 100) / 12) ** 2
    return sheet.assign(
        **{"yield": (70 + response).round(1), "impurity": (sheet.temp / 25).round(2)}
    )


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"größe": rng.random(20).round(2), "kind": ["é", "b"] * 10})
    table.assign(y=2 * table["größe"] + (table.kind == "b")).to_csv("t.csv", index=False)
    assert run_command("suggest t.csv --maximize y --count 1 --save-model m.json") == 0


def test_output_sheets_can_be_appended_to_the_table(capsys):
    Path("c.toml").write_text(OPTIONS)
    assert run_command("design --options c.toml --count 10 --out runs.csv") == 0
    table = simulate_results("runs.csv")
    assert list(table) == ["temp", "load", "solvent", "yield", "impurity"]
    for round_index in range(2):
        table.to_csv("runs.csv", index=False)
        assert (
            run_command(
                f"suggest runs.csv --options c.toml --count 3 --out next{round_index}.csv --verbose"
            )
            == 0
        )
        assert list(pd.read_csv(f"next{round_index}.csv"))[:5] == list(table)[:5]
        # Append all columns, including the generated ones.
        table = pd.concat([table, simulate_results(f"next{round_index}.csv")])
    assert table.query("impurity <= 4")["yield"].max() > 82
    out = capsys.readouterr().out
    assert out.count("Inputs used: temp; load; solvent.") == 2
    assert "Required: impurity <= 4" in out
    assert "1% <= load <= 9%" in out


def test_flags_merge_over_the_options_file(capsys):
    Path("c.toml").write_text(OPTIONS + "count = 4")
    assert (
        run_command("design --options c.toml --bounds temp=50:60 --levels base=a,b --result ee")
        == 0
    )
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert (len(table), table.temp.between(50, 60).all()) == (4, True)
    assert {"load", "base", "ee", "yield"} < set(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("maximise = 'y'", "unknown option 'maximise'"),
        ("bounds = [", "not valid TOML"),
        ("bounds = 3", "must map"),
    ],
)
def test_invalid_options_file_is_reported(text, message, capsys):
    Path("c.toml").write_text(text)
    assert run_command("design --options c.toml") == 2
    assert message in capsys.readouterr().err


@pytest.mark.usefixtures("model")
def test_predict_preserves_cells_and_row_order(capsys):
    rows = "note;kind;größe\n=1+1;b;0,50\n007;é;0,25\nodd;c;0,5\n;b;\n"
    Path("rows.csv").write_bytes(rows.encode("cp850"))
    assert run_command("predict m.json rows.csv --encoding cp850 --out out.csv") == 0
    table = pd.read_csv("out.csv", sep=";", decimal=",", dtype={"note": str, "größe": str})
    assert table.note.tolist()[:3] == ["'=1+1", "007", "odd"]
    assert table["größe"].tolist()[:2] == ["0,50", "0,25"]
    assert table["y predicted"][:2].tolist() == pytest.approx([2, 0.5], abs=0.03)
    assert table.support[2:].tolist() == ["no usable kind", "no usable größe"]
    assert run_command("suggest m.json --maximize y --candidates rows.csv --encoding cp850") == 0
    assert "Chosen from 3 candidates" in capsys.readouterr().out


@pytest.mark.usefixtures("model")
def test_user_files_are_not_overwritten_without_force(capsys):
    command = "suggest m.json --maximize y --count 1 --out"
    original_bytes = Path("t.csv").read_bytes()
    assert run_command(f"{command} t.csv") == 2
    assert "--force" in capsys.readouterr().err
    assert Path("t.csv").read_bytes() == original_bytes
    assert run_command(f"{command} next.csv") == run_command(f"{command} next.csv --seed 1") == 0
    Path("next.csv").write_text(Path("next.csv").read_text().replace(",,", ",2.9,"))
    assert (
        run_command(f"{command} next.csv")
        == run_command("design --bounds a=0:1 --out next.csv")
        == 2
    )
    assert ",2.9," in Path("next.csv").read_text()
    assert run_command(f"{command} next.csv --force") == 0


def test_milp_solver_writes_nothing_to_stdout_or_stderr(capfd, monkeypatch):
    rng = np.random.default_rng(0)
    columns = {"a": 5 * rng.integers(8, 20, 60), "b": 2 * rng.integers(1, 9, 60)}
    columns |= {"c": rng.uniform(0, 25, 60).round(3), "d": rng.uniform(1, 5, 60).round(4)}
    pd.DataFrame(columns).eval("y = a / 10 + d - c / 20").to_csv("mix.csv", index=False)
    constraint = "3.86*c + 1.15*a + 2.09*d + 2.29*b == 139"
    solver_class = Mock(wraps=highspy.Highs)
    monkeypatch.setattr(highspy, "Highs", solver_class)

    assert (
        main(["suggest", "mix.csv", "--maximize=y", "--count=1", "--constraint", constraint]) == 0
    )
    ctypes.CDLL(None).fflush(None)  # HiGHS writes through the C library's buffers.
    output = capfd.readouterr()

    assert solver_class.called
    expected = surrevo.suggest("mix.csv", maximize="y", count=1, constraints=constraint)
    assert (output.out, output.err) == (f"{expected}\n", "")


def test_design_applies_integer_and_derived_flags(capsys):
    flags = "--bounds a=0.5:6.5 --bounds b=0:1 --integer a --derived total=a+b"
    assert run_command(f"design {flags}") == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert set(table.a) == {1, 2, 3, 4, 5, 6}
    assert table.total.tolist() == pytest.approx((table.a + table.b).tolist())


def test_start_saves_integer_and_log_scale_flags():
    flags = "--bounds a=0.5:6.5 --bounds b=1:100 --integer a --log-scale b --maximize y"
    assert run_command(f"start campaign {flags}") == run_command("next campaign --count 6") == 0
    campaign = surrevo.Campaign("campaign")
    assert campaign.state.options["log_scale"] == ["b"]
    assert len(campaign.runs) == 6
    assert set(campaign.runs.a) <= {1, 2, 3, 4, 5, 6}


def test_first_design_follows_declared_log_scale(tmp_path):
    options = {"bounds": {"a": (1, 400), "b": (1, 400)}, "log_scale": ["a"], "count": 12}
    campaign = surrevo.Campaign.start(tmp_path / "campaign", maximize="y", **options)
    campaign.next()

    for table in (campaign.runs, surrevo.design(**options)):
        assert table["a"].astype(float).median() < 50 < table["b"].astype(float).median()
