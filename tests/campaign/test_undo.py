"""Undo, redo, the change log and stored rounds."""

import pandas as pd
import pytest

from surrevo import Campaign, InputError
from surrevo.cli.main import main


def read_views(campaign):
    return campaign.directory.sheet.read_bytes(), campaign.directory.setup.read_bytes()


def test_undo_and_redo_cross_outside_edits(planned_campaign, open_sheet):
    original = read_views(planned_campaign)
    planned_campaign.record(1, {"y": 10})
    open_sheet(planned_campaign).set(2, y="20").delete(3).save()
    planned_campaign.change(bounds={"a": (0, 20)})
    final = read_views(planned_campaign)
    expected = [
        ("changing the setup", ["changes bounds in the setup"]),
        ("editing 2 runs in runs.csv", ["adds run 3", "sets run 2, y from '20' to blank"]),
        ("editing 1 run", ["sets run 1, y from '10' to blank"]),
    ]
    for description, effects in expected:
        assert planned_campaign.preview_undo() == (description, effects)
        assert planned_campaign.undo() == description
    assert read_views(planned_campaign) == original
    assert planned_campaign.preview_redo().effects == ["sets run 1, y from blank to '10'"]
    assert [planned_campaign.redo() for _ in expected] == [text for text, _ in expected[::-1]]
    assert read_views(planned_campaign) == final
    assert planned_campaign.preview_redo() is None


def test_redo_survives_an_outside_edit_of_other_cells_only(planned_campaign, open_sheet):
    planned_campaign.record(1, {"y": 10})
    planned_campaign.record(2, {"y": 20})
    planned_campaign.undo()
    planned_campaign.undo()
    open_sheet(planned_campaign).set(2, y="22").save()
    planned_campaign.redo()
    with pytest.raises(InputError, match="same cells were edited later"):
        planned_campaign.redo()
    assert planned_campaign.runs.y[:2].tolist() == [10, 22]


def test_undone_value_stays_in_the_log_after_a_new_change(planned_campaign):
    planned_campaign.record(1, {"y": "10.0"})
    planned_campaign.undo()
    planned_campaign.record(2, {"y": 20})
    with pytest.raises(InputError, match="nothing to redo"):
        planned_campaign.redo()
    log = planned_campaign.changes.query("run == 1 and column == 'y'").fillna("")
    assert log[["description", "before", "after"]].to_numpy().tolist() == [
        ["editing 1 run", "", "10.0"],
        ["undoing editing 1 run", "10.0", ""],
    ]


def test_undone_round_never_gives_its_run_numbers_again(planned_campaign):
    assert planned_campaign.undo() == "planning round 1"
    with pytest.raises(InputError, match="nothing to undo"):
        planned_campaign.undo()
    planned = planned_campaign.next(2)
    assert (planned.number, planned.table["run"].tolist()) == (1, [7, 8])
    assert [each.table["run"].tolist() for each in planned_campaign.rounds] == [[7, 8]]


def test_round_keeps_its_predictions_verdict_and_warnings(jvm, planned_campaign, open_sheet):
    runs = planned_campaign.runs.itertuples()
    planned_campaign.edit({(row.run, "y"): row.a - row.b for row in runs})
    open_sheet(planned_campaign).set(1, b="1O").save()
    planned = planned_campaign.next(3)
    planned_campaign.record(7, {"a": 5.5, "y": 3})
    _, stored = Campaign(planned_campaign.directory.path).rounds
    assert {"y predicted", "y lower", "y upper"} < {*stored.table}
    pd.testing.assert_frame_equal(stored.table, planned.table)
    assert (stored.number, stored.verdict) == (2, planned.verdict)
    assert stored.warnings[0].startswith("Run 1, b:")
    assert stored.warnings[1:] == planned.suggestions.warnings


def test_undo_command_says_what_it_changes(planned_campaign, capsys):
    planned_campaign.record(1, {"y": 10})
    command = ["undo", str(planned_campaign.directory.path)]
    counts = []
    for flags in (["--dry-run"], [], ["--redo"]):
        assert main([*command, *flags]) == 0
        counts.append(planned_campaign.runs.y.count())
    assert counts == [1, 0, 1]
    assert capsys.readouterr().out.splitlines() == [
        "Would undo editing 1 run: sets run 1, y from '10' to blank.",
        "Undid editing 1 run: sets run 1, y from '10' to blank.",
        "Redid editing 1 run: sets run 1, y from blank to '10'.",
    ]
