"""Merging what a spreadsheet program saves to `runs.csv`."""

import logging

import numpy as np
import pandas as pd
import pytest

from surrevo import Campaign, InputError

POLISH_NOTE = "Źle: próbka zżelowała"


def get_results(campaign, column="y"):
    return campaign.runs.set_index("run")[column].dropna().to_dict()


def test_stale_sheet_keeps_both_edits_and_run_numbers(planned_campaign, open_sheet):
    sheet = open_sheet(planned_campaign)
    planned = planned_campaign.next(3).table
    planned_campaign.record(8, {"y": 80})
    planned_campaign.record(1, {"y": 10})
    sheet.set(2, y="20").save()
    assert get_results(planned_campaign) == {1: 10, 2: 20, 8: 80}
    assert planned_campaign.runs.a[6:].tolist() == planned.a.tolist()
    assert planned_campaign.warnings == [
        "runs.csv lacked later changes to runs 1, 7, 8, 9. They are kept."
    ]
    assert open_sheet(planned_campaign).get_row(8)["y"] == "80"
    assert planned_campaign.next(1).table["run"].tolist() == [10]


def test_repeated_saves_of_one_stale_sheet_keep_later_results(planned_campaign, open_sheet):
    sheet = open_sheet(planned_campaign)
    planned_campaign.record(6, {"y": 60})
    for run in (1, 2, 3, 4):
        sheet.set(run, y=str(run)).save()
        assert get_results(planned_campaign)[6] == 60
    sheet.set(1, y="1.5").save()
    assert get_results(planned_campaign) == {1: 1.5, 2: 2, 3: 3, 4: 4, 6: 60}
    assert not planned_campaign.state.snapshot.issues


def test_cell_changed_on_both_sides_keeps_both_values(planned_campaign, open_sheet):
    sheet = open_sheet(planned_campaign)
    planned_campaign.edit({(1, "y"): 10, (3, "y"): 30})
    sheet.set(1, y="11").set(2, y="20").save()
    assert get_results(planned_campaign) == {1: 10, 2: 20, 3: 30}
    planned_campaign.record(4, {"y": 40})
    [warning] = Campaign(planned_campaign.directory.path).warnings
    assert warning.startswith("Run 1, y: '10' is stored, but runs.csv has '11'.")
    planned_campaign.record(1, {"y": 11}, overwrite=False)
    assert (get_results(planned_campaign)[1], planned_campaign.warnings) == (11, [])


def test_correction_of_the_last_entry_applies_and_keeps_the_old_value(planned_campaign, open_sheet):
    planned_campaign.record(1, {"y": 10})
    open_sheet(planned_campaign).set(1, y="11").save()
    assert get_results(planned_campaign) == {1: 11}
    assert "replaced '10' by '11'" in planned_campaign.warnings[0]
    planned_campaign.dismiss()
    assert (get_results(planned_campaign), planned_campaign.warnings) == ({1: 11}, [])


def test_correction_and_clearing_in_a_current_sheet_are_no_conflicts(planned_campaign, open_sheet):
    planned_campaign.edit({(run, "y"): run for run in range(1, 5)})
    open_sheet(planned_campaign).set(1, y="1.5").set(2, y="").save()
    assert get_results(planned_campaign) == {1: 1.5, 3: 3, 4: 4}
    assert planned_campaign.warnings == [
        "runs.csv changed 2 recorded results: "
        "run 1, y from '1' to '1.5'; run 2, y from '2' to blank."
    ]


def test_result_moved_to_another_row_is_reported(planned_campaign, open_sheet):
    sheet = open_sheet(planned_campaign).set(1, y="10").save()
    assert get_results(planned_campaign) == {1: 10}
    sheet.set(1, y="").set(2, y="10").save()
    assert planned_campaign.warnings[0].startswith(
        "Run 1, y: '10' is stored, but runs.csv has blank"
    )


