"""The SQLite record of a campaign. It uses a rollback journal, which works on shared drives."""

import json
import re
import sqlite3
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Self

from surrevo.campaign.cells import Cell
from surrevo.campaign.changes import Change, Origin, SavedSheet, Stack
from surrevo.campaign.plan_renaming import rename_plan_columns
from surrevo.campaign.snapshot import Edit, Issue, Section, Snapshot, compute_edits
from surrevo.config.options import CAMPAIGN_FORMAT
from surrevo.errors import InputError

FORMAT = 2
LOCK_TIMEOUT_SECONDS = 120.0
"""The holder of the lock may be fitting a model."""

_SCHEMA = (
    # `value` is JSON: the scalar fields of `Snapshot`, and the state of the views.
    "CREATE TABLE properties (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # `cells` is a JSON object: for each column, the fields of `Cell` or `Issue` as an array.
    "CREATE TABLE runs (run INTEGER PRIMARY KEY, cells TEXT NOT NULL)",
    "CREATE TABLE issues (run INTEGER PRIMARY KEY, cells TEXT NOT NULL)",
    "CREATE TABLE rounds (first_run INTEGER PRIMARY KEY, plan TEXT NOT NULL)",
    """CREATE TABLE changes (
        number INTEGER PRIMARY KEY, version TEXT NOT NULL, time TEXT NOT NULL,
        description TEXT NOT NULL, origin TEXT NOT NULL, stack TEXT,
        is_written INTEGER NOT NULL, notices TEXT NOT NULL, saved_sheet TEXT)""",
    # `edits` is a JSON array of `Edit`. It can be large, so the log's queries do not touch it.
    "CREATE TABLE edits (change INTEGER PRIMARY KEY, edits TEXT NOT NULL)",
    f"PRAGMA user_version = {FORMAT}",
)
_SNAPSHOT_PROPERTIES = ("setup", "columns", "last_run", "separator", "decimal")
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_encode = json.JSONEncoder(separators=(",", ":")).encode


class StoreUnavailable(InputError):
    """The record is intact, but it is locked, read-only, or on a full or failing drive."""


