"""The campaigns that the server may access: one campaign directory, or a directory's children."""

import itertools
import ntpath
import re
from collections.abc import Callable
from pathlib import Path
from threading import Lock, RLock

from surrevo.campaign.campaign import Campaign
from surrevo.campaign.directory import CampaignDirectory
from surrevo.campaign.summary import CampaignSummary, summarize_campaign
from surrevo.campaign.title import normalize_title, read_title
from surrevo.errors import InputError
from surrevo.files import hold_lock
from surrevo.web.prefetch import prefetch_worker

REMOVED_DIRECTORY = ".removed"
MAX_NAME_BYTES = 100
MAX_CACHED_CAMPAIGNS = 4


class TitleError(InputError):
    """A campaign's title is invalid or in use."""


class CampaignLibrary:
    """A campaign's `name` is that of its directory, and its `title` is the user's text."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.resolve()
        self._campaigns: dict[Path, Campaign] = {}
        self._summaries: dict[Path, tuple[object, CampaignSummary]] = {}
        self._cache_lock, self._naming_lock = Lock(), RLock()

    @property
    def is_single_campaign(self) -> bool:
        return CampaignDirectory(self.directory).is_campaign

    def list_directories(self) -> dict[str, Path]:
        """Return each campaign's directory by its name. Symbolic links are excluded."""
        if self.is_single_campaign:
            return {self.directory.name: self.directory}
        return _list_campaigns(self.directory)

    def list_removed_titles(self) -> dict[str, str]:
        """Return the title of each removed campaign, by its name."""
        paths = _list_campaigns(self.directory / REMOVED_DIRECTORY)
        return {name: read_title(CampaignDirectory(path)) for name, path in paths.items()}

    def list_summaries(self) -> list[CampaignSummary]:
        """Return a summary of each campaign, latest change first. Unchanged ones are cached."""
        summaries = {}
        for path in self.list_directories().values():
            directory = CampaignDirectory(path)
            signature, cached = directory.get_signature(), self._summaries.get(path)
            is_current = cached and cached[0] == signature and not cached[1].error
            summaries[path] = (
                cached if cached and is_current else (signature, summarize_campaign(directory))
            )
        self._summaries = summaries
        return sorted((s for _, s in summaries.values()), key=lambda s: s.changed, reverse=True)

    def get_title(self, name: str) -> str | None:
        """Return the title of the campaign `name`, or None if there is no such campaign."""
        path = self.list_directories().get(name)
        return read_title(CampaignDirectory(path)) if path else None

    def open_campaign(self, name: str) -> Campaign | None:
        """Return the campaign `name`, or None. The latest few are cached, with their models."""
        if (path := self.list_directories().get(name)) is None:
            return None
        campaign = self._campaigns.get(path) or Campaign(path)
        with self._cache_lock:
            self._campaigns[path] = campaign = self._campaigns.pop(path, campaign)
            for stale_path in list(self._campaigns)[:-MAX_CACHED_CAMPAIGNS]:
                del self._campaigns[stale_path]
        return campaign

    def create_campaign(self, title: str, start: Callable[[Path], Campaign]) -> str:
        """Call `start` with a new directory, give its campaign `title`, and return its name.

        Raises:
            TitleError: If `title` is invalid or in use.
        """
        self._check_has_children()
        with self._naming_lock:
            title = self._check_title(title)
            path = _find_free_path(self.directory, _make_directory_name(title))
            start(path).rename(title)
        return path.name

    def rename_campaign(self, campaign: Campaign, title: str) -> None:
        """Change the title, but not the directory. It raises as `create_campaign`."""
        with self._naming_lock:
            campaign.rename(self._check_title(title, campaign.directory.path))

    def remove_campaign(self, name: str) -> str:
        """Move the campaign `name` into `REMOVED_DIRECTORY`, and return its name there."""
        self._check_has_children()
        with self._naming_lock:
            if (path := self.list_directories().get(name)) is None:
                raise InputError(f"there is no campaign {name!r}", value=name)
            if (lock_path := path / ".optimize.lock").exists():
                with hold_lock(lock_path, "a call of optimize is using this campaign"):
                    pass
            new_name = _move_directory(path, self.directory / REMOVED_DIRECTORY)
        with self._cache_lock:
            self._campaigns.pop(path, None)
        return new_name

    def restore_campaign(self, name: str) -> str:
        """Move the removed campaign `name` back, and return its new name."""
        with self._naming_lock:
            if (path := _list_campaigns(self.directory / REMOVED_DIRECTORY).get(name)) is None:
                raise InputError(f"there is no removed campaign {name!r}", value=name)
            return _move_directory(path, self.directory)

    def find_campaign(self, title: str) -> Path | None:
        """Return the directory of the campaign with `title`, in any letter case, or None."""
        for path in self.list_directories().values():
            if read_title(CampaignDirectory(path)).casefold() == title.casefold():
                return path
        return None

    def _check_title(self, title: str, own_path: Path | None = None) -> str:
        try:
            title = normalize_title(title)
        except InputError as error:
            raise TitleError(error.message, value=title) from error
        if self.find_campaign(title) not in (None, own_path):
            raise TitleError(f"a campaign named {title!r} already exists", value=title)
        return title

    def _check_has_children(self) -> None:
        if self.is_single_campaign:
            raise InputError("this page shows one campaign only")


def prefetch_suggestions(campaign: Campaign) -> None:
    """Cache the next suggestions once the edits pause. Errors recur when they are requested."""
    prefetch_worker.submit(lambda: campaign.state.get_suggestions())


def _list_campaigns(parent: Path) -> dict[str, Path]:
    return {
        path.name: path
        for path in sorted(parent.glob("*"))
        if not path.is_symlink() and CampaignDirectory(path).is_campaign
    }


def _make_directory_name(title: str) -> str:
    """Return `title` without what a file system refuses, and with no leading dot."""
    name = re.sub(r'[\\/:*?"<>|]', "-", title).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    name = name.strip(" .-") or "campaign"
    return f"campaign {name}" if ntpath.isreserved(name) else name


def _find_free_path(parent: Path, name: str) -> Path:
    """Names that differ only in letter case are the same on Windows and macOS."""
    used = {path.name.casefold() for path in parent.glob("*")}
    names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
    return parent / next(each for each in names if each.casefold() not in used)


def _move_directory(path: Path, parent: Path) -> str:
    try:
        parent.mkdir(exist_ok=True)
        return path.rename(_find_free_path(parent, path.name)).name
    except OSError as error:
        message = f"cannot move {path}: {error.strerror}; close its files in other programs"
        raise InputError(message) from error
