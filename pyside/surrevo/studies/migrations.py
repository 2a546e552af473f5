"""Migrations of each study's stored settings. They apply on reading, and never change the file."""

from collections.abc import Callable
from typing import Any

type Settings = dict[str, Any]


def _migrate_surrogate_1_to_2(settings: Settings) -> Settings:
    """Version 1 always minimised, and its target rule followed from the coverage."""
    target_rule = "data" if settings["coverage"] < 1 else "function"
    return settings | {"direction": "minimize", "target_rule": target_rule, "thinned": []}


MIGRATIONS: dict[str, list[Callable[[Settings], Settings]]] = {
    "surrogate": [_migrate_surrogate_1_to_2]
}
"""By study: from version 1 to 2, from 2 to 3, and so on."""


def get_format_version(study: str) -> int:
    return 1 + len(MIGRATIONS.get(study, []))


def migrate_settings(study: str, stored_version: int, settings: Settings) -> Settings:
    for step in MIGRATIONS.get(study, [])[stored_version - 1 :]:
        settings = step(settings)
    return settings
