"""`WhatIf`: a campaign's prediction profiler, on settings as text in the campaign's notation."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from surrevo.advisor.presentation.grids import GridCell, format_prediction
from surrevo.advisor.presentation.input_axes import InputAxis
from surrevo.advisor.presentation.overview import Overview
from surrevo.advisor.presentation.plots.contour import build_contour_figure
from surrevo.advisor.presentation.plots.profile import ProfilePlotter
from surrevo.advisor.presentation.profiler import Profiler
from surrevo.advisor.presentation.responses import Response, compute_own_chance
from surrevo.advisor.presentation.what_if import describe_point_risks, describe_unreliable_models
from surrevo.bayesopt.models.prediction import Prediction
from surrevo.campaign.campaign import Campaign
from surrevo.campaign.entry import EntryParser
from surrevo.campaign.progress import Progress
from surrevo.domain.search_space import FiniteSpace
from surrevo.errors import InputError
from surrevo.formatting import format_rows
from surrevo.objective import Array
from surrevo.optimize.verdict import format_chance
from surrevo.threads import limit_blas_threads


class Change(NamedTuple):
    """A new value of the input at `axis_index`: `text`, or else a slider's `position` in [0, 1]."""

    axis_index: int
    text: str | None = None
    position: float = 0.0


class Control(NamedTuple):
    """An input's slider and field. `options` is empty unless it takes only listed values."""

    name: str
    stop_count: int
    low: str
    high: str
    options: list[str]


class Start(NamedTuple):
    label: str
    settings: list[str]


