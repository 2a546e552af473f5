"""Applying only the changes that an editor made to options, so that the rest keep their text."""

from collections.abc import Collection, Mapping
from typing import Any

from surrevo.config.options import OPTIONS


def apply_option_changes(
    stored: Mapping[str, Any],
    shown: Mapping[str, Any],
    edited: Mapping[str, Any],
    confirmed: Collection[str] = (),
) -> dict[str, Any]:
    """Return `stored` with the differences between `shown` and `edited`.

    Args:
        stored: The options, with full column names.
        shown: What the editor returns unedited: `stored` normalised, with inferred values added.
        edited: What it returned.
        confirmed: The keywords that take their `edited` values, even if those are unchanged.
    """
    options = dict(stored)
    for keyword in {**stored, **shown, **edited}:
        old, before, after = (each.get(keyword) for each in (stored, shown, edited))
        if keyword not in confirmed and before == after:
            continue
        if isinstance(before, Mapping) and isinstance(old, Mapping | None):
            after = _merge_mapping(old or {}, {} if keyword in confirmed else before, after or {})
        elif keyword in OPTIONS and OPTIONS[keyword].kind.is_list:
            after = _merge_list(old or [], after or [])
        if after not in (None, [], {}):
            options[keyword] = after
        elif keyword == "log_scale" and before:
            options[keyword] = []  # Without the option, log scales are inferred.
        elif old not in ([], {}):
            options.pop(keyword, None)
    return options


def _merge_mapping(
    stored: Mapping[str, Any], shown: Mapping[str, Any], edited: Mapping[str, Any]
) -> dict[str, Any]:
    """An entry that was only inferred is stored once it is edited."""
    changed = {key: value for key, value in edited.items() if shown.get(key) != value}
    return {key: value for key, value in stored.items() if key in edited} | changed


def _merge_list(stored: list[Any], edited: list[Any]) -> list[Any]:
    return [*(item for item in stored if item in edited), *(i for i in edited if i not in stored)]
