"""A study's results on disk: one SQLite file, in which each finished task is one commit."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from surrevo.errors import InputError
from surrevo.files import hold_lock
from surrevo.studies.migrations import get_format_version, migrate_settings


class Store:
    """JSON or binary records by kind and key, with the study's settings and library versions."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        (stored_version,) = connection.execute("PRAGMA user_version").fetchone()
        if stored_version > get_format_version(path.stem):
            raise InputError(
                f"{path} has format version {stored_version}, and this release reads up to "
                f"{get_format_version(path.stem)}: upgrade surrevo"
            )
        header = dict(self.read_records("header"))
        if header.keys() != {"settings", "versions"}:
            raise InputError(f"{path} is damaged: its header is incomplete")
        self.settings = migrate_settings(path.stem, stored_version, header["settings"])
        self.versions: dict[str, str] = header["versions"]

    def keys(self, kind: str) -> set[str]:
        rows = self._connection.execute("SELECT key FROM records WHERE kind = ?", (kind,))
        return {key for (key,) in rows}

    def read_records(self, kind: str) -> Iterator[tuple[str, Any]]:
        rows = self._connection.execute("SELECT key, value FROM records WHERE kind = ?", (kind,))
        return ((key, _decode_record(value)) for key, value in rows)


class WritableStore(Store):
    def __init__(
        self, path: Path, connection: sqlite3.Connection, versions: Mapping[str, str]
    ) -> None:
        super().__init__(path, connection)
        self._changed_versions = _describe_differences(self.versions, versions)

    def put(self, kind: str, records: Mapping[str, Any]) -> None:
        """Insert `records`, by key, in one transaction."""
        self.put_all({kind: records})

    def put_all(self, records_by_kind: Mapping[str, Mapping[str, Any]]) -> None:
        """Insert records of several kinds in one transaction.

        Raises:
            InputError: If the store was created with other library versions.
        """
        if self._changed_versions:
            raise InputError(
                f"{self.path} was created with other library versions ({self._changed_versions}): "
                "finish it with those, or choose another directory"
            )
        with self._connection:
            for kind, records in records_by_kind.items():
                _insert_records(self._connection, kind, records)


def get_store_path(directory: Path, study: str) -> Path:
    return directory / f"{study}.sqlite"


@contextmanager
def read_store(directory: Path, study: str) -> Iterator[Store]:
    """Open the store of `study` in `directory` for reading.

    Raises:
        InputError: If it is missing, damaged, or of a newer format version.
    """
    path = get_store_path(directory, study)
    if not path.is_file():
        raise InputError(f"{directory} holds no {study} study: there is no {path.name}")
    with _connect(path) as connection:
        yield Store(path, connection)


@contextmanager
def write_store(
    directory: Path,
    study: str,
    settings: Mapping[str, Any],
    *,
    libraries: Mapping[str, str] | None = None,
    outputs: tuple[str, ...] = (),
) -> Iterator[WritableStore]:
    """Create the store of `study` in `directory`, or reopen it, and hold its write lock.

    Args:
        settings: JSON data that identifies the study.
        libraries: Versions to record, in addition to those of surrevo, NumPy and SciPy.
        outputs: Names of the files that the study will write.

    Raises:
        InputError: If the store has other `settings`, is damaged or is locked, or if one of
            `outputs` exists without a store.
    """
    path = get_store_path(directory, study)
    versions = {name: version(name) for name in ("surrevo", "numpy", "scipy")}
    versions.update(libraries or {})
    existing_outputs = [name for name in outputs if (directory / name).exists()]
    if existing_outputs and not path.exists():
        raise InputError(
            f"{directory} has a {existing_outputs[0]} but no {path.name}, so it holds "
            "something else: choose another directory"
        )
    with _lock_store(path), _connect(path) as connection:
        if connection.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,):
            with connection:
                connection.execute("BEGIN")
                connection.execute(f"PRAGMA user_version = {get_format_version(study)}")
                connection.execute(
                    "CREATE TABLE records (kind TEXT, key TEXT, value TEXT, "
                    "PRIMARY KEY (kind, key))"
                )
                _insert_records(connection, "header", {"settings": settings, "versions": versions})
        store = WritableStore(path, connection, versions)
        if changed := _describe_differences(store.settings, json.loads(json.dumps(settings))):
            raise InputError(
                f"{directory} holds a different {study} study ({changed}): choose another directory"
            )
        yield store


def _lock_store(path: Path) -> AbstractContextManager[None]:
    busy_message = f"another process is running the study in {path.parent}"
    return hold_lock(path.with_name(f".{path.stem}.lock"), busy_message)


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path)) as connection:
            yield connection
    except (sqlite3.Error, json.JSONDecodeError) as error:
        raise InputError(f"cannot use the result store {path}: {error}") from error


def _insert_records(connection: sqlite3.Connection, kind: str, records: Mapping[str, Any]) -> None:
    rows = [(kind, key, _encode_record(value)) for key, value in records.items()]
    connection.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)


def _encode_record(value: Any) -> str | bytes:
    return value if isinstance(value, bytes) else json.dumps(value)


def _decode_record(value: str | bytes) -> Any:
    return value if isinstance(value, bytes) else json.loads(value)


def _describe_differences(stored: Mapping[str, Any], expected: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{name} is {stored.get(name)} there, {expected.get(name)} here"
        for name in {**stored, **expected}
        if stored.get(name) != expected.get(name)
    )
