"""The paths of a campaign, and the permissions of the files that surrevo creates there."""

import hashlib
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from surrevo.errors import InputError
from surrevo.files import (
    CAMPAIGN_RECORD,
    CAMPAIGN_SETUP,
    CAMPAIGN_SHEET,
    copy_permissions,
    replace_file,
)

BACKUPS, FILES = "backups", "files"


@dataclass(frozen=True)
class CampaignDirectory:
    path: Path

    @property
    def record(self) -> Path:
        return self.path / CAMPAIGN_RECORD

    @property
    def setup(self) -> Path:
        return self.path / CAMPAIGN_SETUP

    @property
    def sheet(self) -> Path:
        return self.path / CAMPAIGN_SHEET

    @property
    def has_record(self) -> bool:
        """An interrupted `start` leaves an empty file."""
        with suppress(OSError):
            return self.record.stat().st_size > 0
        return False

    @property
    def has_views(self) -> bool:
        return self.setup.is_file() and self.sheet.is_file()

    @property
    def is_campaign(self) -> bool:
        return self.has_record or self.has_views

    def get_signature(self) -> list[tuple[float, int]]:
        """Return the modification time and size of those of the record and views that exist."""
        signature = []
        for path in (self.record, self.setup, self.sheet):
            with suppress(OSError):
                status = path.stat()
                signature.append((status.st_mtime, status.st_size))
        return signature

    def check_has_no_views(self) -> None:
        for path in (self.setup, self.sheet):
            if path.exists():
                raise InputError(f"{self.path} has a {path.name} already; choose another directory")

    def create_record_file(self) -> None:
        """Create the empty record, if there is none, with no wider access than the sheet has."""
        with suppress(FileExistsError):
            has_sheet = self.sheet.exists()
            self.record.touch(0o600 if has_sheet else 0o666, exist_ok=False)
            if has_sheet:
                copy_permissions(self.sheet, self.record)
                with suppress(OSError):
                    self.record.chmod(self.record.stat().st_mode & 0o666 | 0o600)
        self.update_record_mode()

    def update_record_mode(self) -> None:
        """Restrict the record to the sheet's readers, and open it to those who can change that."""
        with suppress(OSError):  # The record may be another user's, or the drive may have no modes.
            mode, directory_mode = (
                stat.S_IMODE(self.record.stat().st_mode),
                self.path.stat().st_mode,
            )
            sheet_mode = self.sheet.stat().st_mode if self.sheet.exists() else mode
            # Whoever can write to the directory can replace the sheet, unless it is sticky.
            writers = sheet_mode | (0 if directory_mode & stat.S_ISVTX else directory_mode)
            new_mode = mode & stat.S_IRWXU
            for read, write in ((stat.S_IRGRP, stat.S_IWGRP), (stat.S_IROTH, stat.S_IWOTH)):
                if mode & sheet_mode & read:
                    new_mode |= read | writers & write
            if new_mode != mode and mode & stat.S_IWUSR:
                self.record.chmod(new_mode)

    def find_stored_path(self, name: str, content: bytes, subdirectory: str = FILES) -> Path:
        """Return a path with a safe form of `name` that is free, or that holds `content`."""
        given = Path(name.replace("\\", "/"))
        stem = make_safe_name(given.stem)
        suffix = "".join(c for c in given.suffix if c.isalnum() or c == ".")[:8]
        path = self.path / subdirectory / f"{stem}{suffix}"
        if not path.exists() or read_optional(path) == content:
            return path
        return path.with_name(f"{stem} {hashlib.sha256(content).hexdigest()[:8]}{suffix}")

    def store_file(self, name: str, content: bytes, subdirectory: str = FILES) -> Path:
        """Store `content` at `find_stored_path`, with the permissions of the record."""
        path = self.find_stored_path(name, content, subdirectory)
        if not path.exists():
            self.create_directory(path.parent)
            self.create_record_file()
            replace_file(path, content, None, self.record)
        return path

    def create_directory(self, path: Path) -> None:
        """Create `path`. A subdirectory of the campaign gets the campaign's permissions."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            for each in [*reversed(path.parents), path]:
                if not each.exists():
                    each.mkdir(exist_ok=True)
                    copy_permissions(self.path, each)
        except OSError as error:
            raise InputError(f"cannot create {path}: {error.strerror}") from error


def make_safe_name(name: str) -> str:
    """Return `name` without the characters that some file system refuses."""
    return "".join(c for c in name if c.isalnum() or c in " _-()")[:80].strip() or "table"


def read_optional(path: Path) -> bytes | None:
    """Return the content of `path`, or None if there is no such file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", value=path) from error
