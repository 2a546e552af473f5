"""A campaign's record under concurrent writers, crashes, full disks and file permissions."""

import errno
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from surrevo import Campaign, InputError, StaleWrite
from surrevo.cli.main import main

OPTIONS = {"maximize": "y", "bounds": {"a": (0, 10)}}


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_stale_edit_is_rejected_only_for_modified_cell(planned_campaign):
    Campaign(planned_campaign.directory.path).record(1, {"y": 10})
    with pytest.raises(InputError, match="run 1, y: it was changed to '10' meanwhile"):
        planned_campaign.edit(
            {(1, "y"): 11, (2, "y"): 12}, expected_texts={(1, "y"): "", (2, "y"): ""}
        )
    assert planned_campaign.runs.y.count() == 1
    planned_campaign.edit({(2, "y"): 12}, expected_texts={(2, "y"): ""})
    assert planned_campaign.runs.y[:2].tolist() == [10, 12]


def test_outcome_is_rejected_if_parameters_changed_concurrently(planned_campaign):
    shown = {(1, name): text for name, text in planned_campaign.state.runs.cells.loc[1].items()}
    planned_campaign.record(1, {"a": 3.21})
    with pytest.raises(InputError, match=r"its a was changed to '3\.21'"):
        planned_campaign.edit({(1, "y"): 99}, shown)


def test_save_during_a_write_of_the_sheet_is_merged(planned_campaign, open_sheet, monkeypatch):
    unsaved_sheets, write = [open_sheet(planned_campaign).set(2, y="20")], Path.write_bytes

    def write_after_outside_save(path, content):
        if b"777" in content and unsaved_sheets:
            unsaved_sheets.pop().save()
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_after_outside_save)
    planned_campaign.record(1, {"y": 777})
    assert pd.read_csv(planned_campaign.directory.sheet).y[:2].tolist() == [777, 20]


def test_change_is_stored_while_excel_holds_the_sheet(planned_campaign, open_sheet, monkeypatch):
    def deny_access(path, target):
        raise PermissionError(errno.EACCES, "Access is denied")

    sheet = open_sheet(planned_campaign)
    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", deny_access)
        assert "runs.csv will follow later" in repr(planned_campaign.next(2))
        planned_campaign.record(1, {"y": 10})
        sheet.set(1, y="11").set(2, y="20").save()
        assert planned_campaign.runs.y[:2].tolist() == [10, 20]
    [conflict, _] = Campaign(planned_campaign.directory.path).warnings
    assert "'10' is stored, but runs.csv has '11'" in conflict
    assert len(pd.read_csv(planned_campaign.directory.sheet)) == 8


def test_eight_processes_and_sigkill_lose_no_acknowledged_write(tmp_path):
    script = (
        "import itertools, sys, time, surrevo\n"
        f"campaign = surrevo.Campaign.start(sys.argv[1], exist_ok=True, **{OPTIONS})\n"
        "for k in itertools.count(int(sys.argv[2]), 8):\n"
        "    print(campaign.add({'a': 1, 'y': k}), k, flush=True)\n"
        "    time.sleep(0.05)"
    )
    command = sys.executable, "-c", script, tmp_path / "c"
    writers = [subprocess.Popen([*command, str(k)], stdout=subprocess.PIPE) for k in range(8)]
    lines = [writer.stdout.readline() for writer in writers for _ in range(4)]
    for writer in writers:
        writer.send_signal(signal.SIGKILL)
        lines += writer.communicate()[0].splitlines()
    acknowledged = dict(map(int, line.split()) for line in lines)
    campaign = Campaign(tmp_path / "c")
    stored = campaign.runs.set_index("run").y.to_dict()
    assert len(acknowledged) == len(lines)
    assert acknowledged.items() <= stored.items()
    assert pd.read_csv(campaign.directory.sheet).y.tolist() == list(stored.values())
    assert campaign.warnings == []


