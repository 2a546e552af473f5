"""The prediction profile: one response against each input in turn.

The inputs share one horizontal axis, on which input k spans [k, k + 1]. plotly.js redraws that
many times faster than a subplot for each.
"""

import numpy as np

from surrevo.advisor.presentation.plots.style import (
    BAND_COLOR,
    CANDIDATE_COLOR,
    FEASIBLE_COLOR,
    FEASIBLE_FILL,
    MODEL_COLOR,
    NEUTRAL_COLOR,
    PANEL_COLOR,
    Spec,
    build_reference_trace,
    build_trace,
    build_value_axis,
    get_number_format,
    shorten_levels,
    to_json_list,
    wrap_label,
)
from surrevo.advisor.presentation.profiler import Profile
from surrevo.advisor.presentation.responses import Response
from surrevo.advisor.presentation.wording import Wording
from surrevo.bayesopt.models.prediction import Prediction
from surrevo.objective import Array

CURVE_MARGIN, PANEL_MARGIN = 0.12, 0.03
"""The fractions of an input's span that are left and right of its curve, and of its background.
what_if.css aligns the sliders with the first, and with `LEFT_MARGIN`."""
LEFT_MARGIN, HEIGHT = 52, 150
PRINTED_WIDTH = 96
"""The characters of a title that fit across a sheet of paper."""
MAX_LEVEL_TICKS, HOVER_WIDTH = 8, 44


