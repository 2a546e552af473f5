"""The table of a round: its runs as they are now, with the predictions that were stored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from surrevo.advisor.presentation.grids import (
    Grid,
    GridCell,
    GridRow,
    build_metadata_rows,
    format_prediction,
)
from surrevo.advisor.presentation.wording import Wording
from surrevo.bayesopt.models.prediction import Prediction
from surrevo.campaign.cells import PURPOSE, RUN, Cell
from surrevo.campaign.rounds import Round
from surrevo.campaign.state import State
from surrevo.domain.levels import find_levels


@dataclass(frozen=True, eq=False)
class RoundRecord:
    """The `runs` of one round. `plan` is None if it was not stored."""

    state: State
    number: int
    runs: Sequence[int]
    plan: Round | None

    @cached_property
    def inputs(self) -> list[str]:
        named = {*self.state.parameter_columns, *self.state.list_columns("derived")}
        return [name for name in self.state.snapshot.user_columns if name in named]

    @cached_property
    def edited_runs(self) -> list[int]:
        """The runs whose settings differ from the plan's, so that its predictions do not apply."""
        return [
            run
            for run, row in self._planned_rows.items()
            if not has_planned_settings(self.state, run, row)
        ]

    @cached_property
    def outcome_names(self) -> list[str]:
        """The outcomes that the plan has predictions of."""
        columns = [name for name in self._planned_columns if name not in self.inputs]
        names = [name.rstrip("_") for name in columns]
        return [name.removesuffix(" predicted") for name in names if name.endswith(" predicted")]

    def get_number(self, run: int, column: str) -> float:
        """Return a stored number of `run`, such as its "chance", or NaN if none applies."""
        if run in self.edited_runs:
            return np.nan
        return float(self._planned_rows.get(run, {}).get(self._find_column(column), np.nan))

    def get_prediction(self, run: int, outcome: str) -> list[float]:
        """Return the stored (predicted, lower, upper), with NaN if none applies."""
        return [self.get_number(run, f"{outcome} {field}") for field in Prediction._fields]

    def build_grid(self, wording: Wording) -> Grid:
        """Return the table, with its numbers in `wording` already."""
        runs = self.state.runs

        def list_texts(column: str) -> list[str]:
            rows = (self.state.snapshot.runs[run] for run in self.runs)
            return [runs.format_cell(column, row.get(column)) for row in rows]

        def reword_row(row: GridRow) -> GridRow:
            return row._replace(cells=[GridCell(*map(wording.reword, cell)) for cell in row.cells])

        headings = []
        for run, purpose in zip(self.runs, list_texts(PURPOSE), strict=True):
            status, edit = self.state.statuses[run], "edited" if run in self.edited_runs else ""
            details = [purpose, edit, "" if status == "planned" else status]
            headings.append(GridCell(f"Run {run}", ", ".join(filter(None, details))))
        rows = [GridRow(name, [*map(GridCell, list_texts(name))]) for name in self.inputs]
        for name in dict.fromkeys([*self.outcome_names, *self.state.outcome_columns]):
            if name in self.outcome_names:
                is_percent = runs.notation.units.get(name) == "%"
                cells = [
                    format_prediction(self.get_prediction(run, name), is_percent=is_percent)
                    for run in self.runs
                ]
                rows.append(reword_row(GridRow(f"{name} predicted", cells, is_result=True)))
            if any(texts := list_texts(name)):
                rows.append(GridRow(f"{name} measured", [*map(GridCell, texts)], is_result=True))
        costs, chances = (
            [self.get_number(run, column) for run in self.runs]
            if self._find_column(column) in self._planned_columns
            else []
            for column in ("cost", "chance")
        )
        return Grid(headings, [*rows, *map(reword_row, build_metadata_rows(costs, chances))])

    @cached_property
    def _planned_columns(self) -> list[str]:
        """A design's table has no predictions, but has an empty column for each outcome."""
        columns = [*map(str, self.plan.table.columns)] if self.plan else []
        return columns if any(name.rstrip("_").endswith(" predicted") for name in columns) else []

    @cached_property
    def _planned_rows(self) -> dict[int, Mapping[str, Any]]:
        rows = self.plan.table.to_dict("records") if self.plan else []
        return {row[RUN]: {str(name): value for name, value in row.items()} for row in rows}

    def _find_column(self, name: str) -> str:
        """A generated column has trailing underscores if an input has its name."""
        while name in self.inputs:
            name += "_"
        return name


def has_planned_settings(state: State, run: int, planned: Mapping[str, Any]) -> bool:
    """Return whether `run` still has the settings of `planned`, a row of its round's table."""
    names = planned.keys() & {*state.parameter_columns, *state.list_columns("derived")}
    return all(_has_value(state.snapshot.get_cell(run, name), planned[name]) for name in names)


def _has_value(cell: Cell | None, expected: Any) -> bool:
    if cell is None:
        return False
    if isinstance(cell.value, float) and isinstance(expected, Real):
        return math.isclose(cell.value, expected, rel_tol=1e-9)
    return find_levels([cell.label], [expected]) == [0]