def test_sigkill_at_every_step_of_a_change_leaves_all_or_nothing(planned_campaign, run_python):
    planned_campaign.record(1, {"y": 10})
    output = run_python(
        """
        import itertools, os, shutil, signal, sys
        from surrevo import Campaign

        def change(directory):
            Campaign(directory).change("z", measured="z")

        def kill_at(step, counter=itertools.count()):
            names = ("execute", "executemany", "write", "fsync", "replace")
            def profile(frame, event, function):
                if event == "c_return" and function.__name__ in names:
                    module = frame.f_globals["__name__"]
                    if module.endswith(("store", "files", "pathlib")) and next(counter) == step:
                        os.kill(os.getpid(), signal.SIGKILL)
            sys.setprofile(profile)

        change(shutil.copytree("c", "warm"))
        for step in itertools.count():
            directory = shutil.copytree("c", f"copy {step}")
            if not (pid := os.fork()):
                kill_at(step)
                change(directory)
                os._exit(0)
            status = os.waitpid(pid, 0)[1]
            campaign = Campaign(directory)
            flags = [
                "z" in campaign.runs,
                "measured" in campaign.state.options,
                "measured" in campaign.directory.setup.read_text(),
                ",z," in campaign.directory.sheet.read_text(),
                campaign.preview_undo().description == "changing the setup",
            ]
            assert campaign.runs.y[0] == 10 and not campaign.warnings
            print(sum(flags))
            if not status:
                break
        """,
        OPENBLAS_NUM_THREADS="1",
    )
    counts = [*map(int, output.split())]
    assert (set(counts), counts) == ({0, 5}, sorted(counts))
    assert len(counts) > 30


def test_full_disk_refuses_a_change_or_stores_it_whole(planned_campaign, run_python):
    """The limit on file size makes SQLite's and the views' writes fail part of the way."""
    output = run_python(
        """
        import resource, shutil, signal
        from surrevo import Campaign, InputError

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for limit in range(0, 200_000, 8_000):
            campaign = Campaign(shutil.copytree("c", f"copy {limit}"))
            size = campaign.directory.record.stat().st_size
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            try:
                campaign.record(2, {"y": 20}, note="x" * 30_000)
                expected = [20, "x" * 30_000]
            except InputError as error:
                assert "nothing was changed" in str(error)
                expected = []
            if limit >= size:  # A lower limit also forbids a rollback, which a full disk allows.
                assert campaign.runs.loc[1, ["y", "note"]].dropna().tolist() == expected
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            campaign = Campaign(campaign.directory.path)
            assert campaign.runs.loc[1, ["y", "note"]].dropna().tolist() == expected
            assert ("xxx" in campaign.directory.sheet.read_text()) == bool(expected)
            print(bool(expected))
        """
    )
    assert set(output.split()) == {"True", "False"}


def test_full_disk_during_the_write_of_a_view_keeps_the_change(planned_campaign, monkeypatch):
    write, original = Path.write_bytes, planned_campaign.directory.sheet.read_bytes()

    def write_until_disk_is_full(path, content):
        write(path, content[:20])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(Path, "write_bytes", write_until_disk_is_full)
        planned_campaign.change("z", measured="z")
        assert planned_campaign.directory.sheet.read_bytes() == original
        assert ["No space left" in text for text in planned_campaign.warnings] == [True, True]
    assert planned_campaign.warnings == []
    assert "measured" in planned_campaign.directory.setup.read_text()


def test_simultaneous_plans_from_one_version_give_one_round(planned_campaign):
    version = planned_campaign.state.version

    def plan(_):
        try:
            return (
                Campaign(planned_campaign.directory.path).next(2, expected_version=version).number
            )
        except StaleWrite:
            return 0

    with ThreadPoolExecutor(8) as executor:
        assert sorted(executor.map(plan, range(8))) == [0] * 7 + [2]
    assert len(planned_campaign.runs) == 8


def test_outputs_never_replace_a_campaigns_files(planned_campaign, runs_path, capsys):
    planned_campaign.record(1, {"y": 10})
    original = runs_path.read_bytes()
    assert main(["design", "--bounds", "a=0:1", "--out", str(runs_path), "--force"]) == 2
    assert "belongs to a campaign" in capsys.readouterr().err
    assert runs_path.read_bytes() == original


