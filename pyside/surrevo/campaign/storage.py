"""Opening a campaign's record for reading or writing, and creating or upgrading it first."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from surrevo.campaign.changes import Stack
from surrevo.campaign.directory import BACKUPS, CampaignDirectory
from surrevo.campaign.session import Session
from surrevo.campaign.snapshot import Snapshot
from surrevo.campaign.state import State
from surrevo.campaign.store import Store, StoreUnavailable, check_format
from surrevo.errors import InputError, StaleWrite
from surrevo.files import CAMPAIGN_RECORD, CAMPAIGN_SETUP, CAMPAIGN_SHEET
lazy from surrevo.campaign.migration import read_views


class CampaignStorage:
    """The record of one campaign. No connection stays open, so its directory can be moved."""

    def __init__(self, directory: CampaignDirectory) -> None:
        self.directory = directory
        self._cached_state = State(directory.path, Snapshot())

    def exists(self) -> bool:
        """Return whether there is a campaign, and not just the remains of an interrupted start."""
        if self.directory.has_views or not self.directory.has_record:
            return self.directory.has_views
        with Store.open(self.directory.record) as store:
            return bool(store.get_format())

    def create(self, snapshot: Snapshot, source_digest: str) -> bool:
        """Store the first version. Return False, and change nothing, if there is a record.

        Args:
            source_digest: Identifies the table that was imported.

        Raises:
            InputError: If the directory has no record, but has a file that a view would replace.
        """
        self.directory.create_directory(self.directory.path)
        self._create_record_file()
        with Store.open(self.directory.record) as store, store.begin(is_writing=True):
            if store.get_format():
                return False
            self.directory.check_has_no_views()
            store.create_schema()
            store.append_change(Snapshot(), snapshot, "starting the campaign", stack=None)
            store.set_properties(source_digest=source_digest)
            version = store.get_version()
        self._cached_state = State(self.directory.path, snapshot, version)
        return True

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Yield a session that includes all outside edits, even if they cannot be stored now."""
        with ExitStack() as stack:
            try:
                session = stack.enter_context(self._open(is_copy=False))
                session.synchronize()
            except StoreUnavailable:
                session = stack.enter_context(self._open(is_copy=True))
                session.synchronize()
            with session.begin(is_writing=False):
                self._cached_state = session.state
                yield session

    @contextmanager
    def preview(self) -> Iterator[Session]:
        """As `read`, on a copy in memory, so that no file is upgraded, locked or written."""
        with self._open(is_copy=True) as session:
            session.synchronize()
            with session.begin(is_writing=False):
                yield session

    @contextmanager
    def write(self, expected_version: str = "") -> Iterator[Session]:
        """Yield a session in one transaction that excludes other writers, after outside edits.

        Raises:
            StaleWrite: If `expected_version` is given, and is not the current version.
        """
        with self._open(is_copy=False) as session:
            with session.begin(is_writing=True):
                session.merge_views()
                if expected_version not in ("", session.state.version):
                    raise StaleWrite(
                        "the campaign has changed since it was shown; look again first"
                    )
                yield session
            # The change is stored, so an error must not say otherwise. The views follow later.
            with suppress(InputError):
                session.synchronize()
            self._cached_state = session.state

    @contextmanager
    def _open(self, *, is_copy: bool) -> Iterator[Session]:
        directory = self.directory
        if not directory.is_campaign:
            raise self._create_missing_error()
        views = None if directory.has_record else read_views(directory)
        if views and not is_copy:
            self._create_record_file()
        with Store.open(directory.record, is_copy=is_copy) as store:
            session = Session(directory, store, self._cached_state, is_copy)
            if not store.get_format():
                if not directory.has_views:
                    raise self._create_missing_error()
                views = views or read_views(directory)
                with store.begin(is_writing=True):
                    if not store.get_format():  # Another process may have been first.
                        store.create_schema()
                        previous, stack = Snapshot(), None
                        for description, snapshot in views.versions:
                            store.append_change(previous, snapshot, description, stack=stack)
                            previous, stack = snapshot, Stack.UNDO
                        session.mark_view(directory.setup, views.setup)
                        session.mark_view(directory.sheet, views.sheet, is_current=False)
                        if not is_copy:
                            directory.store_file("before upgrade.zip", views.pack(), BACKUPS)
            check_format(directory.record, store.get_format())
            yield session

    def _create_record_file(self) -> None:
        try:
            self.directory.create_record_file()
        except OSError as error:
            message = f"cannot write {self.directory.record}: {error.strerror}"
            raise StoreUnavailable(message) from error

    def _create_missing_error(self) -> InputError:
        return InputError(
            f"{self.directory.path} is no campaign, as it has neither {CAMPAIGN_RECORD} nor both "
            f"{CAMPAIGN_SETUP} and {CAMPAIGN_SHEET}; start one"
        )