@pytest.mark.parametrize("label", ["", "7"])
def test_own_row_in_stale_sheet_becomes_one_new_run(planned_campaign, open_sheet, label):
    sheet = open_sheet(planned_campaign)
    planned = planned_campaign.next(1).table
    sheet.append(run=label, round="2", a="1.11", b="2.22", c="P").save()
    assert planned_campaign.runs["run"].tolist() == list(range(1, 9))
    sheet.rows[-1]["y"] = "5"
    sheet.save()
    assert planned_campaign.runs.a[6:].tolist() == [planned.a[0], 1.11]
    assert get_results(planned_campaign) == {8: 5}


@pytest.mark.parametrize("index", [2, 6])
def test_copied_row_becomes_a_new_run(planned_campaign, open_sheet, index):
    sheet = open_sheet(planned_campaign)
    sheet.rows.insert(index, sheet.get_row(2) | {"y": "5"})
    sheet.save()
    assert get_results(planned_campaign) == {7: 5}
    assert planned_campaign.runs.a[6] == planned_campaign.runs.a[1]


def test_deleted_run_can_be_restored_and_its_number_is_not_reused(planned_campaign, open_sheet):
    planned_campaign.record(6, {"y": 60}, note="kept")
    planned_campaign.record(1, {"y": 10})
    expected = planned_campaign.runs
    open_sheet(planned_campaign).delete(6).save()
    assert planned_campaign.runs["run"].tolist() == [1, 2, 3, 4, 5]
    assert "deleted run 6" in planned_campaign.warnings[0]
    assert planned_campaign.add() == 7
    planned_campaign.restore(6)
    pd.testing.assert_frame_equal(planned_campaign.runs[:6], expected)
    with pytest.raises(InputError, match="not deleted"):
        planned_campaign.restore(6)


def test_most_of_the_last_round_can_be_deleted(planned_campaign, open_sheet):
    planned_campaign.next(5)
    open_sheet(planned_campaign).delete(7, 8, 9, 10).save()
    assert planned_campaign.runs["run"].tolist() == [1, 2, 3, 4, 5, 6, 11]


def test_bare_header_deletes_no_run(tmp_path, open_sheet):
    campaign = Campaign.start(tmp_path / "c", pd.DataFrame({"a": [1, 2], "y": [3, 4]}))
    open_sheet(campaign).delete(1, 2).save()
    assert get_results(campaign) == {1: 3, 2: 4}


def test_result_for_an_undone_run_restores_it(planned_campaign, open_sheet):
    planned = planned_campaign.next(2).table
    sheet = open_sheet(planned_campaign)
    planned_campaign.undo()
    sheet.set(8, y="80").save()
    assert planned_campaign.runs.iloc[6:][["run", "a", "y"]].to_numpy().tolist() == [
        [8, planned.a[1], 80]
    ]


