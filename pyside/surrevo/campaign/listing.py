"""A campaign's runs as they are displayed: their texts, progress and stored predictions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from surrevo.advisor.presentation.grids import format_prediction
from surrevo.bayesopt.models.prediction import Prediction
from surrevo.campaign.cells import ROUND, CellIndex
from surrevo.campaign.changes import Stack
from surrevo.campaign.round_grid import has_planned_settings
from surrevo.campaign.rounds import Round
from surrevo.campaign.session import Session
from surrevo.campaign.state import State
from surrevo.campaign.undo import Reversal, preview_reversal


class StoredPrediction(NamedTuple):
    """A prediction as it was when its run was planned, in the campaign's notation.

    Attributes:
        is_missed: The measured value lies outside the interval.
    """

    predicted: str
    interval: str
    is_missed: bool


@dataclass(frozen=True, eq=False)
class RunListing:
    """One version of a campaign, read in one transaction.

    Attributes:
        plans: `Round.to_dict` of each round that was ever planned.
    """

    state: State
    plans: Sequence[Mapping[str, Any]]
    warnings: Sequence[str]
    undo: Reversal | None
    redo: Reversal | None

    @classmethod
    def read(cls, session: Session) -> Self:
        undo, redo = (preview_reversal(session, stack) for stack in (Stack.UNDO, Stack.REDO))
        return cls(session.state, session.store.list_rounds(), session.list_warnings(), undo, redo)

    @cached_property
    def incomplete_runs(self) -> list[int]:
        """Those that are done, but lack a result that is modelled."""
        state, statuses = self.state, self.state.statuses
        return [
            run
            for run in statuses.index[statuses == "done"].tolist()
            if not all(
                state.runs.is_result(state.snapshot.get_cell(run, name))
                for name in state.modelled_outcomes
            )
        ]

    @cached_property
    def open_runs(self) -> list[int]:
        """The pending runs, and the incomplete ones of the latest round that was planned."""
        latest = self.list_round(self.state.runs.last_round) if self.state.runs.last_round else []
        return sorted({*self.state.pending_runs, *{*self.incomplete_runs}.intersection(latest)})

    @cached_property
    def open_round(self) -> Round | None:
        """The latest stored round, if it has any of `open_runs`."""
        runs = self.state.snapshot.runs
        for plan in reversed(self.plans):
            if numbers := {row[0] for row in plan["rows"] if row[0] in runs}:
                return None if numbers.isdisjoint(self.open_runs) else Round.from_dict(plan, runs)
        return None

    @cached_property
    def predictions(self) -> dict[CellIndex, StoredPrediction]:
        """For each result of each run that still has the settings with which it was planned."""
        return {index: each for plan in self.plans for index, each in self._list_predictions(plan)}

    def list_round(self, number: int) -> list[int]:
        """Return the runs of a round."""
        rounds = self.state.runs.cells[ROUND]
        return rounds.index[rounds == str(number)].tolist()

    def _list_predictions(
        self, plan: Mapping[str, Any]
    ) -> Iterator[tuple[CellIndex, StoredPrediction]]:
        columns = plan["columns"]
        for run, *values in plan["rows"]:
            planned = dict(zip(columns[1:], values, strict=True))
            if run not in self.state.snapshot.runs or not has_planned_settings(
                self.state, run, planned
            ):
                continue
            for name in self.state.modelled_outcomes:
                numbers = [planned.get(f"{name} {suffix}") for suffix in Prediction._fields]
                if all(isinstance(number, int | float) for number in numbers):
                    yield (run, name), self._format_prediction((run, name), numbers)

    def _format_prediction(self, index: CellIndex, numbers: Sequence[Any]) -> StoredPrediction:
        notation, (_, lower, upper) = self.state.runs.notation, numbers
        texts = format_prediction(numbers, is_percent=notation.units.get(index[1]) == "%")
        predicted, interval = (text.replace(".", notation.decimal) for text in texts)
        cell = self.state.snapshot.get_cell(*index)
        is_missed = bool(
            cell and isinstance(cell.value, float) and not lower <= cell.value <= upper
        )
        return StoredPrediction(predicted, interval, is_missed)
