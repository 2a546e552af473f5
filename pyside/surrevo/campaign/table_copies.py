"""Copying the tables that options refer to into the campaign, so that it needs no other file."""

import hashlib
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from surrevo.advisor.history import list_directory_sources
from surrevo.advisor.presentation.sheets import Sheet, encode_delimited
from surrevo.advisor.table.sources import read_bytes
from surrevo.campaign.directory import FILES, CampaignDirectory, make_safe_name
from surrevo.config.schema import to_list
from surrevo.errors import InputError, error_context
from surrevo.files import CAMPAIGN_SHEET


def copy_tables(
    directory: CampaignDirectory, options: Mapping[str, Any], *, is_dry_run: bool = False
) -> dict[str, Any]:
    """Return `options` with each DataFrame, and each path outside `directory`, replaced by a copy.

    Args:
        is_dry_run: Only compute the paths. Equal contents get equal paths.

    Raises:
        InputError: If a file cannot be read or written.
    """
    store = directory.find_stored_path if is_dry_run else directory.store_file
    own_path = directory.path.resolve()

    def copy(keyword: str, source: Any, name: str) -> Any:
        if isinstance(source, pd.DataFrame):
            frame = source if pd.api.types.is_integer_dtype(source.index) else source.reset_index()
            return store(f"{name}.csv", encode_delimited(Sheet(frame)))
        if not isinstance(source, str | PathLike):
            return source
        path = Path(source).expanduser().resolve()
        if path.is_relative_to(own_path):
            return source
        with error_context(f"{source}: ", option=keyword):
            if keyword == "history" and path.is_dir():
                return _copy_directory(path, own_path, store)
            return store(_get_name(path), read_bytes(path))

    options = dict(options)
    if "candidates" in options:
        options["candidates"] = copy("candidates", options["candidates"], "candidates")
    if "history" in options:
        sources = enumerate(to_list(options["history"]), 1)
        copies = [copy("history", source, f"campaign {number}") for number, source in sources]
        options["history"] = [each for i, each in enumerate(copies) if each not in copies[:i]]
    if isinstance(tables := options.get("properties"), Mapping):
        options["properties"] = {
            name: copy("properties", table, f"{name} properties") for name, table in tables.items()
        }
    return options


def _copy_directory(path: Path, own_path: Path, store: Callable[[str, bytes, str], Path]) -> Path:
    """The copy is a directory too, where an unusable table is skipped and not refused."""
    files = [f for f in list_directory_sources(path) if not f.resolve().is_relative_to(own_path)]
    contents = [(_get_name(file), read_bytes(file)) for file in files if file.stat().st_size]
    if not contents:
        raise InputError("the directory holds no earlier campaign", value=path)
    digest = hashlib.sha256(b"".join(content for _, content in contents)).hexdigest()
    subdirectory = f"{FILES}/{make_safe_name(path.name)} {digest[:8]}"
    copies = [store(name, content, subdirectory) for name, content in contents]
    return copies[0].parent


def _get_name(path: Path) -> str:
    return f"{path.parent.name}.csv" if path.name == CAMPAIGN_SHEET else path.name