class Store:
    """A connection to a record."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._path = connection, path

    @classmethod
    @contextmanager
    def open(cls, path: Path, *, is_copy: bool = False) -> Iterator[Self]:
        """Connect to the existing file `path`.

        Args:
            is_copy: Work on a copy in memory, which is empty if there is no such file.

        Raises:
            StoreUnavailable: If the file cannot be opened, locked or written.
            InputError: If it is damaged.
        """
        connect = partial(sqlite3.connect, timeout=LOCK_TIMEOUT_SECONDS, autocommit=True, uri=True)
        # SQLite takes no host in a URI, so that of a Windows network path goes into the path.
        uri = f"{re.sub('^file:(?=//[^/])', 'file://', path.as_uri())}?mode=rw"
        with (
            _translate_errors(path),
            closing(connect(":memory:" if is_copy else uri)) as connection,
        ):
            if is_copy and path.exists():
                with closing(connect(uri)) as source:
                    source.backup(connection)
            # EXTRA also syncs the directory, so that a commit survives a power failure.
            connection.execute("PRAGMA synchronous = EXTRA")
            yield cls(connection, path)

    @contextmanager
    def begin(self, *, is_writing: bool) -> Iterator[None]:
        """Run a transaction. One that `is_writing` excludes all other writers from its start."""
        with _translate_errors(self._path):
            self._connection.execute("BEGIN IMMEDIATE" if is_writing else "BEGIN")
            try:
                yield
                self._connection.execute("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self._connection.execute("ROLLBACK")

    def get_format(self) -> int:
        """Return the format version, which is 0 until the creation of the record is committed."""
        return int(self._query_value("PRAGMA user_version"))

    def create_schema(self) -> None:
        for statement in _SCHEMA:
            self._connection.execute(statement)

    def get_version(self) -> str:
        """Return a random token that identifies the latest change."""
        return str(self._query_value("SELECT version FROM changes ORDER BY number DESC LIMIT 1"))

    def get_property(self, name: str) -> Any:
        return json.loads(
            self._query_value("SELECT value FROM properties WHERE name = ?", name) or "null"
        )

    def set_properties(self, **values: Any) -> None:
        rows = [(name, _encode(value)) for name, value in values.items()]
        self._connection.executemany("INSERT OR REPLACE INTO properties VALUES (?, ?)", rows)

    def load_snapshot(self) -> Snapshot:
        fields = {name: self.get_property(name) for name in _SNAPSHOT_PROPERTIES}
        fields["columns"] = tuple(fields["columns"])
        return Snapshot(
            runs=self._load_rows(Section.RUNS, Cell),
            issues=self._load_rows(Section.ISSUES, Issue),
            **fields,
        )

    def append_change(
        self,
        old: Snapshot,
        new: Snapshot,
        description: str,
        *,
        origin: Origin = Origin.SURREVO,
        stack: Stack | None = Stack.UNDO,
        notices: Sequence[str] = (),
        saved_sheet: SavedSheet | None = None,
    ) -> None:
        """Replace the stored snapshot `old` by `new`, and log the difference."""
        edits = compute_edits(old, new)
        for section, rows in ((Section.RUNS, new.runs), (Section.ISSUES, new.issues)):
            runs = {edit.run for edit in edits if edit.section is section}
            self._connection.executemany(
                f"DELETE FROM {section} WHERE run = ?", [(run,) for run in runs if run not in rows]
            )
            self._connection.executemany(
                f"INSERT OR REPLACE INTO {section} VALUES (?, ?)",
                [(run, _encode(rows[run])) for run in sorted(runs) if run in rows],
            )
        self.set_properties(**{name: getattr(new, name) for name in _SNAPSHOT_PROPERTIES})
        cursor = self._connection.execute(
            "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, TRUE, ?, ?)",
            (
                uuid.uuid4().hex,
                datetime.now(UTC).astimezone().isoformat(timespec="seconds"),
                description,
                origin,
                stack if edits else None,
                _encode(notices),
                saved_sheet and _encode(saved_sheet),
            ),
        )
        self._connection.execute(
            "INSERT INTO edits VALUES (?, ?)", (cursor.lastrowid, _encode(edits))
        )

    def list_changes(self) -> list[Change]:
        """Return the log, newest first. Edits are loaded on demand, while the store is open."""
        return self._query_changes("TRUE ORDER BY number DESC")

    def list_notices(self, *origins: Origin) -> list[str]:
        """Return the notices from surrevo's own last change on, of these `origins` or of all."""
        condition = "number >= (SELECT max(number) FROM changes WHERE origin = ?) ORDER BY number"
        changes = self._query_changes(condition, Origin.SURREVO)
        changes = [change for change in changes if not origins or change.origin in origins]
        return list(dict.fromkeys(notice for change in changes for notice in change.notices))

    def get_top(self, stack: Stack) -> Change | None:
        """Return the latest change on `stack`."""
        changes = self._query_changes("stack = ? ORDER BY number DESC LIMIT 1", stack)
        return changes[0] if changes else None

    def remove_from_stack(self, stack: Stack, number: int | None = None) -> None:
        """Take the change `number`, or else every change, off `stack`. It stays in the log."""
        self._connection.execute(
            "UPDATE changes SET stack = NULL WHERE stack = ? AND number = coalesce(?, number)",
            (stack, number),
        )

    def mark_written(self, *, is_written: bool) -> None:
        """Record whether the sheet was written at the latest version."""
        self._connection.execute(
            "UPDATE changes SET is_written = ? WHERE number = (SELECT max(number) FROM changes)",
            (is_written,),
        )

    def add_round(self, first_run: int, plan: Mapping[str, Any]) -> None:
        """Store a plan. It outlives an undo, since its runs can be restored."""
        self._connection.execute("INSERT INTO rounds VALUES (?, ?)", (first_run, _encode(plan)))

    def list_rounds(self) -> list[dict[str, Any]]:
        renamings, columns = self.get_property("renamings") or [], self.get_property("columns")
        rows = self._connection.execute("SELECT first_run, plan FROM rounds ORDER BY first_run")
        return [rename_plan_columns(json.loads(p), run, renamings, columns) for run, p in rows]

    def add_renaming(self, renamed: Mapping[str, str]) -> None:
        """Record the new names of columns, under which `list_rounds` returns the earlier plans."""
        renamings = self.get_property("renamings") or []
        self.set_properties(renamings=[*renamings, (self.get_property("last_run"), dict(renamed))])

    def _query_value(self, statement: str, *parameters: Any) -> Any:
        row = self._connection.execute(statement, parameters).fetchone()
        return row[0] if row else None

    def _load_rows(self, section: Section, cell_type: type[Any]) -> dict[int, dict[str, Any]]:
        rows = self._connection.execute(f"SELECT run, cells FROM {section} ORDER BY run")
        return {
            run: {name: tuple.__new__(cell_type, cell) for name, cell in json.loads(cells).items()}
            for run, cells in rows
        }

    def _query_changes(self, condition: str, *parameters: Any) -> list[Change]:
        rows = self._connection.execute(
            "SELECT number, time, description, origin, is_written, notices, saved_sheet "
            f"FROM changes WHERE {condition}",
            parameters,
        )
        return [
            Change(
                number,
                time,
                description,
                Origin(origin),
                bool(is_written),
                json.loads(notices),
                _decode_saved_sheet(saved_sheet) if saved_sheet else None,
                partial(self._load_edits, number),
            )
            for number, time, description, origin, is_written, notices, saved_sheet in rows
        ]

    def _load_edits(self, number: int) -> list[Edit]:
        decoders: dict[str, Any] = {
            Section.RUNS: Cell._make,
            Section.ISSUES: Issue._make,
            Section.SETUP: str,
            Section.COLUMNS: tuple,
        }
        edits = json.loads(self._query_value("SELECT edits FROM edits WHERE change = ?", number))
        return [
            Edit(Section(name), run, column, *(value and decoders[name](value) for value in values))
            for name, run, column, *values in edits
        ]


def check_format(path: Path, version: object) -> None:
    """Raise `InputError` unless this release reads the format `version` of the file `path`."""
    if version not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {FORMAT}: "
            "upgrade surrevo",
            option=CAMPAIGN_FORMAT,
            value=version,
        )


def _decode_saved_sheet(text: str) -> SavedSheet:
    rows, columns, labels = json.loads(text)
    cells = {
        int(run): row and {name: cell and Cell._make(cell) for name, cell in row.items()}
        for run, row in rows.items()
    }
    return SavedSheet(cells, tuple(columns), {int(run): text for run, text in labels.items()})


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in _DAMAGE_CODES:
            raise InputError(
                f"{path} is damaged ({error}); restore it from a backup, or move it away to "
                "rebuild the campaign from runs.csv and setup.toml"
            ) from error
        if code == sqlite3.SQLITE_BUSY:
            message = f"another program is changing {path.parent}; try again when it has finished"
            raise StoreUnavailable(message) from error
        if not isinstance(error, sqlite3.OperationalError):
            raise
        raise StoreUnavailable(f"cannot use {path}, so nothing was changed: {error}") from error
