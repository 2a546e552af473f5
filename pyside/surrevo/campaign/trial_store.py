"""A campaign as the store of `optimize`'s trials."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from surrevo.campaign.cells import NOTE, STATUS, Cell
from surrevo.campaign.column_rules import resolve_column
from surrevo.campaign.edits import apply_entries
from surrevo.campaign.planning import Plan, commit_round, is_design_due, plan_round
from surrevo.campaign.session import Session
from surrevo.campaign.snapshot import Snapshot
from surrevo.campaign.state import State
from surrevo.campaign.storage import CampaignStorage
from surrevo.campaign.warm_start import WarmStart
from surrevo.config.schema import to_list
from surrevo.domain.levels import format_level, is_plain_number, parse_level_value
from surrevo.errors import InputError
from surrevo.files import CAMPAIGN_SETUP, CAMPAIGN_SHEET
from surrevo.optimize.trial_input import parse_outcomes

logger = logging.getLogger("surrevo")


@dataclass(frozen=True)
class CampaignTrialStore:
    """Implements `TrialStore`. Each plan is a round, and a failure's reason is its run's note.

    No lock is held while a round is planned, and other programs may edit the campaign meanwhile.
    """

    storage: CampaignStorage
    _warm_start: WarmStart = field(default_factory=WarmStart)

    def count_trials(self) -> tuple[int, int]:
        statuses = self._read_state().statuses
        return int((statuses == "done").sum()), int((statuses == "failed").sum())

    def list_pending(self) -> list[int]:
        state = self._read_state()
        runs = list(state.pending_runs)
        for run in runs:
            _build_params(state, run)  # An incomplete run is refused before any is evaluated.
        return runs

    def get_params(self, number: int) -> Mapping[str, Any] | None:
        state = self._read_state()
        row = state.snapshot.runs.get(number)
        is_pending = row and state.runs.get_status(row) == "planned"
        return _build_params(state, number) if is_pending else None

    def create_planner(self, count: int, *, is_urgent: bool) -> Callable[[], tuple[Snapshot, Plan]]:
        state, warm_start = self._read_state(), self._warm_start if is_urgent else None
        overrides = {} if is_design_due(state) else {"count": count}
        return lambda: (state.snapshot, plan_round(state, overrides, warm_start))

    def add_plan(self, plan: tuple[Snapshot, Plan]) -> list[int] | None:
        old, planned = plan
        with self.storage.write() as session:
            session.check_readable(CAMPAIGN_SETUP, CAMPAIGN_SHEET)
            new = session.state.snapshot
            if (old.setup, old.columns, old.last_run) != (new.setup, new.columns, new.last_run):
                return None
            return commit_round(session, planned).table.iloc[:, 0].tolist()

    def record_result(self, number: int, values: Any) -> InputError | None:
        with self.storage.write() as session:
            state = session.state
            try:
                cells = parse_outcomes(values, state.outcome_columns, state.measured_columns)
                snapshot = _apply_cells(session, number, cells)
            except InputError as error:
                return error
            session.commit(snapshot, "editing 1 run")
        return None

    def record_failure(self, number: int, reason: str) -> None:
        with self.storage.write() as session:
            note = session.state.snapshot.get_cell(number, NOTE)
            cells = {STATUS: "failed", NOTE: f"{note.text}; {reason}" if note else reason}
            session.commit(_apply_cells(session, number, cells), "editing 1 run")

    def _read_state(self) -> State:
        with self.storage.read() as session:
            return session.state


def _apply_cells(session: Session, run: int, cells: Mapping[str, Any]) -> Snapshot:
    state = session.state
    if run not in state.snapshot.runs:
        logger.warning("Run %d was deleted during its evaluation, which gave %s.", run, cells)
        return state.snapshot
    return apply_entries(state, state.snapshot, {(run, name): v for name, v in cells.items()})


def _build_params(state: State, run: int) -> dict[str, Any]:
    columns = dict.fromkeys([*state.parameter_columns, *state.list_columns("derived")])
    row = state.snapshot.runs[run]
    if blank := [name for name in state.parameter_columns if name not in row]:
        message = f"run {run} has no value for {blank[0]!r}; fill it in, or drop the run"
        raise InputError(message, row=run, column=blank[0])
    return {n: _convert_cell(state, n, row[n]) if n in row else math.nan for n in columns}


def _convert_cell(state: State, name: str, cell: Cell) -> Any:
    """Return a level as the setup declares it, since 32.0 is not a size and "False" is true."""
    value, is_integer = state.runs.get_value(name, cell), state.runs.rules[name].is_integer
    levels = [] if is_integer else _list_declared_levels(state, name)
    # Flags and forms declare numbers as text, so only a text such as "007" makes levels textual.
    keeps_text = any(isinstance(level, str) and not is_plain_number(level) for level in levels)
    for level in levels:
        if not isinstance(level, str) and format_level(level) == format_level(value):
            return level
        number = parse_level_value(level) if keeps_text and isinstance(level, str) else None
        if number is not None and float(number) == value:
            return level
    if isinstance(value, str):
        return value
    return int(value) if is_integer else float(value)


def _list_declared_levels(state: State, name: str) -> list[Any]:
    return [
        level
        for keyword in ("levels", "fixed")
        for column, declared in state.options.get(keyword, {}).items()
        if resolve_column(state.runs.columns, column) == name
        for level in to_list(declared)
    ]
