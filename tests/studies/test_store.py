import errno
import sqlite3
from contextlib import closing

import pytest

from surrevo.errors import InputError
from surrevo.studies.store import read_store, write_store


@pytest.fixture
def directory(tmp_path):
    with write_store(tmp_path, "demo", {"rows": (1, 2)}, libraries={"smile": "6"}) as store:
        store.put("cell", {"a'; DROP TABLE records; --": [0.1 + 0.2], "b": None})
    return tmp_path


def test_records_round_trip_exactly(directory):
    with read_store(directory, "demo") as store:
        assert dict(store.read_records("cell")) == {
            "a'; DROP TABLE records; --": [0.1 + 0.2],
            "b": None,
        }
        assert (store.settings, store.versions["smile"]) == ({"rows": [1, 2]}, "6")


def test_different_settings_are_rejected_without_changing_the_store(directory):
    before = (directory / "demo.sqlite").read_bytes()
    with (
        pytest.raises(InputError, match=r"rows is \[1, 2\] there, 5 here"),
        write_store(directory, "demo", {"rows": 5}),
    ):
        pytest.fail("opened")
    assert (directory / "demo.sqlite").read_bytes() == before


def test_other_library_versions_can_read_but_not_write(directory):
    with write_store(directory, "demo", {"rows": (1, 2)}, libraries={"smile": "7"}) as store:
        assert "b" in store.keys("cell")
        with pytest.raises(InputError, match="smile is 6 there, 7 here"):
            store.put("cell", {"c": 1})


def test_second_writer_is_refused(directory):
    with (
        write_store(directory, "demo", {"rows": (1, 2)}),
        pytest.raises(InputError, match="another process"),
        write_store(directory, "demo", {"rows": (1, 2)}),
    ):
        pytest.fail("opened")


def test_foreign_outputs_are_not_overwritten(tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with (
        pytest.raises(InputError, match="holds something else"),
        write_store(tmp_path, "demo", {}, outputs=("runs.csv",)),
    ):
        pytest.fail("opened")


def test_newer_format_asks_for_an_upgrade(directory):
    with closing(sqlite3.connect(directory / "demo.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="upgrade surrevo"), read_store(directory, "demo"):
        pytest.fail("opened")


@pytest.mark.parametrize("damage", [lambda data: data[:5000], lambda data: b"not a store" * 99])
def test_damaged_store_is_reported_and_unchanged(directory, damage):
    path = directory / "demo.sqlite"
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    with pytest.raises(InputError, match=r"demo\.sqlite"), write_store(directory, "demo", {}):
        pytest.fail("opened")
    assert path.read_bytes() == damaged


def test_file_system_without_locks_is_reported(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(InputError, match="cannot lock files"), write_store(tmp_path, "eda", {}):
        pytest.fail("the study must not start")
