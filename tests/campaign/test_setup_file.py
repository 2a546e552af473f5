"""`setup.toml` as an editable view, copies of the tables that it names, and `exist_ok`."""

import shutil

import numpy as np
import pandas as pd
import pytest

from surrevo import Campaign, InputError

OPTIONS = {"maximize": "y", "bounds": {"a": (0, 10)}}
TABLE = pd.DataFrame({"a": np.arange(10.0)}).eval("y = a * (9 - a)")


def edit_setup(campaign, old, new, text=None):
    text = text or campaign.directory.setup.read_text()
    assert old in text
    campaign.directory.setup.write_text(text.replace(old, new))


def test_comments_survive_changes(planned_campaign):
    edit_setup(planned_campaign, "a = [0, 10]", "# The pump's limit\na = [0, 10]  # bar")
    planned_campaign.change(bounds={"a": (0, 20)}, seed=3)
    planned_campaign.next(1)
    assert "# The pump's limit\na = [0, 20]  # bar" in planned_campaign.directory.setup.read_text()


def test_stale_editor_keeps_both_changes(planned_campaign):
    text = planned_campaign.directory.setup.read_text()
    planned_campaign.change(seed=3)
    edit_setup(planned_campaign, "b = [0, 10]", "b = [0, 5]", text)
    options = planned_campaign.state.options
    assert (options["seed"], options["bounds"]["b"]) == (3, [0, 5])
    assert "seed = 3" in planned_campaign.directory.setup.read_text()


def test_deleting_the_last_added_option_applies_and_can_be_undone(planned_campaign):
    planned_campaign.change(seed=3)
    edit_setup(planned_campaign, "seed = 3", "")
    assert "seed" not in planned_campaign.state.options
    assert planned_campaign.undo() == "editing setup.toml"
    assert planned_campaign.state.options["seed"] == 3


def test_invalid_setup_file_is_kept_and_blocks_no_result(planned_campaign):
    edit_setup(planned_campaign, "a = [0, 10]", "a = [0, 20")
    campaign = Campaign(planned_campaign.directory.path)
    campaign.record(1, {"y": 10})
    for operation in (campaign.next, lambda: campaign.change(seed=1)):
        with pytest.raises(InputError, match="not valid TOML"):
            operation()
    edit_setup(campaign, "a = [0, 20", "a = [0, 20]")
    assert (campaign.state.options["bounds"]["a"], campaign.runs.y[0]) == ([0, 20], 10)


@pytest.mark.parametrize("kind", ["file", "directory", "campaign"])
def test_history_is_copied(jvm, tmp_path, kind):
    (source := tmp_path / "earlier").mkdir()
    if kind == "campaign":
        earlier = Campaign.start(source, TABLE, **OPTIONS)
        earlier.add({"a": 1, "y": 22, "status": "dropped"})
    else:
        TABLE.to_csv(source / "old.csv", index=False)
    history = source / "old.csv" if kind == "file" else source
    campaign = Campaign.start(
        tmp_path / "c", TABLE[:6].eval("y = y + 1"), history=history, **OPTIONS
    )
    shutil.rmtree(source)
    moved = Campaign(shutil.move(campaign.directory.path, tmp_path / "moved"))
    [task] = moved.next(1).suggestions.model.models.source_tasks
    assert task.trial_count == len(TABLE)


def test_campaign_started_from_an_export_keeps_its_statuses(jvm, tmp_path):
    earlier = Campaign.start(tmp_path / "earlier", TABLE, **OPTIONS)
    earlier.record(2, status="dropped")
    earlier.write(tmp_path / "export.xlsx")
    campaign = Campaign.start(tmp_path / "c", tmp_path / "export.xlsx", **OPTIONS)
    assert campaign.runs.status.tolist() == earlier.runs.status.tolist()
    assert campaign.setup.columns("input") == ["a"]


def test_exist_ok_opens_the_same_campaign_only(jvm, tmp_path):
    (history := tmp_path / "old.csv").write_text(TABLE.eval("y = 2 * y").to_csv(index=False))
    options = {"data": TABLE, "history": history, "exist_ok": True, **OPTIONS}
    Campaign.start(tmp_path / "c", **options).next(2)
    assert len(Campaign.start(tmp_path / "c", **options).runs) == 12
    assert len(Campaign.start(tmp_path / "c", exist_ok=True, explore=True).runs) == 12
    for other in ({"bounds": {"a": (0, 11)}}, {"seed": 1}, {"minimize": "y"}, {"data": TABLE[1:]}):
        with pytest.raises(InputError) as raised:
            Campaign.start(tmp_path / "c", **options | other)
        assert raised.value.option in {*other, "maximize"}
