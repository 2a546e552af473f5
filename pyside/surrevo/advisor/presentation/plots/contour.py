"""The map of one response over two inputs."""

from collections.abc import Sequence

import numpy as np

from surrevo.advisor.presentation.input_axes import InputAxis
from surrevo.advisor.presentation.plots.style import (
    CANDIDATE_COLOR,
    FAILED_COLOR,
    FEASIBLE_COLOR,
    MAX_SCATTER_POINTS,
    PERCENT_FORMAT,
    Spec,
    build_level_axis,
    build_trace,
    build_value_axis,
    get_number_format,
    to_json_list,
)
from surrevo.advisor.presentation.profiler import Profiler, Sweep
from surrevo.advisor.presentation.responses import Response
from surrevo.advisor.presentation.wording import Wording
from surrevo.arrays import sample_indices
from surrevo.domain.trial import TrialStatus
from surrevo.objective import Array

GRID_SIZE = 32
VALUE_COLORS = [[0, "#f3f8fc"], [0.5, "#9cc6e4"], [1, "#1f6fab"]]
CHANCE_COLORS = [[0, "#f5f7f9"], [0.5, "#bfe3d0"], [1, "#2f9468"]]


def sweep_pair(profiler: Profiler, point: Array, pair: Sequence[InputAxis]) -> Sweep | None:
    """Return the grid over `pair`, row by row. None if no cell of it is allowed."""
    mesh = np.meshgrid(*(axis.build_grid(GRID_SIZE) for axis in pair))
    sweep = profiler.vary(point, dict(zip(pair, map(np.ravel, mesh), strict=True)))
    mask = sweep.is_allowed.reshape(mesh[0].shape)
    if not pair[0].is_discrete:
        mask = mask[:, 1:] & mask[:, :-1]
    if not pair[1].is_discrete:
        mask = mask[1:] & mask[:-1]
    return sweep._replace(is_valid=sweep.is_allowed) if mask.any() else None


def build_contour_figure(
    profiler: Profiler,
    response: Response,
    point: Array,
    pair: Sequence[InputAxis],
    wording: Wording,
) -> Spec | None:
    """Return `response` over `pair`, with the rest as in `point`. None as for `sweep_pair`."""
    if (sweep := sweep_pair(profiler, point, pair)) is None:
        return None
    x, y = (_to_coordinates(axis, axis.build_grid(GRID_SIZE)) for axis in pair)
    z = sweep.predict(response).predicted.reshape(len(y), len(x))
    grid = {"x": to_json_list(x), "y": to_json_list(y), "z": to_json_list(z)}
    colorbar: Spec = {
        "thickness": 10,
        "outlinewidth": 0,
        "xpad": 4,
        "exponentformat": "e",
        "minexponent": 5,
    }
    if response.is_percent:
        colorbar["tickformat"] = PERCENT_FORMAT
    number = get_number_format(is_percent=response.is_percent)
    surface = grid | {
        "type": "heatmap",
        "colorscale": CHANCE_COLORS if response.is_chance else VALUE_COLORS,
        "colorbar": colorbar,
        "hoverongaps": False,
        "hovertemplate": f"%{{z:{number}}}<br>at %{{x}} and %{{y}}<extra></extra>",
    }
    if response.is_chance:
        surface |= {"zmin": 0, "zmax": 1}
    elif response.is_log_scale and np.nanmin(z) > 0:
        surface |= _build_log_colors(z, colorbar, number, wording)
    traces = [surface]
    if not any(axis.is_discrete for axis in pair):
        surface |= {"type": "contour", "ncontours": 12, "line": {"color": "white", "width": 0.5}}
        line = {"color": FEASIBLE_COLOR, "dash": "dash", "width": 2}
        traces += [
            grid
            | {"type": "contour", "name": "wanted", "showscale": False, "hoverinfo": "skip"}
            | {"contours": {"type": "constraint", "operation": "=", "value": value}, "line": line}
            | {"showlegend": index == 0}
            for index, value in enumerate(
                value
                for value in response.reference_values
                if (z < value).any() & (z > value).any()
            )
        ]
    traces += _build_trial_traces(profiler, pair, wording.trial_noun)
    marker = {"color": CANDIDATE_COLOR, "size": 13, "line": {"color": "white", "width": 2}}
    point_x, point_y = (_to_coordinates(axis, point[[axis.index]]) for axis in pair)
    traces.append(build_trace("", "markers", point_x, point_y, marker=marker, cliponaxis=False))
    x_axis, y_axis = (_build_axis(axis, wording) for axis in pair)
    return {"data": traces, "layout": {"height": 380, "xaxis": x_axis, "yaxis": y_axis}}


def _build_log_colors(z: Array, colorbar: Spec, number_format: str, wording: Wording) -> Spec:
    """Return the attributes that colour a surface by log10(`z`), and label it with `z`."""
    ticks = np.unique([float(f"{v:.2g}") for v in np.geomspace(np.nanmin(z), np.nanmax(z), 7)])
    scale, unit = (100, "%") if number_format == PERCENT_FORMAT else (1, "")
    texts = [wording.reword(f"{scale * tick:g}{unit}") for tick in ticks]
    return {
        "z": to_json_list(np.log10(z)),
        "customdata": to_json_list(z),
        "colorbar": colorbar | {"tickvals": np.log10(ticks).tolist(), "ticktext": texts},
        "hovertemplate": f"%{{customdata:{number_format}}}<br>at %{{x}} and %{{y}}<extra></extra>",
    }


def _build_trial_traces(profiler: Profiler, pair: Sequence[InputAxis], noun: str) -> list[Spec]:
    dataset, traces = profiler.batch.dataset, []
    is_inside = np.ones(len(dataset.x), bool)
    for axis in pair:
        values = dataset.x[:, axis.index]
        is_inside &= (axis.stops[0] <= values) & (values <= axis.stops[-1])
        if axis.is_discrete:
            is_inside &= np.isin(values, axis.stops)
    for status, name, marker in (
        (TrialStatus.COMPLETED, "measured", {"color": "rgba(29, 38, 48, 0.45)", "size": 5}),
        (TrialStatus.FAILED, "failed", {"color": FAILED_COLOR, "size": 8, "symbol": "x"}),
    ):
        if len(rows := np.flatnonzero(dataset.get_status_mask(status) & is_inside)):
            rows = rows[sample_indices(len(rows), MAX_SCATTER_POINTS // 4)]
            x, y = (_to_coordinates(axis, dataset.x[rows, axis.index]) for axis in pair)
            hover = {
                "text": [f"{noun} {number}" for number in dataset.numbers[rows]],
                "hovertemplate": "%{text}<br>at %{x} and %{y}<extra></extra>",
            }
            traces.append(build_trace(name, "markers", x, y, marker=marker, **hover))
    return traces


def _to_coordinates(axis: InputAxis, values: Array) -> Array:
    return np.searchsorted(axis.stops, values).astype(float) if axis.is_discrete else values


def _build_axis(axis: InputAxis, wording: Wording) -> Spec:
    parameter, ends = axis.parameter, axis.stops[[0, -1]]
    if axis.is_discrete:
        levels = [wording.reword(parameter.format_value(value)) for value in axis.stops]
        return build_level_axis(axis.name, levels) | {"showgrid": False}
    is_log = bool(parameter.linear_threshold and ends[0] > 0)
    layout = build_value_axis(axis.name, is_percent=parameter.is_percent, is_log=is_log)
    return layout | {"range": (np.log10(ends) if is_log else ends).tolist(), "showgrid": False}
