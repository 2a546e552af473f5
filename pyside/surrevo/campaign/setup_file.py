"""The text of `setup.toml`: parsing it, updating it, and merging an outside edit of it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from surrevo.campaign.changes import Change, Origin
from surrevo.campaign.snapshot import Section
from surrevo.campaign.store import FORMAT, check_format
from surrevo.config.options import CAMPAIGN_FORMAT, FILE_KEYS
from surrevo.config.options_file import parse_options
from surrevo.files import CAMPAIGN_SETUP
lazy from surrevo.config.options_update import update_options_text

type OptionPath = tuple[str, str | None]
"""A keyword, and a key within it if its value is a table."""


def parse_setup(content: str | bytes, directory: Path) -> dict[str, Any]:
    """Return the options in the setup of the campaign in `directory`.

    Raises:
        InputError: If `content` is not a valid options file, or has a later format.
    """
    path = directory / CAMPAIGN_SETUP
    options = parse_options(
        content.encode() if isinstance(content, str) else content, path, FILE_KEYS
    )
    check_format(path, options.pop(CAMPAIGN_FORMAT, FORMAT))
    return options


def format_setup(text: str, options: Mapping[str, Any], directory: Path) -> str:
    """Return the setup `text` with exactly `options`, and with its comments."""
    return update_options_text(text, {CAMPAIGN_FORMAT: FORMAT, **options}, directory)


def list_changed_options(before: str, after: str, directory: Path) -> list[str]:
    """Return the keywords whose values differ between two setups."""
    versions = (_flatten(parse_setup(text, directory)) for text in (before, after))
    return list(dict.fromkeys(keyword for keyword, _ in _list_differences(*versions)))


def merge_setup(
    edited: str, written: str, stored: str, changes: Sequence[Change], directory: Path
) -> str:
    """Return the setup with the user's edit, and with the changes that the editor had not loaded.

    Args:
        edited: The valid text that the user saved.
        written: The text that the file had before.
        stored: The text in the record, which is newer if the file could not be written.
        changes: The log, newest first.
    """
    new, base, current = (_flatten(parse_setup(t, directory)) for t in (edited, written, stored))
    for text in _iterate_earlier_setups(changes):
        earlier = _flatten(parse_setup(text, directory))
        # Text editors reload a changed file, so a return to an earlier setup is deliberate.
        if not (distance := len(_list_differences(earlier, new))):
            base = _flatten(parse_setup(written, directory))
            break
        if earlier and distance < len(_list_differences(base, new)):
            base = earlier
    edited_paths = _list_differences(base, new)
    merged = {
        path: source[path]
        for path in {**new, **current}
        if path in (source := new if path in edited_paths else current)
    }
    return edited if merged == new else format_setup(edited, _unflatten(merged), directory)


def _iterate_earlier_setups(changes: Sequence[Change]) -> Iterator[str]:
    """Yield the setups that surrevo replaced since the file was last edited."""
    for change in changes[:-1]:
        if change.origin is Origin.SETUP_FILE:
            return
        yield from (edit.before for edit in change.edits if edit.section is Section.SETUP)


def _list_differences(
    first: Mapping[OptionPath, Any], second: Mapping[OptionPath, Any]
) -> list[OptionPath]:
    return [path for path in {**first, **second} if first.get(path) != second.get(path)]


def _flatten(options: Mapping[str, Any]) -> dict[OptionPath, Any]:
    flat: dict[OptionPath, Any] = {}
    for keyword, value in options.items():
        if isinstance(value, Mapping):
            flat |= {(keyword, key): item for key, item in value.items()}
        else:
            flat[keyword, None] = value
    return flat


def _unflatten(flat: Mapping[OptionPath, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {keyword: v for (keyword, key), v in flat.items() if key is None}
    for (keyword, key), value in flat.items():
        if key is not None and isinstance(options.setdefault(keyword, {}), dict):
            options[keyword][key] = value
    return options