def test_german_excel_csv_keeps_edits_and_notation(planned_campaign, runs_path):
    runs = planned_campaign.runs.assign(y=[1.5, 2.25, *[np.nan] * 4], operator="Ü")
    runs.loc[6] = {"a": 1, "b": 2, "c": "P", "y": 3.5}
    runs = runs.rename(columns={name: name.title() for name in ("run", "status", "operator")})
    runs.to_csv(runs_path, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    planned_campaign.record(3, {"y": 4.75})
    assert planned_campaign.runs.y.fillna(0).tolist() == [1.5, 2.25, 4.75, 0, 0, 0, 3.5]
    assert planned_campaign.runs.status.tolist() == ["done"] * 3 + ["planned"] * 3 + ["done"]
    assert ";4,75;" in runs_path.read_text("utf-8-sig")
    assert planned_campaign.runs.Operator[0] == "Ü"


@pytest.mark.parametrize(
    "options",
    [
        {"preamble": "sep=;\r\n", "separator": ";", "decimal": ","},
        {"preamble": "Curing trials, spring run\r\n\r\n"},
        {"separator": "\t", "encoding": "utf-16"},
        {"encoding": "cp1252"},
    ],
)
def test_sheet_is_read_as_people_save_it(planned_campaign, open_sheet, options):
    expected = planned_campaign.runs.assign(y=[1.25, *[np.nan] * 5])
    sheet = open_sheet(planned_campaign).set(1, y="1.250").set(2, status="Running")
    sheet.rows.reverse()
    sheet.append().append(run="Mean", y="1.25").save(**options)
    pd.testing.assert_frame_equal(
        planned_campaign.runs.drop(columns="status"), expected.drop(columns="status")
    )
    assert planned_campaign.runs.status[:2].tolist() == ["done", "planned"]
    assert not planned_campaign.state.snapshot.issues


@pytest.mark.parametrize(
    ("stored", "rewritten"),
    [
        ({"y": "0.123456789012"}, {"y": "0.123456789"}),
        ({"y": "1.2345e-05"}, {"y": "1.23E-05"}),
        ({"y": "71.50"}, {"y": "71.5"}),
        ({"lot": "12345678901234567"}, {"lot": "12345678901234500"}),
        ({"note": "14:30"}, {"note": "02:30:00 PM"}),
        ({"note": "1/2"}, {"note": "01/02/27"}),
        ({"note": "3-4"}, {"note": "4-Mar"}),
        ({"lot": "007"}, {"lot": "7"}),
        ({"lot": "(1)"}, {"lot": "-1"}),
        ({"lot": "12345678901234567"}, {"lot": "1.23457E+16"}),
        ({"note": "2026-03-04"}, {"note": "04.03.2026"}),
        ({"note": "2026-03-04"}, {"note": "46085"}),
        ({"note": "true"}, {"note": "WAHR"}),
    ],
)
def test_reformatting_by_excel_is_no_edit(tmp_path, open_sheet, stored, rewritten):
    levels = {"lot": ["1.1", "1.10", "007", "(1)", "12345678901234567"]}
    options = {"maximize": "y", "bounds": {"a": (0, 1)}, "levels": levels, "categories": "lot"}
    campaign = Campaign.start(tmp_path / "c", **options)
    campaign.add({"a": 0.5, **stored})
    campaign.add({"a": 0.6, "lot": "1.1"})
    expected = campaign.state.snapshot.runs[1]
    open_sheet(campaign).set(1, **rewritten).set(2, y="3").save()
    assert (campaign.state.snapshot.runs[1], campaign.runs.y[1]) == (expected, 3)
    assert campaign.warnings == []


@pytest.mark.parametrize("run_count", [1, 2])
@pytest.mark.parametrize(
    ("column", "stored", "rewritten"), [("a", "0.045", "45"), ("lot", "1.10", "1.1")]
)
def test_rewriting_to_another_valid_value_is_kept_out_and_reported(
    tmp_path, open_sheet, run_count, column, stored, rewritten
):
    options = {"bounds": {"a": (0, 1)}, "levels": {"lot": ["1.1", "1.10"]}, "categories": "lot"}
    campaign = Campaign.start(tmp_path / "c", maximize="y", **options)
    runs = [campaign.add({column: stored}) for _ in range(run_count)]
    sheet = open_sheet(campaign)
    for run in runs:
        sheet.set(run, **{column: rewritten})
    sheet.save()
    [warning] = campaign.warnings
    assert f"'{stored}'" in warning
    assert f"'{rewritten}'" in warning
    assert [row[column] for row in open_sheet(campaign).rows] == [stored] * run_count


@pytest.mark.parametrize(
    ("column", "stored", "edited", "encoding"),
    [
        ("y", "1.4E-05", "1E-05", "utf-8"),
        ("y", "0.00000123", "0.0000012", "utf-8"),
        ("y", "≤0.1", ">0.1", "cp1252"),
        ("note", "12345678901234567", "12345678901234568", "utf-8"),
        ("note", "2026-03-04", "2026-04-03", "utf-8"),
        ("note", "50 µm?", "50 nm?", "utf-8"),
        ("note", "film 50 µm", "film 50 nm", "cp1252"),
    ],
)
def test_small_correction_is_an_edit(
    planned_campaign, open_sheet, column, stored, edited, encoding
):
    planned_campaign.edit({(1, column): stored, (2, "note"): "20 °C"})
    open_sheet(planned_campaign).set(1, **{column: edited}).save(encoding=encoding)
    assert planned_campaign.state.snapshot.get_cell(1, column).text == edited


@pytest.mark.parametrize(
    ("entry", "edits", "location"),
    [
        ({"y": 71.5}, {3: {"y": ""}, 4: {"y": "71.5"}}, "Run 3, y"),
        ({"status": "dropped"}, {3: {"status": "done", "y": "5"}}, "Run 3, status"),
        ({"y": None}, {3: {"y": "1"}}, "Run 3, y"),
    ],
)
def test_edit_that_resembles_an_older_sheet_is_a_lasting_conflict(
    planned_campaign, open_sheet, entry, edits, location
):
    planned_campaign.record(3, {"y": 1} if entry == {"y": None} else {})
    planned_campaign.record(3, entry)
    sheet = open_sheet(planned_campaign)
    for run, texts in edits.items():
        sheet.set(run, **texts)
    sheet.save()
    planned_campaign.record(6, note="later")
    assert [text.partition(":")[0] for text in planned_campaign.warnings] == [location]


def test_original_of_a_copied_row_keeps_its_number(planned_campaign, open_sheet):
    sheet = open_sheet(planned_campaign)
    sheet.append(**sheet.get_row(2)).set(2, y="71.5").save()
    assert (get_results(planned_campaign), len(planned_campaign.runs)) == ({2: 71.5}, 7)


def test_own_row_with_some_settings_of_a_planned_run_is_a_new_run(planned_campaign, open_sheet):
    sheet = open_sheet(planned_campaign)
    planned = planned_campaign.next(1).table.iloc[0]
    sheet.append(run="7", a="1.111", b=str(planned.b), c=planned.c, y="42").save()
    assert get_results(planned_campaign) == {8: 42}


def test_deleting_a_trusted_run_does_not_block_planning(jvm, planned_campaign, open_sheet):
    planned_campaign.edit({(run, "y"): run for run in range(1, 7)})
    planned_campaign.change(trust=[3])
    open_sheet(planned_campaign).delete(3).save()
    assert planned_campaign.next(1).suggestions is not None


@pytest.mark.parametrize("encoding", ["cp1250", "cp1252", "ascii"])
def test_stored_text_is_never_replaced_by_a_misreading(tmp_path, open_sheet, encoding):
    campaign = Campaign.start(tmp_path / "c", maximize="y", bounds={"stężenie": (0, 1)})
    campaign.next(3)
    campaign.record(1, note=POLISH_NOTE)
    assert campaign.directory.sheet.read_bytes().startswith(b"\xef\xbb\xbf")
    open_sheet(campaign).set(2, y="2").save(encoding=encoding)
    campaign.record(3, {"y": 3})
    assert get_results(campaign) == {2: 2, 3: 3}
    assert open_sheet(campaign).get_row(1)["note"] == POLISH_NOTE
    assert campaign.state.runs.columns == ["stężenie", "y"]


def test_new_text_in_a_misread_sheet_is_reported(planned_campaign, open_sheet):
    planned_campaign.record(1, note=POLISH_NOTE)
    open_sheet(planned_campaign).set(2, note="żółty").save(encoding="cp1250")
    assert get_results(planned_campaign, "note") == {1: POLISH_NOTE}
    assert "save the sheet as CSV UTF-8" in planned_campaign.warnings[0]


def test_bad_cell_is_reported_and_blocks_nothing(planned_campaign, open_sheet, caplog):
    sheet = open_sheet(planned_campaign).set(1, y="7l.5").set(2, y="20", status="lost").save()
    with caplog.at_level(logging.WARNING):
        assert get_results(planned_campaign) == {2: 20}
    assert [text.partition(":")[0] for text in caplog.messages] == ["Run 1, y", "Run 2, status"]
    assert "Run 1, y: '7l.5' is neither" in repr(planned_campaign.next(1))
    sheet.set(1, y="71.5").save()
    assert get_results(planned_campaign) == {1: 71.5, 2: 20}
    assert list(planned_campaign.state.snapshot.issues) == [2]


def test_removing_a_bad_text_from_the_sheet_ends_its_report(planned_campaign, open_sheet):
    sheet = open_sheet(planned_campaign).set(1, y="74..0").save()
    assert len(planned_campaign.warnings) == 1
    sheet.set(1, y="").save()
    assert planned_campaign.warnings == []


@pytest.mark.parametrize("ending", ["71,5,ok", "71,5,"])
def test_row_with_an_unquoted_comma_is_an_error_for_that_row(planned_campaign, runs_path, ending):
    lines = runs_path.read_text("utf-8-sig").splitlines()
    lines[1:3] = lines[1].removesuffix(",") + ending, lines[2].removesuffix(",") + "20,"
    runs_path.write_text("\n".join(lines) + "\n")
    assert get_results(planned_campaign) == {2: 20}
    [warning] = planned_campaign.warnings
    assert warning.startswith("Run 1: row 2 of runs.csv")
    assert "71,5" in warning


def test_corrected_input_recomputes_its_derived_column(tmp_path, open_sheet):
    options = {"bounds": {"a": (0, 10)}, "derived": {"twice": "2 * a"}}
    (campaign := Campaign.start(tmp_path / "c", maximize="y", **options)).next(3)
    sheet = open_sheet(campaign).set(1, a="1.25").save()
    assert campaign.runs.twice[0] == 2.5
    assert open_sheet(campaign).get_row(1)["twice"] == "2.5"
    sheet.set(1, y="3").save()
    assert (campaign.runs.twice[0], campaign.state.snapshot.issues) == (2.5, {})


def test_only_unused_columns_can_be_deleted(planned_campaign, open_sheet):
    stale = open_sheet(planned_campaign)
    open_sheet(planned_campaign).set(1, y="10", operator="AB").save()
    planned_campaign.edit({(2, "y"): 20, (3, "y"): 30})
    stale.set(4, y="40").save()
    assert get_results(planned_campaign, "operator") == {1: "AB"}
    sheet = open_sheet(planned_campaign)
    sheet.columns = [name for name in sheet.columns if name not in ("operator", "b")]
    sheet.save()
    assert planned_campaign.state.runs.columns == ["a", "b", "c", "y"]
    assert planned_campaign.runs.b.count() == 6


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("design", '"de"sign', 1), "row 2 has a stray"),
        (lambda text: text[: text.index("\n4,") + 14], "middle of row 5"),
        (
            lambda text: "".join(
                f"{7 - int(line[0])}{line[1:]}" if line[0].isdigit() else line
                for line in text.splitlines(keepends=True)
            ),
            "only some of its columns were sorted",
        ),
    ],
)
def test_unreadable_sheet_is_kept_and_blocks_only_planning(
    planned_campaign, runs_path, damage, message
):
    expected = planned_campaign.runs.a.tolist()
    runs_path.write_text(damaged := damage(runs_path.read_text("utf-8-sig")))
    planned_campaign.record(1, {"y": 10})
    assert runs_path.read_text() == damaged
    assert planned_campaign.runs.a.tolist() == expected
    with pytest.raises(InputError, match=message):
        planned_campaign.next(1)
    runs_path.unlink()
    assert planned_campaign.next(1).table["run"].tolist() == [7]
    assert pd.read_csv(runs_path).y[0] == 10


@pytest.mark.parametrize("content", [b"", b"a,b,y\n1,2,\n3,4,\n"])
def test_overwritten_sheet_is_recovered(planned_campaign, runs_path, content):
    planned_campaign.record(1, {"y": 10})
    expected = runs_path.read_bytes()
    runs_path.write_bytes(content)
    assert get_results(Campaign(runs_path.parent)) == {1: 10}
    assert runs_path.read_bytes() == expected
    copies = [path.read_bytes() for path in runs_path.parent.glob("backups/*")]
    assert copies == ([content] if content else [])
