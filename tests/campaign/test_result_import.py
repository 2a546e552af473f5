"""Bringing back a filled-in export, and `surrevo record`."""

import openpyxl
import pandas as pd
import pytest

from surrevo import Campaign, InputError
from surrevo.cli.main import main

RESULTS = [1.5, 2.25, 3.125, 4, 5, 6]
WRITERS = {
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "unicode.txt": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "titled.xlsx": lambda frame, path: frame.to_excel(path, startrow=3, startcol=1, index=False),
    "upper.csv": lambda frame, path: frame.rename(columns=str.upper).to_csv(path, index=False),
    "aligned.txt": lambda frame, path: frame[["y", "run"]].to_string(path, index=False),
    "summary.csv": lambda frame, path: path.write_text(
        frame.to_csv(index=False) + f",,,,{frame.a.sum()},{frame.b.sum()},,{frame.y.sum()},\n"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_filled_in_export_is_matched_by_run_number(planned_campaign, tmp_path, name):
    expected = planned_campaign.runs.assign(y=RESULTS)
    WRITERS[name](expected.sample(frac=1, random_state=0), tmp_path / name)
    planned_campaign.next(2)
    assert planned_campaign.import_results(tmp_path / name) == [1, 2, 3, 4, 5, 6]
    pd.testing.assert_frame_equal(planned_campaign.runs[:6], expected.assign(status="done"))
    assert len(planned_campaign.runs) == 8
    assert planned_campaign.import_results(tmp_path / name) == []


def test_workbook_with_percentages_and_units_round_trips(jvm, tmp_path):
    table = pd.DataFrame({"mass": [f"{k} g" for k in range(1, 9)]})
    table["yield"] = [f"{k * (9 - k)}.5%" for k in range(1, 9)]
    (campaign := Campaign.start(tmp_path / "c", table, maximize="yield")).next(2)
    campaign.write(path := tmp_path / "bench.xlsx")
    workbook = openpyxl.load_workbook(path)
    workbook.active["F10"], workbook.active["F11"], workbook.active["E11"] = 0.215, "gelled", 4.25
    workbook.save(path)
    assert campaign.import_results(path) == [9, 10]
    assert campaign.state.runs.cells.loc[9:, "yield"].tolist() == ["21.5%", "gelled"]
    assert campaign.state.runs.cells.mass[10] == "4.25 g"


def test_import_replaces_a_result_only_with_force(planned_campaign):
    planned_campaign.edit({(1, "y"): 10, (3, "y"): 30})
    planned_campaign.record(4, status="failed")
    table = pd.DataFrame({"run": [1, 2, 3, 4], "y": [11, 20, None, None], "status": "planned"})
    with pytest.raises(InputError, match="recorded 1 run, but not: run 1, y: '10' is stored"):
        planned_campaign.import_results(table)
    assert planned_campaign.runs.y[:3].tolist() == [10, 20, 30]
    assert planned_campaign.import_results(table, force=True) == [1]
    assert planned_campaign.runs.y[:3].tolist() == [11, 20, 30]
    assert planned_campaign.runs.status[3] == "failed"


def test_older_export_does_not_revert_a_correction(planned_campaign):
    planned_campaign.record(1, {"y": 10})
    export = planned_campaign.runs
    planned_campaign.record(1, {"y": 11, "a": 5.55})
    export.loc[1, "y"] = 20
    assert planned_campaign.import_results(export) == [2]
    assert planned_campaign.runs.loc[0, ["a", "y"]].tolist() == [5.55, 11]


def test_undone_import_can_be_repeated(planned_campaign):
    export = planned_campaign.runs.assign(y=RESULTS)
    planned_campaign.import_results(export)
    planned_campaign.undo()
    assert planned_campaign.import_results(export) == [1, 2, 3, 4, 5, 6]
    planned_campaign.record(1, {"y": 9})
    assert planned_campaign.import_results(export, force=True) == [1]


def test_similar_own_runs_in_two_files_stay_apart(planned_campaign):
    for a, y in ((1, 55), (2, 55), (2, 56)):
        row = {"run": None, "a": a, "b": 2, "c": "P", "y": y}
        planned_campaign.import_results(pd.DataFrame([row]))
    assert planned_campaign.runs[["a", "y"]][6:].to_numpy().tolist() == [[1, 55], [2, 55], [2, 56]]


def test_own_run_in_an_export_is_added_once(planned_campaign):
    export = planned_campaign.runs
    export.loc[6] = {"a": 1, "b": 2, "c": "P", "y": 3}
    assert [planned_campaign.import_results(export) for _ in range(2)] == [[7], []]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"run": [99], "y": [1]}, "no run 99"),
        ({"run": [1, 1], "y": [1, 2]}, "run 1 stands in two rows"),
        ({"y": [1, 2], "a": [3, 4]}, "with 'run' among them"),
        ({"run": [1, 2], "yield": [1, 2]}, "lacks the result 'y'"),
    ],
)
def test_ambiguous_table_is_refused(planned_campaign, columns, message):
    version = planned_campaign.state.version
    with pytest.raises(InputError, match=message):
        planned_campaign.import_results(pd.DataFrame(columns))
    assert planned_campaign.state.version == version


def test_export_of_another_campaign_is_refused(planned_campaign, tmp_path):
    other = Campaign.start(tmp_path / "other", **planned_campaign.state.options, seed=5)
    other.next(6)
    with pytest.raises(InputError, match="belongs to another campaign"):
        planned_campaign.import_results(other.runs.assign(y=RESULTS))
    assert planned_campaign.runs.y.count() == 0


def test_record_command(planned_campaign, open_sheet, tmp_path, capsys):
    def run_command(*words):
        status = main(["record", str(planned_campaign.directory.path), *words])
        return status, capsys.readouterr().err

    assert run_command("1", "y=10", "note=a=b")[0] == run_command("2", "status=failed")[0] == 0
    assert run_command("1", "y=10.0")[0] == 0
    status, error = run_command("1", "y=11")
    assert (status, "--force" in error, planned_campaign.runs.y[0]) == (2, True, 10)
    assert run_command("1", "y=11", "--force")[0] == 0
    (tmp_path / "sheet.csv").write_text("Run,Y\n3,30\n")
    assert run_command("--file", str(tmp_path / "sheet.csv")) == (0, "Recorded run 3.\n")
    open_sheet(planned_campaign).delete(4).set(5, y="5..").save()
    status, error = run_command("4", "--restore")
    assert (status, error.count("deleted run 4"), error.count("Run 5, y")) == (0, 1, 1)
    assert (run_command("--dismiss")[0], planned_campaign.warnings) == (0, [])
    runs = planned_campaign.runs
    assert (runs.note[0], runs.status[1], runs.y.sum(), len(runs)) == ("a=b", "failed", 41, 6)
    assert [run_command(*words)[0] for words in ([], ["1"], ["1", "y"], ["--restore"])] == [2] * 4
