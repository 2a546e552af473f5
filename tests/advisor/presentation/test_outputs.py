"""The text, spreadsheet and HTML outputs of `suggest`."""

import itertools
import os
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import surrevo
from surrevo import InputError


@pytest.fixture(scope="module")
def special_character_result(bowl):
    table = bowl.set_axis(["<b>x</b>", "=1+1", "support", r"$\oops{$ µ"], axis=1)
    table.insert(3, "{=2+2}", ["@SUM(A1)", "<script>"] * 25)
    return surrevo.suggest(table, minimize=-1, fixed={4: "@SUM(A1)"}, count=2)


def test_column_names_are_escaped_in_html(special_character_result, tmp_path):
    special_character_result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    page, count = re.subn(r'<script id="plotly">.*?</script>', "", page, flags=re.DOTALL)
    assert count == 1
    assert page.count('<figure class="chart') == 6
    for html in (page, special_character_result._repr_html_()):
        assert "&lt;b&gt;x&lt;/b&gt;" in html
        assert "<b>" not in html
        assert "<script>" not in html


def test_wide_batch_wraps_with_one_column_per_point(bowl_model):
    lines = str(bowl_model.suggest(minimize="y", count=12)).splitlines()
    headings = [line.split()[1:] for line in lines if line.startswith("recipe ")]
    assert len(headings) > 1
    assert [cell for part in headings for cell in part] == [
        *map(str, range(1, 13)),
        "best",
        "measured",
    ]


def test_column_names_are_escaped_in_spreadsheets(special_character_result, tmp_path):
    special_character_result.write(tmp_path / "recipes.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "recipes.xlsx")
    assert {cell.data_type for sheet in workbook for row in sheet for cell in row} == {"s", "n"}
    headings = [cell.value for cell in workbook["Recipes"][1]]
    assert headings.pop(4) == r"$\oops{$ µ"
    assert headings == list(special_character_result.table)
    assert workbook["Recipes"]["A2"].value == special_character_result.table.iloc[0, 0]

    special_character_result.write(tmp_path / "recipes.csv")
    actual = pd.read_csv(tmp_path / "recipes.csv")
    assert list(actual)[:3] == ["<b>x</b>", "'=1+1", "support"]
    assert actual.iloc[0, :4].tolist() == [*special_character_result.table.iloc[0, :3], "'@SUM(A1)"]


def test_input_file_is_never_overwritten(bowl, tmp_path):
    source, link = tmp_path / "trials.csv", tmp_path / "link.csv"
    bowl.to_csv(source, index=False)
    link.symlink_to(source)
    original = source.read_bytes()
    result = surrevo.fit(source, "y").suggest(minimize="y", count=1)
    for write in (result.write, result.report, result.model.save):
        for path in (source, link):
            with pytest.raises(InputError, match="is an input"):
                write(path)
    assert source.read_bytes() == original


def test_failed_write_preserves_existing_file(special_character_result, tmp_path, monkeypatch):
    def raise_disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    path = tmp_path / "recipes.xlsx"
    special_character_result.write(path)
    original = {file: file.read_bytes() for file in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space left"):
        special_character_result.write(path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == original


def test_str_is_summary_and_explain_has_details(bowl):
    table = bowl.astype(object)
    table.loc[3, "a"] = "oops"
    result = surrevo.suggest(table, minimize="y")
    lines = [line for line in str(result).splitlines() if line]
    assert lines[0] == str(result.verdict)
    assert "'oops'" in lines[-1]
    assert len(lines) == 10
    for detail in ("Held-out error", "support", "nearest rows", "Inputs used", "Method auto"):
        assert detail in result.explain()
        assert detail not in str(result)


def make_grid(a_values, b_values):
    return pd.DataFrame(itertools.product(a_values, b_values), columns=["a", "b"])


def test_verdict_reports_unexplored_volume(jvm):
    # The optimum is observed, but the trials cover less than half of the range of b.
    table = make_grid(np.arange(11) / 10, np.arange(10) / 20).eval("y = (a - 0.5) ** 2 + b")
    result = surrevo.suggest(table, minimize="y", bounds=dict.fromkeys("ab", (0, 1)))
    expected = "Continue: much of what you allow has not been tried."
    assert str(result.verdict) == expected
    assert expected in str(result)


def test_verdict_names_outcome_with_too_few_values_to_model(bowl, tmp_path):
    table = bowl.assign(z=pd.Series([1.0, 2.0]))
    options = {"inputs": list("abc"), "minimize": "y", "require": "z >= 1.5"}
    planned_round = surrevo.Campaign.start(tmp_path / "c", table, **options).next(2)
    expected = (
        "Continue: there are too few different results of z to learn from, "
        "so these runs ignore that goal or requirement."
    )
    assert str(planned_round.verdict) == expected
    assert expected in " ".join(str(planned_round.suggestions).split())


@pytest.mark.parametrize(
    ("optimum", "expected_step"), [((45, 25), 1), ((40, 20), 10)], ids=["refined", "inferred"]
)
def test_notes_report_the_steps_that_candidates_use(jvm, optimum, expected_step):
    table = make_grid(range(0, 101, 10), range(0, 50, 10))
    table["y"] = ((table - np.array(optimum)) ** 2).sum(axis=1)
    result = surrevo.suggest(table, minimize="y", explore=False, count=1)
    assert (result.table.b[0] % 10 != 0) == (expected_step == 1)
    steps = f"a by {expected_step}, b by {expected_step}"
    assert f"Steps: {steps}. --step gives others." in result.notes