@dataclass(frozen=True, eq=False)
class WhatIf:
    """Settings are lists of texts, with one for each of `list_controls`."""

    progress: Progress
    overview: Overview

    @classmethod
    def create(cls, progress: Progress) -> Self | None:
        """Return None if there is no model. It raises as `Progress.overview`."""
        return cls(progress, progress.overview) if progress.overview else None

    @property
    def profiler(self) -> Profiler:
        return self.overview.profiler

    @property
    def signature(self) -> str:
        """A hash of the controls and responses. Settings are valid while it stays the same."""
        controls = [control._replace(stop_count=0) for control in self.list_controls()]
        labels = [response.label for response in self.profiler.responses]
        return hashlib.sha256(repr((controls, labels)).encode()).hexdigest()[:20]

    def list_controls(self) -> list[Control]:
        controls = []
        for axis in self.profiler.axes:
            values = axis.stops if axis.is_discrete else axis.stops[[0, -1]]
            texts = [self._format_value(axis, value) for value in values]
            options = texts if axis.is_discrete else []
            controls.append(Control(axis.name, len(axis.stops), texts[0], texts[-1], options))
        return controls

    def list_starts(self) -> list[Start]:
        """Return each run of the round under way, or else each suggestion, and the best run."""
        batch, comparison = self.overview.batch, self.overview.summary.comparison
        labels = [
            f"{self.overview.wording.label_candidate(index)} ({purpose.value})"
            for index, purpose in enumerate(batch.batch.purposes)
        ]
        rows = self.overview.wording.reword(comparison.incumbent_rows)
        labels.append(f"{comparison.incumbent_label} ({rows})")
        return [*map(Start, labels, map(self._format_settings, self.profiler.starts), strict=True)]

    def list_warnings(self) -> list[str]:
        """Return the warnings that hold at any settings."""
        return describe_unreliable_models(self.overview.batch)

    @limit_blas_threads()
    def predict(self, settings: Sequence[str], change: Change | None = None) -> dict[str, Any]:
        """Return the profile at `settings` after `change`, as JSON-compatible data.

        Raises:
            InputError: If a value is invalid or outside its range, or a mixture cannot take it.
        """
        profiler, point = self.profiler, self._parse_settings(settings)
        if change:
            axis = _get_item(profiler.axes, change.axis_index)
            if change.text is None:
                value = profiler.find_stop(point, axis, change.position)
            else:
                value = self._parse_value(axis, change.text)
            point = profiler.move_point(point, axis, value)
        profile, reword = profiler.build_profile(point, profiler.axes), self.overview.wording.reword
        plotter, rows = ProfilePlotter(profile, self.overview.wording), []
        for response in profiler.responses:
            prediction = profile.sweep.predict(response)
            row = self._describe_prediction(response, prediction, point)
            rows.append(row | {"figure": plotter.build_figure(response, prediction)})
        return {
            "settings": self._format_settings(point),
            "positions": [
                float(each.compute_positions(point[each.index])) for each in profiler.axes
            ],
            "rows": rows,
            "isAllowed": bool(profile.sweep.is_allowed[0]),
            "warnings": [*map(reword, describe_point_risks(self.overview.batch, point))],
            "remarks": [*map(reword, self._list_remarks(point))],
        }

    @limit_blas_threads()
    def build_map(
        self, settings: Sequence[str], response_index: int, axis_indices: Sequence[int] = ()
    ) -> dict[str, Any]:
        """Return a response over the two inputs at `axis_indices`, or else over its default pair.

        Returns:
            "figure", which is None if they cannot vary independently, "pair" and "caption".

        Raises:
            InputError: If a value or an index is invalid.
        """
        profiler, point, caption = self.profiler, self._parse_settings(settings), ""
        response = _get_item(profiler.responses, response_index)
        pair = [_get_item(profiler.axes, index) for index in axis_indices]
        if not pair and (default := self.overview.select_pair(response, point)):
            pair, caption = [*default.axes], default.reason
        figure = None
        if len(set(pair)) == len(pair) == 2:
            figure = build_contour_figure(profiler, response, point, pair, self.overview.wording)
        if len(set(pair)) == 1:
            caption = "Choose two different inputs."
        elif not figure:
            caption = "Your rules leave these inputs no room to vary from the settings above."
        return {"figure": figure, "pair": [*map(profiler.axes.index, pair)], "caption": caption}

    def add_run(self, campaign: Campaign, settings: Sequence[str]) -> int:
        """Add `settings` as a run, with the constant and derived inputs, and return its number."""
        point, batch = self._parse_settings(settings), self.overview.batch
        values: dict[str, object] = {}
        for parameter, value in zip(batch.problem.parameters, point, strict=True):
            if not parameter.is_nuisance:
                is_level = bool(parameter.levels)
                values[parameter.name] = parameter.format_value(value) if is_level else float(value)
        texts = {a.name: self._format_value(a, point[a.index]) for a in self.profiler.all_axes}
        return campaign.add(values | texts)

    def _format_value(self, axis: InputAxis, value: float) -> str:
        if axis.parameter.levels:
            return axis.parameter.format_value(value)
        notation = self.progress.state.runs.notation
        return notation.format_number(float(value), axis.name)

    def _format_settings(self, point: Array) -> list[str]:
        return [self._format_value(axis, point[axis.index]) for axis in self.profiler.axes]

    def _parse_settings(self, settings: Sequence[str]) -> Array:
        if len(settings) != len(axes := self.profiler.axes):
            raise InputError(f"settings must have {len(axes)} values; got {len(settings)}")
        values = map(self._parse_value, axes, settings, strict=True)
        return self.profiler.build_point(dict(zip(axes, values, strict=True)))

    def _parse_value(self, axis: InputAxis, text: str) -> float:
        name, state = axis.name, self.progress.state
        if axis.is_discrete:
            for value in axis.stops:
                if self._format_value(axis, value) == text:
                    return float(value)
            raise InputError(f"{name}: {text!r} is not among its values", column=name, value=text)
        try:
            cell = EntryParser(state.runs.rules, state.snapshot.decimal).parse(name, text)
        except InputError as error:
            raise InputError(f"{name}: {error.message}", column=name, value=text) from error
        if cell is None or not isinstance(cell.value, float):
            raise InputError(f"{name}: type a number", column=name, value=text)
        ends = axis.stops[[0, -1]]
        if not (ends[0] <= cell.value <= ends[1] or np.isclose(ends, cell.value, 1e-11, 0).any()):
            low, high = (self._format_value(axis, end) for end in ends)
            message = (
                f"{name}: {text} is outside {low} to {high}; its range can be widened in Setup"
            )
            raise InputError(message, column=name, value=text)
        return cell.value

    def _describe_prediction(
        self, response: Response, prediction: Prediction, point: Array
    ) -> dict[str, Any]:
        """Return the texts of `prediction`'s first point, which is `point`."""
        values, reword = [column[0] for column in prediction], self.overview.wording.reword
        cell = format_prediction(values, is_percent=response.is_percent)
        if response.outcome_name is None and not np.isnan(values[0]):
            cell = GridCell(format_chance(values[0]) if response.is_chance else f"{values[0]:.5g}")
        row = {"value": reword(cell.text), "interval": reword(cell.detail), "tag": "", "tone": ""}
        if response.constraints:
            chance = compute_own_chance(self.overview.batch.context, response, point)
            row["tag"] = f"{format_chance(chance)} to pass"
            row["tone"] = "good" if round(chance, 2) >= 0.8 else "unsure" if chance > 0.2 else "bad"
        return row

    def _list_remarks(self, point: Array) -> list[str]:
        batch, remarks = self.overview.batch, []
        dataset, columns = batch.dataset, [axis.index for axis in self.profiler.all_axes]
        points = self.progress.run_points
        is_same = np.isclose(points[columns], point[columns], 1e-9, 0).all(axis=1)
        if runs := points.index[is_same].tolist():
            remarks.append(f"These are the settings of {format_rows(runs, noun='run')}.")
            if (record := self.progress.current_round) and set(runs) & set(record.runs):
                remarks += self.progress.list_notes()
        elif (
            isinstance(space := batch.request.space, FiniteSpace)
            and space.find_label(point) is None
        ):
            remarks.append("These settings are not among the listed candidates.")
        if batch.models.failure_classifier:
            chance = -np.expm1(batch.context.feasibility.compute_log_success(point[None])[0])
            remarks.append(f"The chance that the run fails is {format_chance(chance)}.")
        hidden = {j for j in dataset.table_order if not dataset.parameters[j].is_nuisance}
        hidden -= {axis.index for axis in self.profiler.axes}
        parameters = [
            (batch.problem.parameters[j], point[j]) for j in dataset.table_order if j in hidden
        ]
        if texts := [f"{each.name} = {each.format_rounded(value)}" for each, value in parameters]:
            remarks.append(f"Constant, or following from the others: {'; '.join(texts)}.")
        return remarks


def _get_item[Item](items: Sequence[Item], index: int) -> Item:
    if not 0 <= index < len(items):
        raise InputError(f"index must be from 0 to {len(items) - 1}; got {index}", value=index)
    return items[index]