class ProfilePlotter:
    """Builds the figure of each response along one `Profile`."""

    def __init__(self, profile: Profile, wording: Wording) -> None:
        self._profile, self._wording = profile, wording
        x = profile.sweep.x
        self._positions, self._texts = np.full(len(x), np.nan), np.full(len(x), "", object)
        self._is_discrete, self._point_positions = np.zeros(len(x), bool), []
        for k, (axis, rows) in enumerate(zip(profile.axes, profile.slices, strict=True)):
            values = x[rows, axis.index]
            self._positions[rows] = _to_coordinate(k, axis.compute_positions(values))
            self._is_discrete[rows] = axis.is_discrete
            self._point_positions.append(self._positions[rows][values == x[0, axis.index]][0])
            if not axis.is_discrete:
                values = values.round(3 - int(np.floor(np.log10(np.ptp(axis.stops)))))
                values = np.where(axis.parameter.linear_threshold, x[rows, axis.index], values)
            texts = map(wording.reword, map(axis.parameter.format_rounded, values))
            self._texts[rows] = [wrap_label(f"{axis.name} = {text}", HOVER_WIDTH) for text in texts]

    def build_figure(self, response: Response, prediction: Prediction) -> Spec:
        """Return the figure without the inputs' labels. `prediction` is at the profile's sweep."""
        count, references = len(self._profile.axes), response.reference_values
        y_axis, (low, high) = _build_y_axis(response, prediction)
        marker = {"color": CANDIDATE_COLOR, "size": 10, "line": {"color": "white", "width": 1.5}}
        point_y = np.full(count, prediction.predicted[0])
        traces = [
            _build_panels(count, low, high, PANEL_COLOR),
            *(
                _build_panels(count, max(each.low, low), min(each.high, high), FEASIBLE_FILL)
                for each in response.constraints
            ),
            self._build_band(prediction),
            build_reference_trace(references, PANEL_MARGIN, count - PANEL_MARGIN),
            *self._build_curves(response, prediction),
            build_trace("", "markers", self._point_positions, point_y, marker=marker),
        ]
        layout = {
            "height": HEIGHT,
            "margin": {"l": LEFT_MARGIN, "r": 0, "t": 6, "b": 6},
            "xaxis": {"range": [0, count], "visible": False, "automargin": False},
            "yaxis": y_axis,
            "showlegend": False,
            "dragmode": False,
        }
        return {"data": traces, "layout": layout}

    def build_labelled_figure(self, response: Response, prediction: Prediction) -> Spec:
        """Return `build_figure`, with each input's name above its curve and its values below."""
        figure, axes = self.build_figure(response, prediction), self._profile.axes
        titles = [wrap_label(axis.name, PRINTED_WIDTH // len(axes)) for axis in axes]
        coordinates, labels = [], []
        for k, axis in enumerate(axes):
            stride = -(-len(axis.stops) // MAX_LEVEL_TICKS)
            values = axis.stops[::stride] if axis.is_discrete else axis.stops[[0, -1]]
            coordinates += _to_coordinate(k, axis.compute_positions(values)).tolist()
            texts = map(self._wording.reword, map(axis.parameter.format_rounded, values))
            labels += shorten_levels([*texts])
        is_rotated = any(axis.is_discrete for axis in axes) or max(map(len, labels)) > 3
        top = 12 + 15 * (1 + max(title.count("<br>") for title in titles))
        bottom = 16 + min(6 * max(map(len, labels)), 100) if is_rotated else 26
        figure["layout"] |= {
            "height": HEIGHT + top + bottom,
            "margin": {"l": LEFT_MARGIN, "r": 0, "t": top, "b": bottom},
            "xaxis": {
                "range": [0, len(axes)],
                "tickvals": coordinates,
                "ticktext": labels,
                "tickangle": -90 if is_rotated else 0,
                "tickfont": {"size": 11},
                "showgrid": False,
            },
            "annotations": [
                {"text": title, "x": k + 0.5, "y": 1, "yref": "paper"}
                | {"yanchor": "bottom", "showarrow": False, "font": {"size": 11}}
                for k, title in enumerate(titles)
            ],
        }
        return figure

    def _list_segments(self, mask: np.ndarray) -> list[np.ndarray]:
        """Return the indices of each stretch of a numeric input's curve in which `mask` holds."""
        segments = []
        for rows in self._profile.slices:
            indices = rows.start + np.flatnonzero((mask & ~self._is_discrete)[rows])
            segments += np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
        return [segment for segment in segments if len(segment)]

    def _build_band(self, prediction: Prediction) -> Spec:
        x: list[float] = []
        y: list[float] = []
        for rows in self._list_segments(prediction.upper > prediction.lower):
            x += [*self._positions[rows], *self._positions[rows[::-1]], np.nan]
            y += [*prediction.lower[rows], *prediction.upper[rows[::-1]], np.nan]
        return build_trace(
            "", "lines", x, y, fill="toself", fillcolor=BAND_COLOR, line={"width": 0}
        )

    def _build_curves(self, response: Response, prediction: Prediction) -> list[Spec]:
        sweep, (predicted, lower, upper) = self._profile.sweep, prediction
        color = FEASIBLE_COLOR if response.is_chance else MODEL_COLOR
        number = get_number_format(is_percent=response.is_percent)
        template = f"%{{text}}<br>%{{y:{number}}}"
        if response.outcome_name is not None:
            template += f" (%{{customdata[0]:{number}}} to %{{customdata[1]:{number}}})"

        def build_curve(rows: np.ndarray, mode: str, note: str = "", **attributes: object) -> Spec:
            """Index 0, which has no position, separates the segments."""
            return build_trace(
                "",
                mode,
                self._positions[rows],
                np.where(rows, predicted[rows], np.nan),
                text=self._texts[rows].tolist(),
                customdata=to_json_list(np.column_stack([lower, upper])[rows]),
                hovertemplate=f"{template}{note}<extra></extra>",
                **attributes,
            )

        def join_segments(mask: np.ndarray) -> np.ndarray:
            return np.array([i for rows in self._list_segments(mask) for i in (*rows, 0)], int)

        note, traces = "<br>breaks a rule or a limit", []
        is_violating = sweep.is_valid & ~sweep.is_allowed
        if is_violating.any():
            # Each dotted stretch extends to its neighbours, so that it joins the solid one.
            is_near = is_violating | np.roll(is_violating, 1) | np.roll(is_violating, -1)
            line = {"color": NEUTRAL_COLOR, "width": 1.5, "dash": "dot"}
            traces.append(build_curve(join_segments(is_near), "lines", note, line=line))
        line = {"color": color, "width": 2}
        traces.append(build_curve(join_segments(sweep.is_allowed), "lines", line=line))
        for mask, shade, suffix in (
            (sweep.is_allowed, color, ""),
            (is_violating, NEUTRAL_COLOR, note),
        ):
            if len(rows := np.flatnonzero(mask & self._is_discrete)):
                bars = {"color": BAND_COLOR, "thickness": 9, "width": 0}
                errors = bars | {
                    "array": to_json_list((upper - predicted)[rows]),
                    "arrayminus": to_json_list((predicted - lower)[rows]),
                }
                marker = {"color": shade, "size": 7}
                traces.append(build_curve(rows, "markers", suffix, marker=marker, error_y=errors))
        return traces


def _to_coordinate(axis_index: int, positions: Array) -> Array:
    return axis_index + CURVE_MARGIN + (1 - 2 * CURVE_MARGIN) * positions


def _build_y_axis(response: Response, prediction: Prediction) -> tuple[Spec, list[float]]:
    """Return the layout and its ends. It includes the observed range, so that it seldom moves."""
    values = np.r_[np.ravel(prediction), response.observed_range, response.reference_values]
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    is_log = response.is_log_scale and bool(values.min() > 0)
    ends = np.array([values.min(), values.max()])
    ends = np.log10(ends) if is_log else ends
    ends += 0.07 * np.array([-1, 1]) * (np.ptp(ends) or abs(ends[0]) or 1)
    axis = build_value_axis(is_percent=response.is_percent, is_log=is_log)
    axis |= {"range": ends.tolist(), "nticks": 5, "showgrid": False, "automargin": False}
    return axis, (10**ends if is_log else ends).tolist()


def _build_panels(count: int, low: float, high: float, color: str) -> Spec:
    """Return a rectangle behind each of `count` inputs. One trace redraws faster than shapes."""
    left, right = PANEL_MARGIN, 1 - PANEL_MARGIN
    x = np.add.outer(range(count), [left, right, right, left, np.nan]).ravel()
    y = [low, low, high, high, np.nan] * count
    return build_trace("", "lines", x, y, fill="toself", fillcolor=color, line={"width": 0})