@pytest.mark.parametrize("names", [["setup.toml"], ["setup.toml", "runs.csv"]])
def test_start_is_refused_after_deleting_views_and_they_return(planned_campaign, names):
    planned_campaign.record(1, {"y": 10})
    directory = planned_campaign.directory.path
    expected = [(directory / name).read_bytes() for name in names]
    for name in names:
        (directory / name).unlink()
    with pytest.raises(InputError, match="has a campaign already"):
        Campaign.start(directory, **OPTIONS)
    assert Campaign(directory).runs.y[0] == 10
    assert [(directory / name).read_bytes() for name in names] == expected


def test_start_is_refused_beside_a_sheet_of_that_name(tmp_path):
    (tmp_path / "runs.csv").write_text("a,y\n1,2\n")
    with pytest.raises(InputError, match=r"has a runs\.csv already"):
        Campaign.start(tmp_path, **OPTIONS)
    assert [path.name for path in tmp_path.iterdir()] == ["runs.csv"]


def test_damaged_record_is_named_and_can_be_rebuilt(planned_campaign):
    planned_campaign.record(1, {"y": 10})
    expected, directory = planned_campaign.runs, planned_campaign.directory
    directory.record.write_bytes(directory.record.read_bytes()[:5_000])
    with pytest.raises(InputError, match=r"campaign\.sqlite is damaged"):
        Campaign(directory.path)
    directory.record.unlink()
    pd.testing.assert_frame_equal(Campaign(directory.path).runs, expected)


def test_record_uses_a_rollback_journal_and_moves_with_its_directory(planned_campaign, tmp_path):
    moved = Campaign(shutil.move(planned_campaign.directory.path, tmp_path / "R&D #1 50%?"))
    moved.record(1, {"y": 10})
    connection = sqlite3.connect(moved.directory.record)
    assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    connection.close()


def test_private_sheet_makes_the_record_and_copies_private(planned_campaign, runs_path):
    runs_path.chmod(0o600)
    planned_campaign.record(1, {"y": 10})
    copy = planned_campaign.directory.store_file("table.csv", b"1")
    assert [*map(get_mode, (runs_path, planned_campaign.directory.record, copy))] == [0o600] * 3
    runs_path.unlink()
    planned_campaign.record(2, {"y": 20})
    assert get_mode(runs_path) == 0o600


def test_read_only_sheet_is_not_replaced(planned_campaign, runs_path):
    original = runs_path.read_bytes()
    runs_path.chmod(0o444)
    planned_campaign.record(1, {"y": 10})
    assert (runs_path.read_bytes(), planned_campaign.runs.y[0]) == (original, 10)
    assert "read-only" in planned_campaign.warnings[0]
    runs_path.chmod(0o644)
    assert planned_campaign.warnings == []
    assert pd.read_csv(runs_path).y[0] == 10


@pytest.mark.parametrize(("directory_mode", "expected"), [(0o755, 0o644), (0o2775, 0o664)])
def test_whoever_can_write_to_the_directory_can_write_to_the_campaign(
    tmp_path, directory_mode, expected
):
    (directory := tmp_path / "shared").mkdir()
    directory.chmod(directory_mode)
    umask = os.umask(0o022)
    try:
        Campaign.start(directory, **OPTIONS).next(2)
    finally:
        os.umask(umask)
    assert {get_mode(path) for path in directory.iterdir()} == {expected}


def test_unwritable_record_can_be_read_with_outside_edits(
    planned_campaign, open_sheet, monkeypatch
):
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda name, **options: connect(name.replace("=rw", "=ro"), **options)
    )
    open_sheet(planned_campaign).set(1, y="10").save()
    assert Campaign(planned_campaign.directory.path).runs.y[0] == 10
    with pytest.raises(InputError, match="readonly"):
        planned_campaign.record(2, {"y": 20})
