"""Expanding option `history` into named sources."""

from collections import Counter
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from surrevo.advisor.loading.sources import TABLE_SUFFIXES
from surrevo.errors import InputError

MAX_SOURCE_TASKS = 100
_SETUP_FILE, _RUNS_FILE = "setup.toml", "runs.csv"


class HistorySource(NamedTuple):
    """One source task's file or object.

    Attributes:
        name: Its name in remarks.
        is_from_directory: Whether it was found in a listed directory, and not listed itself.
    """

    name: str
    content: Any
    is_from_directory: bool


def list_history_files(history: Sequence[Any]) -> list[Path]:
    """Return the files that option `history` refers to, with directories expanded."""
    return [each.content for each in list_sources(history) if isinstance(each.content, Path)]


def list_directory_sources(directory: Path) -> list[Path]:
    """Return the files that `directory` stands for in option `history`.

    For a campaign's directory that is its `runs.csv`. For any other, it is its tables and models,
    and the `runs.csv` of each child that is a campaign's directory, sorted by the child's name.
    """
    if _is_campaign(directory):
        return [directory / _RUNS_FILE]
    files = []
    for child in sorted(directory.iterdir()):
        if child.name[0] in ".~":
            continue
        if _is_campaign(child):
            files.append(child / _RUNS_FILE)
        elif child.suffix.lower() in (*TABLE_SUFFIXES, ".json") and not child.is_dir():
            files.append(child)
    return files


def list_sources(history: Sequence[Any]) -> list[HistorySource]:
    """Return the sources in option `history`, with directories expanded.

    Raises:
        InputError: If there are more than `MAX_SOURCE_TASKS`.
    """

    def iterate_sources() -> Iterator[tuple[Path, Any, bool]]:
        """Yield each source, after the path that it is named for."""
        for number, source in enumerate(history, 1):
            if not isinstance(source, str | PathLike):
                yield Path(f"campaign {number}"), source, False
            elif (path := Path(source).expanduser().absolute()).is_dir():
                for file in list_directory_sources(path):
                    name_path = file.parent if _is_campaign(file.parent) else file
                    yield name_path, file, name_path != path
            else:
                yield path, path, False

    if len(sources := list(iterate_sources())) > MAX_SOURCE_TASKS:
        raise InputError(
            f"history has {len(sources):,} earlier campaigns; the limit is {MAX_SOURCE_TASKS}",
            option="history",
            value=len(sources),
        )
    name_counts = Counter(path.name for path, _, _ in sources)
    return [
        HistorySource(
            path.name if name_counts[path.name] == 1 else f"{path.parent.name}/{path.name}",
            content,
            is_from_directory,
        )
        for path, content, is_from_directory in sources
    ]


def _is_campaign(directory: Path) -> bool:
    return (directory / _SETUP_FILE).is_file() and (directory / _RUNS_FILE).is_file()
