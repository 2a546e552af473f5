"""The files that `suggest` writes can be appended to the input table and read again."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import surrevo
from surrevo.advisor.table import read_table
from surrevo.cli.main import main


@pytest.fixture
def trial_table(jvm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "load": rng.integers(1, 20, 16),
            "cat": rng.uniform(1, 5, 16).round(1),
            "support": rng.choice(["-Cl", "SiO2", "007"], 16),
        }
    )
    frame["yield"] = (3 * frame.load + 5 * frame.cat + rng.normal(0, 1, 16)).round(1)
    written = frame.assign(load=frame.load.map("{}%".format), cat=frame.cat.map("{} g".format))
    written.to_csv("runs.csv", index=False)
    return written


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ",")])
@pytest.mark.parametrize("headings", ["none", "above", "between"])
def test_written_rows_can_be_appended_to_input_table(
    trial_table, tmp_path, separator, decimal, headings
):
    text = trial_table.to_csv(index=False, sep=separator).replace(".", decimal).splitlines()
    (tmp_path / "runs.csv").write_text("\n".join(text))
    result = surrevo.suggest("runs.csv", maximize="yield", count=20)
    result.write("next.csv")
    header, *rows = (tmp_path / "next.csv").read_text().splitlines()
    assert header.startswith(text[0] + separator)
    rows = [row.replace(2 * separator, f"{separator}50{separator}", 1) for row in rows]
    text[0] = header if headings == "above" else text[0]
    (tmp_path / "runs.csv").write_text("\n".join(text + [header] * (headings == "between") + rows))

    data = surrevo.fit("runs.csv", "yield").data
    load, cat, support = data.table_order
    assert [data.names[j] for j in data.table_order] == ["load", "cat", "support"]
    assert data.parameters[support].levels == ("-Cl", "007", "SiO2")
    appended = data.x[np.argsort(data.numbers)[16:]][:, [load, cat]]
    assert appended.tolist() == result.table[["load", "cat"]].to_numpy().tolist()


def test_cells_beyond_last_heading_do_not_affect_header_detection(trial_table, tmp_path):
    lines = [line + "," * 8 for line in trial_table.to_csv(index=False).splitlines()]
    lines[-4:] = [line.rstrip(",") + ",1.5" * 8 for line in lines[-4:]]
    (tmp_path / "runs.csv").write_text("\n".join(lines))
    assert read_table("runs.csv").frame.shape == (16, 4)


def test_generated_columns_do_not_collide_with_user_columns(trial_table):
    table = trial_table.assign(purpose="screen", **{"platen upper": trial_table.index % 3})
    surrevo.suggest(table, maximize="yield", ignore="purpose", settable="platen").write("next.csv")
    sheet = pd.read_csv("next.csv")
    assert sheet["purpose"].isna().all()
    assert sheet["purpose_"][0] == "best bet"
    dataset = surrevo.fit(
        pd.concat([table, sheet]), "yield", ignore="purpose", settable="platen"
    ).data
    assert set(dataset.names) == {"load", "cat", "support", "platen upper"}


def test_percentages_are_numeric_cells_in_workbook(trial_table):
    result = surrevo.suggest("runs.csv", maximize="yield")
    result.write("next.xlsx")
    result.model.save("model.json")
    assert main(["predict", "model.json", "runs.csv", "--out", "rows.xlsx"]) == 0
    for name, expected in (
        ("next", result.table["load"][0]),
        ("rows", int(trial_table.load[0][:-1]) / 100),
    ):
        cell = openpyxl.load_workbook(f"{name}.xlsx").active["A2"]
        assert (cell.value, cell.number_format) == (expected, "0.0%")


@pytest.mark.parametrize(
    ("row", "message"),
    [("10%,3 mg,007", "in mg, and the experiments have it in g"), ("10,3 g,007", "write 10%")],
)
def test_second_table_with_different_units_is_rejected(trial_table, tmp_path, row, message):
    surrevo.fit("runs.csv", "yield").save("model.json")
    model, points_path = surrevo.load("model.json"), tmp_path / "rows.csv"
    points_path.write_text("load,cat,support\n10%,3 g,007")
    assert model.predict(points_path)["yield predicted"].tolist() == pytest.approx([45], abs=3)
    points_path.write_text(f"load,cat,support\n{row}")
    for read_points in (
        model.predict,
        lambda path: model.suggest(maximize="yield", candidates=path),
    ):
        with pytest.raises(surrevo.InputError, match=message):
            read_points(points_path)
