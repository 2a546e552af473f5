"""Campaigns of every stored format open whole."""

import shutil
import sqlite3
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from surrevo import Campaign, InputError

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def v1_directory(tmp_path):
    return Path(shutil.copytree(FIXTURES / "campaign_v1", tmp_path / "c"))


def test_format_1_opens_whole_and_keeps_its_backups(jvm, v1_directory):
    original = {p.name: p.read_bytes() for p in v1_directory.rglob("*") if p.is_file()}
    campaign = Campaign(v1_directory)
    expected = pd.read_csv(FIXTURES / "campaign_v1/runs.csv")
    pd.testing.assert_frame_equal(campaign.runs, expected)
    assert (v1_directory / "runs.csv").read_bytes() == b"\xef\xbb\xbf" + original["runs.csv"]
    assert (v1_directory / "setup.toml").read_bytes() == original["setup.toml"].replace(
        b"campaign_format = 1", b"campaign_format = 2"
    )
    assert (v1_directory / "backups/000003.zip").read_bytes() == original["000003.zip"]
    with zipfile.ZipFile(v1_directory / "backups/before upgrade.zip") as archive:
        assert archive.read("runs.csv") == original["runs.csv"]
    assert campaign.undo() == "planning round 2"
    assert campaign.next(2).table["run"].tolist() == [16, 17]


def test_sheet_opened_before_the_upgrade_is_merged(v1_directory, spreadsheet_class):
    sheet = spreadsheet_class(v1_directory / "runs.csv").delete(13, 14, 15)
    campaign = Campaign(v1_directory)
    sheet.set(1, note="late").save()
    assert (len(campaign.runs), campaign.runs.note[0]) == (15, "late")


def test_format_1_keeps_texts_that_would_now_be_refused(v1_directory, spreadsheet_class):
    sheet = spreadsheet_class(v1_directory / "runs.csv")
    sheet.set(13, y="7l.5", c="R", status="running", note="400 0.12345\n" * 40, lot="007")
    sheet.set(14, y="1.250").append(a="1", b="2", c="P", y="3.5").save(separator=";", decimal=",")
    campaign = Campaign(v1_directory)
    runs = campaign.runs.set_index("run")
    assert runs.loc[13, ["y", "c", "lot"]].tolist() == ["7l.5", "R", "007"]
    assert (runs.y[14], runs.y[16], runs.note[13].count("\n")) == (1.25, 3.5, 39)
    assert ";-18,56;" in campaign.directory.sheet.read_text("utf-8-sig")


def test_numbers_of_runs_that_only_a_backup_has_are_not_reused(v1_directory):
    with zipfile.ZipFile(v1_directory / "backups/000004.undone.zip", "w") as archive:
        archive.writestr("runs.csv", "run,round,status\n21,3,planned\n")
    assert Campaign(v1_directory).add() == 22


@pytest.mark.parametrize("offset", [0, 60, 700])
def test_damaged_backup_does_not_keep_the_campaign_from_opening(v1_directory, offset):
    content = bytearray((backup := v1_directory / "backups/000003.zip").read_bytes())
    content[offset : offset + 20] = b"\xff" * 20
    backup.write_bytes(content)
    assert len(Campaign(v1_directory).runs) == 15
    assert backup.read_bytes() == content


def test_format_2_opens_whole(jvm, tmp_path):
    campaign = Campaign(shutil.copytree(FIXTURES / "campaign_v2", tmp_path / "c"))
    expected = (FIXTURES / "campaign_v2_runs.csv").read_bytes().decode()
    assert campaign.runs.to_csv(index=False, lineterminator="\n") == expected
    texts = campaign.state.runs.cells
    assert (texts["Resin (g)"][1], texts.y[2], texts.lot[1]) == ("3.25 g", "50.0 ± 1.0", "1.10")
    assert [text.partition(":")[0] for text in campaign.warnings] == ["Run 4, y", "Run 5, y"]
    assert campaign.rounds[1].table["y predicted"][0] == pytest.approx(75.260873)
    assert campaign.preview_redo().effects == ["sets run 10, y from blank to '52'"]
    assert campaign.undo() == "editing setup.toml"
    campaign.restore(7)
    assert campaign.next(1).table["run"].tolist() == [13]


def test_later_format_is_refused(planned_campaign):
    directory = planned_campaign.directory
    text = directory.setup.read_text()
    directory.setup.write_text(text.replace("campaign_format = 2", "campaign_format = 3"))
    with pytest.raises(InputError, match="upgrade surrevo"):
        Campaign(directory.path)
    directory.setup.write_text(text)
    connection = sqlite3.connect(directory.record)
    connection.execute("PRAGMA user_version = 3")
    connection.close()
    with pytest.raises(InputError, match="upgrade surrevo"):
        Campaign(directory.path)
