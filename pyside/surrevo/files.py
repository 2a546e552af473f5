"""Atomic file writes that never overwrite the user's data.

Every output goes through `write_file`, or through `write_atomically` if a library requires a path:

    check_writable(path, force=force)   # Fails before a long computation starts.
    ...
    write_file(path, content, force=force)

A reader never sees a partial file, and a failed write leaves the old one. A file is replaced only
if it is byte for byte what surrevo wrote under that name, or if `force` is set. It keeps its
permissions, and a symbolic link keeps pointing to it.

The outputs contain no marker, so a CSV file stays plain. Their checksums are stored in a hidden
manifest in their directory. Without that manifest, every file there counts as the user's.
"""

import errno
import hashlib
import os
import platform
import shutil
import stat
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy import filelock
lazy import psutil

from surrevo.errors import InputError

MANIFEST = ".surrevo-outputs"
CAMPAIGN_RECORD, CAMPAIGN_SETUP, CAMPAIGN_SHEET = "campaign.sqlite", "setup.toml", "runs.csv"
_ACL_ATTRIBUTE = "system.posix_acl_access"


def check_writable(path: Path, *, force: bool = False) -> None:
    """Raise the InputError that a write to `path` would. Nothing is created or changed."""
    with _translate_os_errors(path):
        target = _resolve_target(path)
        _check_outside_campaign(path, target)
        if not force:
            _check_replaceable(path, target)
        # Valid names depend on the file system, so the path is created in a temporary directory.
        directory = next(directory for directory in target.parents if _get_stat(directory))
        with _reserve_temporary_path(directory, "") as temporary_path:
            probe = temporary_path / target.relative_to(directory)
            probe.parent.mkdir(parents=True)
            probe.touch()


def write_file(path: Path, content: bytes, *, force: bool = False) -> None:
    """Write `content` atomically.

    Build a workbook in a `BytesIO` for this: a ZIP file whose write fails warns at exit.
    """
    with write_atomically(path, force=force) as temporary_path:
        temporary_path.write_bytes(content)


