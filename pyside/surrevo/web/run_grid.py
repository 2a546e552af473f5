"""The JSON data of the Runs screen. A column is addressed by its index in `columns`."""

from typing import Any

from surrevo.campaign.cells import NOTE, PURPOSE, ROUND, STATUS
from surrevo.campaign.column_rules import ColumnKind
from surrevo.campaign.entry import STATUSES
from surrevo.campaign.listing import RunListing
from surrevo.campaign.state import State
from surrevo.campaign.wording import reword_for_page
from surrevo.formatting import format_count, format_list

MAX_SUGGESTED_VALUES = 200


def build_grid(listing: RunListing) -> dict[str, Any]:
    """Return everything that the screen shows, but for the best run, which takes longer to find."""
    state, names = listing.state, list_grid_columns(listing.state)
    indices, incomplete = {name: j for j, name in enumerate(names)}, set(listing.incomplete_runs)
    texts = state.runs.cells[[ROUND, PURPOSE, *names]].to_numpy().tolist()
    rows: dict[int, dict[str, Any]] = {
        run: {"run": run, "round": round_text, "purpose": purpose, "cells": cells}
        for run, (round_text, purpose, *cells) in zip(state.runs.numbers, texts, strict=True)
    }
    for run in incomplete:
        rows[run]["isIncomplete"] = True
    for (run, name), prediction in listing.predictions.items():
        rows[run].setdefault("predictions", {})[indices[name]] = prediction
    for run, issues in state.snapshot.issues.items():
        for name, issue in issues.items():
            if run in rows and name in indices:
                rows[run].setdefault("issues", {})[indices[name]] = issue.message
    current = listing.open_round
    return {
        "version": state.version,
        "heading": _format_heading(listing),
        "columns": [_describe_column(state, name) for name in names],
        "rows": list(rows.values()),
        "openRuns": listing.open_runs,
        "lastRound": state.runs.last_round,
        "verdict": current
        and reword_for_page([f"Round {current.number}. {current.verdict}"], state, current)[0],
        "warnings": [*listing.warnings],
        "hasIssues": bool(state.snapshot.issues),
        "undo": listing.undo and listing.undo._asdict(),
        "redo": listing.redo and listing.redo._asdict(),
    }


def list_grid_columns(state: State) -> list[str]:
    """Return the editable columns: the status follows the results."""
    columns = state.display_columns
    return [*columns[: columns.index(NOTE)], STATUS, *columns[columns.index(NOTE) :]]


def format_column_title(state: State, name: str) -> str:
    if name in (STATUS, NOTE):
        return name.capitalize()
    unit = state.runs.notation.units.get(name, "")
    return name if unit in name else f"{name} ({unit})"


def _describe_column(state: State, name: str) -> dict[str, Any]:
    role, values, rule = "unused", (), state.runs.rules.get(name)
    if name in (STATUS, NOTE):
        role = name
    elif name in state.measured_columns:
        role = "result"
    elif name in (*state.parameter_columns, *state.list_columns("derived")):
        role = "input"
    is_text = rule is None or rule.kind is ColumnKind.LEVEL
    if is_text and name != NOTE:
        values = rule.texts[:MAX_SUGGESTED_VALUES] if rule else STATUSES  # type: ignore[assignment]
    title = format_column_title(state, name)
    return {"name": name, "title": title, "role": role, "isText": is_text, "values": values}


def _format_heading(listing: RunListing) -> str:
    pending_count, parts = len(listing.state.pending_runs), []
    for count, text in (
        (pending_count, "waiting for results"),
        (len(listing.open_runs) - pending_count, "incomplete"),
    ):
        if count:
            parts.append(f"{format_count(count, 'run')} {'is' if count == 1 else 'are'} {text}")
    if parts:
        return format_list(parts)
    last_round = listing.state.runs.last_round
    return f"Ready for round {last_round + 1}" if last_round else "Ready for the first round"
