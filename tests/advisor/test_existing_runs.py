"""Designs that extend the runs of a table."""

import pandas as pd
import pytest

import surrevo
from surrevo import InputError
from surrevo.cli.main import main

OPTIONS = {"bounds": {"Temp": (20, 80), "Salt": ("1%", "5%")}, "levels": {"Lot": ["007", "B"]}}
CLEAN = pd.DataFrame({"Temp": [20, 80, 20.5], "Salt": [0.01, 0.01, 0.05], "Lot": ["007", "B", "B"]})


@pytest.mark.parametrize("kind", ["space-filling", "screening", "quadratic"])
def test_untidy_file_gives_the_design_of_a_clean_table(tmp_path, kind):
    path = tmp_path / "runs.csv"
    path.write_text(
        "Trial of March;;;\n\nlot;TEMP;salt;yield\n007;20 °C;1%;3,5\n;;;\n"
        "b;80 °C;1%;4\nB;20,5 °C;5%;\n",
        encoding="utf-8",
    )
    actual, expected = (
        surrevo.design(**OPTIONS, kind=kind, existing=each) for each in (path, CLEAN)
    )
    assert actual.equals(expected)
    assert actual.attrs["diagnostics"]["existing_runs"] == 3


def test_space_filling_extension_avoids_the_existing_runs():
    existing = surrevo.design(bounds={"a": (0, 40), "b": (0, 100)})
    added = surrevo.design(bounds={"a": (0, 100), "b": (0, 100)}, existing=existing, count=10)
    assert (added.a > 40).sum() >= 9


def test_unusable_rows_are_named():
    existing = CLEAN.assign(Lot=["007", "C", "B"])
    table = surrevo.design(**OPTIONS, kind="screening", existing=existing)
    assert table.attrs["diagnostics"]["existing_runs"] == 2
    assert table.attrs["notes"][0].endswith("not allowed, in Lot: row 2.")


@pytest.mark.parametrize(
    ("existing", "message"),
    [
        (CLEAN.drop(columns="Temp"), "lack a column for Temp"),
        (CLEAN.assign(Lot="C"), "each of the"),
    ],
)
def test_unusable_table_is_refused(existing, message):
    with pytest.raises(InputError, match=message) as raised:
        surrevo.design(**OPTIONS, existing=existing)
    assert raised.value.option == "existing"


def test_command_does_not_overwrite_the_existing_runs(tmp_path):
    path, flags = tmp_path / "runs.csv", ["design", "--bounds=a=0:1", "--bounds=b=0:1"]
    assert main([*flags, f"--out={path}"]) == 0
    content = path.read_bytes()
    assert main([*flags, f"--existing={path}", f"--out={path}", "--force"]) == 2
    assert path.read_bytes() == content
