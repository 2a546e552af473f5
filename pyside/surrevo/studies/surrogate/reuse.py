"""Copying results from another directory instead of recomputing them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from surrevo.studies.store import WritableStore, read_store
from surrevo.studies.surrogate.choices import ignores_direction
from surrevo.studies.surrogate.results import STUDY, find_reading_directories
from surrevo.studies.surrogate.searches import SearchId

SCOPE_SETTINGS = {
    *("functions", "distributions", "fits", "encodings", "selectors", "modes"),
    *("targets", "mode_targets", "thinned", "total_runs"),
}
"""Settings that select which records a study has, and change no record."""
SEARCH_SETTINGS = (
    "runs",
    "population",
    "generations",
    "target_rule",
    "direction",
    "mode ",
    "selector ",
    "crossover ",
    "mutator ",
    "target values",
)
"""Name prefixes of the settings that affect only searches. Any other may affect the models."""


def find_store_directories(directory: Path) -> list[Path]:
    """Return `directory`, which must hold a study, and the directories of its readings."""
    with read_store(directory, STUDY):
        return [directory, *find_reading_directories(directory)]


def copy_reusable_records(
    store: WritableStore,
    directory: Path,
    candidate_keys: set[str],
    search_keys: set[str],
    *,
    keep_history: bool,
) -> None:
    """Copy the records in `directory` that `store` lacks and would reproduce exactly.

    With `keep_history`, a search is copied only together with its history.
    """
    with read_store(directory, STUDY) as source:
        changed = {
            name
            for name in (store.settings | source.settings).keys() - SCOPE_SETTINGS
            if store.settings.get(name) != source.settings.get(name)
        }
        has_same_models = all(name.startswith(SEARCH_SETTINGS) for name in changed)
        if store.versions != source.versions or not has_same_models:
            return
        reusable = {
            key
            for key in search_keys - store.keys("search")
            if _is_search_unaffected(key, changed, store.settings)
        }
        keys_by_kind = {"candidate": candidate_keys - store.keys("candidate"), "search": reusable}
        if keep_history:
            keys_by_kind["search"] = keys_by_kind["history"] = reusable & source.keys("history")
        records = {
            kind: {key: record for key, record in source.read_records(kind) if key in keys}
            for kind, keys in keys_by_kind.items()
        }
        if any(records.values()):
            store.put_all(records)


def _is_search_unaffected(key: str, changed: set[str], settings: Mapping[str, Any]) -> bool:
    search = SearchId(*json.loads(key))
    specific = {f"mode {search.mode}", f"selector {search.selector}"}
    relevant = {
        name for name in changed if name in specific or not name.startswith(("mode ", "selector "))
    }
    if ignores_direction(search.selector, settings):
        relevant.discard("direction")
    return not relevant
