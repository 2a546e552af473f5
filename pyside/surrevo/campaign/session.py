"""One connection to a campaign: its transactions, and keeping its two views in step with it.

A view is written only after its change is committed, and only after whatever the file held has
been merged and committed. So a crash at any point leaves a view that is merely out of date.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from surrevo.campaign.cells import RUN, CellIndex
from surrevo.campaign.changes import Origin, Stack
from surrevo.campaign.directory import BACKUPS, CampaignDirectory, read_optional
from surrevo.campaign.setup_file import list_changed_options, merge_setup, parse_setup
from surrevo.campaign.sheet import encode_sheet, read_sheet
from surrevo.campaign.sheet_merge import SheetMerger
from surrevo.campaign.snapshot import UNKNOWN_RUN, Issue, Snapshot, compute_edits
from surrevo.campaign.state import State
from surrevo.campaign.store import Store
from surrevo.config.options import CAMPAIGN_FORMAT
from surrevo.errors import InputError
from surrevo.files import CAMPAIGN_SETUP, CAMPAIGN_SHEET, replace_file
from surrevo.formatting import format_count, format_list

MAX_SYNC_ATTEMPTS = 4
"""Each attempt merges the views or writes them. Another program may save them in between."""

logger = logging.getLogger("surrevo")


@dataclass(eq=False)
class Session:
    """An open campaign.

    Attributes:
        state: The version that the current transaction sees. Before the first, any earlier one.
        is_copy: Whether `store` is a copy in memory, so that no file may be written.
        read_errors: By file name, why a view cannot be merged. Such a view is not overwritten.
        write_errors: By file name, why a view is out of date.
    """

    directory: CampaignDirectory
    store: Store
    state: State
    is_copy: bool = False
    read_errors: dict[str, InputError] = field(default_factory=dict)
    write_errors: dict[str, str] = field(default_factory=dict)
    _contents: dict[str, bytes | None] = field(default_factory=dict)
    _messages: list[str] = field(default_factory=list)

    @contextmanager
    def begin(self, *, is_writing: bool) -> Iterator[None]:
        """Run a transaction, with `state` as its snapshot."""
        self._messages.clear()
        with self.store.begin(is_writing=is_writing):
            if (version := self.store.get_version()) != self.state.version:
                self.state = State(self.directory.path, self.store.load_snapshot(), version)
            yield
        for message in self._messages if not self.is_copy else ():
            logger.warning("%s", message)

    def commit(self, snapshot: Snapshot, description: str, **fields: Any) -> None:
        """Make `snapshot` the current version, when the transaction ends.

        Args:
            **fields: As for `Store.append_change`. With none, a change of nothing is not logged.
        """
        if not fields:
            if not compute_edits(self.state.snapshot, snapshot):
                return
            self.store.remove_from_stack(Stack.REDO)
        self.store.append_change(self.state.snapshot, snapshot, description, **fields)
        self.state = State(self.directory.path, snapshot, self.store.get_version())

    def synchronize(self) -> None:
        """Merge outside edits, and then write the views that are out of date."""
        with self.begin(is_writing=False):
            if self._are_views_current():
                return
        for _ in range(MAX_SYNC_ATTEMPTS):
            with self.begin(is_writing=True):
                if not self.merge_views() and (self.is_copy or self._write_views()):
                    return

    def merge_views(self) -> bool:
        """Merge what other programs saved, in a writing transaction. Return whether any did."""
        self.read_errors.clear()
        has_merged = False
        for path, merge in (
            (self.directory.setup, self._merge_setup),
            (self.directory.sheet, self._merge_sheet),
        ):
            try:
                self._contents[path.name] = content = read_optional(path)
                if content and compute_digest(content) != self._get_digest(path):
                    merge(content)
                    self.store.set_properties(**{f"{path.name} digest": compute_digest(content)})
                    has_merged = True
            except InputError as error:
                if error.option == CAMPAIGN_FORMAT:
                    raise
                self.read_errors[path.name] = error
        return has_merged

    def check_readable(self, *names: str) -> None:
        """Raise the error of the first of the views `names` that could not be merged."""
        for name in names:
            if error := self.read_errors.get(name):
                error.message = _describe_read_error(name, error)
                error.args = (error.message,)
                raise error

    def list_warnings(self) -> list[str]:
        issues = self.state.snapshot.issues
        return [
            *(_describe_read_error(name, error) for name, error in self.read_errors.items()),
            *self.list_write_errors(),
            *(
                describe_issue((run, column), issue)
                for run in sorted(issues)
                for column, issue in issues[run].items()
            ),
            *self.store.list_notices(),
        ]

    def list_write_errors(self) -> list[str]:
        return [
            f"Every change is stored, and {name} will follow later: {message}."
            for name, message in self.write_errors.items()
        ]

    def mark_view(self, path: Path, content: bytes, *, is_current: bool = True) -> None:
        """Record that the record has all that `path` holds, which is `content`."""
        self.store.set_properties(**{f"{path.name} digest": compute_digest(content)})
        if path == self.directory.setup:
            self.store.set_properties(written_setup=content.decode("utf-8-sig"))
        else:
            version = self.state.version if is_current else None
            self.store.set_properties(written_version=version, invalid_cells=[])

    def _get_digest(self, path: Path) -> str | None:
        return self.store.get_property(f"{path.name} digest")

    def _are_views_current(self) -> bool:
        paths = self.directory.setup, self.directory.sheet
        try:
            digests = [compute_digest(read_optional(path) or b"") for path in paths]
        except InputError:
            return False
        return (
            digests == [*map(self._get_digest, paths)]
            and self.store.get_property("written_version") == self.state.version
            and self.store.get_property("written_setup") == self.state.snapshot.setup
        )

    def _merge_setup(self, content: bytes) -> None:
        parse_setup(content, self.directory.path)
        edited, snapshot = content.decode("utf-8-sig"), self.state.snapshot
        written = self.store.get_property("written_setup") or snapshot.setup
        changes = self.store.list_changes()
        merged = merge_setup(edited, written, snapshot.setup, changes, self.directory.path)
        if merged != snapshot.setup or merged != edited:
            keywords = format_list(list_changed_options(edited, merged, self.directory.path))
            notice = (
                f"{CAMPAIGN_SETUP} lacked later changes to {keywords}. They are kept; "
                "if you meant to remove them, edit the file again."
            )
            notices = [] if merged == edited else [notice]
            description = f"editing {CAMPAIGN_SETUP}"
            snapshot = replace(snapshot, setup=merged)
            self.commit(snapshot, description, origin=Origin.SETUP_FILE, notices=notices)
            self._messages += notices
        self.store.set_properties(written_setup=edited)

    def _merge_sheet(self, content: bytes) -> None:
        old, changes = self.state.snapshot, self.store.list_changes()
        if not changes[0].is_written and content == encode_sheet(self.state.runs):
            # A crash came between writing the sheet and logging that.
            self.store.mark_written(is_written=True)
            self.mark_view(self.directory.sheet, content)
            return
        try:
            sheet = read_sheet(content, old.columns, is_export=False)
        except InputError as error:
            if self.is_copy or (error.column != RUN and error.option != "encoding"):
                raise
            self._set_aside_sheet(content, error.message)
            return
        result = SheetMerger(self.state, sheet, changes, CAMPAIGN_SHEET).merge()
        # The file had these cells until this save, so the user has now corrected or removed them.
        displayed = {*map(tuple, self.store.get_property("invalid_cells") or ())}
        new = result.snapshot.with_issues(dict.fromkeys(displayed - result.invalid_cells))
        new = new.with_issues(result.issues)
        edits = compute_edits(old, new)
        has_new_notation = (new.separator, new.decimal) != (old.separator, old.decimal)
        if edits or result.notices or result.saved_sheet.cells or has_new_notation:
            runs = {edit.run for edit in edits} - {UNKNOWN_RUN}
            subject = f"{format_count(len(runs), 'run')} in " if runs else ""
            self.commit(
                new,
                f"editing {subject}{CAMPAIGN_SHEET}",
                origin=Origin.SHEET,
                notices=result.notices,
                saved_sheet=result.saved_sheet,
            )
            self.store.mark_written(is_written=result.is_outdated)  # That one is written next.
            self._messages += [
                *result.notices,
                *(describe_issue(*i) for i in result.issues.items()),
            ]
        self.mark_view(self.directory.sheet, content, is_current=not result.is_outdated)
        self.store.set_properties(invalid_cells=sorted(result.invalid_cells))

    def _set_aside_sheet(self, content: bytes, cause: str) -> None:
        """Keep a file that is no sheet of runs at all, so that the sheet can be written again."""
        path = self.directory.store_file(f"replaced {CAMPAIGN_SHEET}", content, BACKUPS)
        name = f"{BACKUPS}/{path.name}"
        issue = Issue(name, f"{CAMPAIGN_SHEET} was moved to {name!r} and written again: {cause}")
        snapshot = self.state.snapshot.with_issues({(UNKNOWN_RUN, name): issue})
        self.commit(snapshot, f"replacing {CAMPAIGN_SHEET}", origin=Origin.SHEET)
        self._messages.append(describe_issue((UNKNOWN_RUN, name), issue))

    def _write_views(self) -> bool:
        """Return False if another program has saved a view since `merge_views` read it."""
        self.write_errors.clear()
        self.directory.update_record_mode()
        is_sheet_current = self.store.get_property("written_version") == self.state.version
        setup = self.state.snapshot.setup
        is_setup_current = self.store.get_property("written_setup") == setup
        has_succeeded = True
        for path, is_current, encode in (
            (self.directory.sheet, is_sheet_current, partial(encode_sheet, self.state.runs)),
            (self.directory.setup, is_setup_current, partial(str.encode, setup)),
        ):
            existing, is_written = self._contents.get(path.name), False
            if path.name not in self.read_errors:
                if is_current and existing:
                    continue
                try:
                    is_written = (content := encode()) == existing or replace_file(
                        path, content, existing, self.directory.record
                    )
                    has_succeeded &= is_written
                except InputError as error:
                    self.write_errors[path.name] = error.message
            if is_written:
                self.mark_view(path, content)
            if path == self.directory.sheet and (is_written or not is_current):
                self.store.mark_written(is_written=is_written)
        return has_succeeded


def compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def describe_issue(index: CellIndex, issue: Issue) -> str:
    run, column = index
    location = f"Run {run}, {column}" if run and column else f"Run {run}" if run else "Not read"
    remedy = " Record the right value, or dismiss this." if issue.is_conflict else ""
    return f"{location}: {issue.message}.{remedy}"


def _describe_read_error(name: str, error: InputError) -> str:
    cause = error.message if name in error.message else f"{name}: {error.message}"
    return f"{cause}. Correct that file, or delete it to have it written again from the record."