@contextmanager
def write_atomically(path: Path, *, force: bool = False) -> Iterator[Path]:
    """Yield a temporary path with the same suffix. It replaces `path` if the block succeeds."""
    with _translate_os_errors(path):
        target = _resolve_target(path)
        _check_outside_campaign(path, target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with _reserve_temporary_path(target.parent, path.suffix) as temporary_path:
            # The old file may be private, and its permissions are only copied at the end.
            temporary_path.touch(0o600 if _get_stat(target) else 0o666)
            yield temporary_path
            with temporary_path.open("r+b") as file:
                os.fsync(file)  # A network drive may only now report that it is full.
            digest = _compute_digest(temporary_path)
            if _get_stat(target):
                # Checked last, since the user may have saved the file while the block ran.
                if not force and _compute_digest(target) != digest:
                    _check_replaceable(path, target)
                copy_permissions(target, temporary_path)
            _append_to_manifest(target, digest)
            temporary_path.replace(target)


def replace_file(path: Path, content: bytes, expected: bytes | None, template: Path) -> bool:
    """Write a campaign's own file, unless another program has changed it. Skips the manifest.

    Args:
        expected: The content that `path` must still have. None if it must not exist.
        template: The file whose permissions a new file gets.

    Returns:
        Whether `path` was written.

    Raises:
        InputError: If `path` is read-only, or cannot be written.
    """
    with _translate_os_errors(path):
        status = _get_stat(target := _resolve_target(path))
        if status and not status.st_mode & 0o222:
            raise InputError(f"cannot write {path}: it is read-only")
        with _reserve_temporary_path(target.parent, ".tmp") as temporary_path:
            temporary_path.touch(0o600)
            temporary_path.write_bytes(content)
            with temporary_path.open("r+b") as file:
                os.fsync(file)
            copy_permissions(target if status else template, temporary_path)
            if (target.read_bytes() if _get_stat(target) else None) != expected:
                return False
            temporary_path.replace(target)
    return True


def allow_overwrite(path: Path) -> None:
    """Let a later write replace `path` without `force`.

    This covers only the current content: after a further edit, the file is protected again.
    """
    with _translate_os_errors(path):
        if _get_stat(target := _resolve_target(path)):
            _append_to_manifest(target, _compute_digest(target))


@contextmanager
def hold_lock(path: Path, busy_message: str, timeout: float = 0.0) -> Iterator[None]:
    """Hold the lock file `path`, or raise `InputError(busy_message)` after `timeout` seconds."""
    lock = filelock.FileLock(path, timeout=timeout)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout as error:
        raise InputError(busy_message) from error
    except OSError as error:
        if error.errno in (errno.ENOLCK, errno.EOPNOTSUPP):
            raise InputError(
                f"the drive of {path.parent} cannot lock files, which protects the results: "
                "choose a directory on a local drive"
            ) from error
        raise InputError(f"cannot write to {path.parent}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _get_stat(path: Path) -> os.stat_result | None:
    """Return None if `path` does not exist. Unlike `Path.exists`, it propagates other errors."""
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _resolve_target(path: Path) -> Path:
    if _get_stat(path) and not path.is_file():
        kind = "a directory" if path.is_dir() else "not a regular file"
        raise InputError(f"cannot write {path}: it is {kind}")
    return Path(os.path.realpath(path))


@contextmanager
def _reserve_temporary_path(directory: Path, suffix: str) -> Iterator[Path]:
    """Yield an unused path. Its name has the host and PID, so that stale ones can be deleted."""
    prefix = f".surrevo-{zlib.crc32(os.fsencode(platform.node())):08x}-"
    for stale_path in directory.glob(f"{prefix}*"):
        owner = stale_path.name.removeprefix(prefix).partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            _remove_path(stale_path)
    temporary_path = directory / f"{prefix}{os.getpid()}-{uuid.uuid4().hex[:12]}{suffix}"
    try:
        yield temporary_path
    finally:
        _remove_path(temporary_path)


def _remove_path(temporary_path: Path) -> None:
    shutil.rmtree(temporary_path, ignore_errors=True)
    with suppress(OSError):
        temporary_path.unlink()


def _check_outside_campaign(path: Path, target: Path) -> None:
    """Refuse to write an output over a campaign's own file, even with `force`."""
    if target.name.casefold() not in (CAMPAIGN_RECORD, CAMPAIGN_SETUP, CAMPAIGN_SHEET):
        return
    setup = target.with_name(CAMPAIGN_SETUP)
    has_setup = setup.is_file() and b"campaign_format" in setup.read_bytes()
    record = _get_stat(target.with_name(CAMPAIGN_RECORD))
    if has_setup or (record and record.st_size):
        raise InputError(
            f"{path} belongs to a campaign, so it is kept: write to another name, "
            "or plan the campaign's runs with 'surrevo next'"
        )


def _check_replaceable(path: Path, target: Path) -> None:
    if not (status := _get_stat(target)):
        return
    if not status.st_mode & 0o222:
        reason = "is read-only"
    elif status.st_size and _format_manifest_entry(
        target, _compute_digest(target)
    ) not in _read_manifest(target.parent):
        reason = "has been edited, or surrevo has no record of writing it"
    else:
        return
    raise InputError(
        f"{path} {reason}, so it is kept: move it, write somewhere else, "
        "or replace it with --force (force=True in Python)"
    )


def copy_permissions(source: Path, copy: Path) -> None:
    """Give `copy` the owner, group, mode and ACL of `source`, as far as is allowed."""
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if sys.platform != "win32":
        for owner in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):  # Only root may change the owner.
                os.chown(copy, *owner)
        if copy.stat().st_gid != status.st_gid:
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # Cap the group's bits at others'.
    if sys.platform == "linux":
        # The copy may have inherited an ACL from its directory that the old file did not have.
        if acl := _get_acl(source):
            os.setxattr(copy, _ACL_ATTRIBUTE, acl)
        elif _get_acl(copy):
            os.removexattr(copy, _ACL_ATTRIBUTE)
    with suppress(OSError):  # Some file systems have no permissions.
        copy.chmod(mode)


def _get_acl(path: Path) -> bytes | None:
    if sys.platform == "linux":
        with suppress(OSError):  # No ACL is set, or the file system has none.
            return os.getxattr(path, _ACL_ATTRIBUTE)
    return None


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _format_manifest_entry(target: Path, digest: str) -> bytes:
    return os.fsencode(f"{digest}  {target.name}")


def _read_manifest(directory: Path) -> list[bytes]:
    try:
        return (directory / MANIFEST).read_bytes().splitlines()
    except OSError:
        return []


def _append_to_manifest(target: Path, digest: str) -> None:
    entry = _format_manifest_entry(target, digest)
    if entry not in _read_manifest(target.parent):
        # Appending needs no lock. In a shared directory another user may own the manifest. A
        # missing entry only means that the next write needs `force`.
        with suppress(OSError), (target.parent / MANIFEST).open("ab") as manifest:
            manifest.write(entry + b"\n")


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # Libraries such as XlsxWriter wrap the system's error in one of their own.
        cause = error if isinstance(error, OSError) else next(iter(error.args), None)
        if not isinstance(cause, OSError):
            raise
        raise InputError(f"cannot write {path}: {cause.strerror or cause}") from error
