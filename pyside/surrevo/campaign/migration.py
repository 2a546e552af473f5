"""Building a record from `runs.csv`, `setup.toml` and `backups/`, which were all of format 1."""

import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from surrevo.advisor.loading.sources import list_categories
from surrevo.advisor.table.read import read_cells
from surrevo.campaign.cells import RESERVED_COLUMNS, Cell, CellIndex, quote_text
from surrevo.campaign.directory import BACKUPS, CampaignDirectory, read_optional
from surrevo.campaign.entry import EntryParser, parse_plain_text, parse_whole_number
from surrevo.campaign.setup_file import format_setup, parse_setup
from surrevo.campaign.sheet import SheetRow, read_sheet
from surrevo.campaign.snapshot import WHOLE_ROW, Issue, Snapshot
from surrevo.campaign.table_import import convert_rows
from surrevo.errors import InputError, error_context
from surrevo.files import CAMPAIGN_SETUP, CAMPAIGN_SHEET
from surrevo.text import escape_formula

MAX_UNDOABLE_BACKUPS = 10
"""Each backup is a whole sheet to parse. Older ones stay in `backups/` only."""

_MANIFEST = "change.json"
_BACKUP_ERRORS = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error)
_RUN_NUMBER = re.compile(rb"(?m)^(\d{1,9})[,;\t]\d*[,;\t](?:planned|done|failed|dropped)")


class Views(NamedTuple):
    """The two files, and the versions that led to them, oldest first, with their descriptions."""

    sheet: bytes
    setup: bytes
    versions: list[tuple[str, Snapshot]]

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in ((CAMPAIGN_SHEET, self.sheet), (CAMPAIGN_SETUP, self.setup)):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


def read_views(directory: CampaignDirectory) -> Views:
    """Parse the files of a campaign that has no record. Nothing is written.

    Raises:
        InputError: If the sheet or the setup cannot be parsed. A damaged backup is skipped.
    """
    sheet, setup = (read_optional(path) or b"" for path in (directory.sheet, directory.setup))
    snapshots, descriptions = [_parse_version(sheet, setup, directory.path)], []
    backups = sorted((directory.path / BACKUPS).glob(f"{'[0-9]' * 6}*.zip"), reverse=True)
    with suppress(*_BACKUP_ERRORS):  # InputError is a ValueError.
        for description, contents in _iterate_undo_chain(backups, (sheet, setup)):
            snapshots.append(_parse_version(*contents, directory.path))
            descriptions.append(description)
            if len(descriptions) == MAX_UNDOABLE_BACKUPS:
                break
    last_run = max([*(each.last_run for each in snapshots), *map(_find_last_run, backups)])
    snapshots = [replace(snapshot, last_run=last_run) for snapshot in snapshots]
    versions = zip([*descriptions, "reading the campaign's files"], snapshots, strict=True)
    return Views(sheet, setup, list(versions)[::-1])


def _iterate_undo_chain(
    backups: list[Path], contents: tuple[bytes, bytes]
) -> Iterator[tuple[str, tuple[bytes, bytes]]]:
    """Yield the description of each change back to the last outside edit, and the files before."""
    for path in backups:
        if ".undone" in path.name:
            continue
        digests = b"".join(hashlib.sha256(content).digest() for content in contents)
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            # An interrupted change left a backup that leads to no version.
            if manifest["after"] == hashlib.sha256(digests).hexdigest()[:20]:
                contents = archive.read(CAMPAIGN_SHEET), archive.read(CAMPAIGN_SETUP)
                yield str(manifest["what"]), contents


def _find_last_run(backup: Path) -> int:
    with suppress(*_BACKUP_ERRORS), zipfile.ZipFile(backup) as archive:
        return max(map(int, _RUN_NUMBER.findall(archive.read(CAMPAIGN_SHEET))))
    return 0


def _parse_version(sheet_content: bytes, setup_content: bytes, directory: Path) -> Snapshot:
    """Every text is kept, with the value that the table reader gives it."""
    options = parse_setup(setup_content, directory)
    setup = format_setup(setup_content.decode("utf-8-sig"), options, directory)
    with error_context(f"{directory / CAMPAIGN_SHEET}: "):
        sheet = read_sheet(sheet_content, RESERVED_COLUMNS, is_export=False)
        separator = sheet.body.separator if sheet.body.separator in (";", "\t") else ","
        columns = (*sheet.columns, *(n for n in RESERVED_COLUMNS if n not in sheet.columns))
        snapshot = Snapshot(setup, columns, separator=separator)
        rows = _number_rows(sheet.rows)
        texts = {
            name: ["" if row.error else row.cells.get(name, "") for row in rows.values()]
            for name in snapshot.user_columns
        }
        frame = pd.DataFrame(texts, index=list(rows), dtype=object).map(_escape_text)
        table = (
            read_cells(frame, separator, list_categories(options))
            if (frame != "").any(axis=None)
            else None
        )
    decimal = table.notation.decimal if table else {";": ","}.get(separator, ".")
    typed_rows = convert_rows(table) if table else {}
    parser, runs = EntryParser({}, decimal), dict[int, dict[str, Cell]]()
    issues: dict[CellIndex, Issue] = {}
    for run, row in rows.items():
        cells = runs[run] = typed_rows.get(run, {})
        if row.error:
            message = f"the row {quote_text(row.text, 120)} was not stored: {row.error}"
            issues[run, WHOLE_ROW] = Issue(row.text, message)
            continue
        for name, source in row.cells.items():
            if name in RESERVED_COLUMNS:
                try:
                    cells |= {name: cell} if (cell := parser.parse(name, source)) else {}
                except InputError as error:
                    issues[run, name] = Issue(str(source), f"{error.message}, so it was not stored")
            elif source != "" and name not in cells:
                cells[name] = parse_plain_text(str(source), decimal)
    # `MAX_RUNS` does not apply, since whatever was stored must open.
    runs = {run: {**cells, "run": Cell(str(run))} for run, cells in runs.items()}
    snapshot = replace(snapshot, runs=runs, last_run=max(runs, default=0), decimal=decimal)
    return snapshot.with_issues(issues)


def _escape_text(source: str | float) -> str | float:
    """The table's conversion removes the escape again."""
    return escape_formula(source) if isinstance(source, str) else source


def _number_rows(rows: list[SheetRow]) -> dict[int, SheetRow]:
    """A row without a number, or copied to further down, gets a new one."""
    numbered: dict[int, SheetRow] = {}
    others = []
    for row in rows:
        if (number := parse_whole_number(row.label)) and number not in numbered:
            numbered[number] = row
        elif row.label and number is None:
            error = f"a run has a whole number; got {row.label!r}"
            others.append(row._replace(error=row.error or error))
        else:
            others.append(row)
    return numbered | dict(enumerate(others, max(numbered, default=0) + 1))
