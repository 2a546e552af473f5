"""Resolving column names in expressions and command-line options."""

import pandas as pd
import pytest

from surrevo.cli.main import main
from surrevo.config.tokens import find_named_columns


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lap shear (MPa) >= 22", ["Lap shear (MPa)"]),
        ("lap shear>=22 and Tg (°C) < 9", ["Lap shear (MPa)", "Tg (°C)"]),
        ("Cu/Zn * 2-MeTHF % <= 3", ["Cu/Zn", "2-MeTHF %"]),
        ("Sepal.Length + Viscosity (Pa.s) > 1", ["Sepal.Length", "Viscosity (Pa.s)"]),
        ("a/b < 1 or (a > 2)", ["a", "b"]),
        ("`a/b` < 1", ["a/b"]),
        ("nonzero(a, b) <= 1", ["a", "b"]),
        ("a.b < 1", ["a"]),
    ],
)
def test_column_names_need_no_backticks(text, expected):
    columns = ["Lap shear (MPa)", "Tg (°C)", "Cu/Zn", "2-MeTHF %", "Sepal.Length", "a", "b", "a/b"]
    assert find_named_columns(text, [*columns, "Viscosity (Pa.s)"]) == expected


def test_command_line_prefix_overrides_full_name_in_options_file(
    jvm, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "o.toml").write_text(
        'require = "Lap shear (MPa) >= 22"\n[bounds]\n"Cure temp (°C)" = [80, 130]\nx = [0, 1]',
        encoding="utf-8",
    )
    arguments = ["--options=o.toml", "--bounds=Cure=140:150"]
    assert main(["design", *arguments, "--out=runs.csv"]) == 0
    design = pd.read_csv("runs.csv")
    assert list(design) == ["Cure temp (°C)", "x", "Lap shear (MPa)"]
    assert design.iloc[:, 0].between(140, 150).all()
    design.assign(**{"Lap shear (MPa)": 20 + 5 * design.x}).to_csv("done.csv", index=False)
    assert main(["suggest", "done.csv", *arguments, "--save-model=m.json"]) == 0
    assert main(["suggest", "m.json", *arguments, "--verbose"]) == 0
    assert "140 <= Cure temp (°C) <= 150" in capsys.readouterr().out
