"""Scatter plots in which the reader chooses the two axes."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from surrevo.advisor.presentation.plots.style import (
    CANDIDATE_COLOR,
    MAX_SCATTER_POINTS,
    MODEL_COLOR,
    NEUTRAL_COLOR,
    Chart,
    Spec,
    build_trace,
    build_value_axis,
    to_json_list,
)
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.advisor.presentation.wording import Wording
from surrevo.arrays import sample_indices
from surrevo.bayesopt.analysis.incumbent import COST_KEY
from surrevo.domain.objective import find_pareto_indices
from surrevo.formatting import format_rows
from surrevo.objective import Array

MAX_OBJECTIVE_PAIRS = 3


def build_scatter_figure(
    axes: Sequence[tuple[str, Spec]], traces: Sequence[Spec], selected: tuple[int, int]
) -> Spec:
    """Return a figure from which `figures.js` draws any two of `axes`.

    Args:
        axes: The plain label and the layout of each.
        traces: From `build_column_trace`.
        selected: The indices of the initial horizontal and vertical axes.
    """
    return {
        "data": list(traces),
        "layout": {"height": 380},
        "axes": [{"label": label, "layout": layout} for label, layout in axes],
        "selected": list(selected),
    }


def build_column_trace(name: str, values: Array, labels: Sequence[str], **attributes: Any) -> Spec:
    """Return markers at the rows of `values`, which has a column for each of the figure's axes."""
    hover = {
        "hovertext": list(labels),
        "hovertemplate": "%{hovertext}<br>%{x} and %{y}<extra></extra>",
    }
    trace = build_trace(name, "markers", [], [], **hover)
    return trace | {"columns": to_json_list(values.T)} | attributes


def build_trade_off_charts(
    batch: BatchPredictions, front: BatchPredictions, wording: Wording
) -> list[Chart]:
    """Return the observed and predicted fronts, for up to `MAX_OBJECTIVE_PAIRS` pairs of goals."""
    observed, cost, keys = batch.observed, batch.problem.cost, list(batch.observed.losses)

    def predict_objectives(points: BatchPredictions) -> Array:
        if not len(x := points.batch.x):
            return np.empty((0, len(keys)))
        return np.column_stack(
            [
                cost(x) if cost and k == COST_KEY else points.predictions[k]["predicted"]
                for k in keys
            ]
        )

    def build_observed_trace(name: str, indices: np.ndarray, marker: Spec) -> Spec:
        labels = [
            format_rows(observed.get_trial_numbers(i), 3, wording.trial_noun) for i in indices
        ]
        return build_column_trace(name, values[indices], labels, marker=marker)

    values = np.column_stack([observed.means.get(key, observed.losses[key]) for key in keys])
    losses = np.column_stack(list(observed.losses.values()))
    feasible = np.flatnonzero(observed.is_feasible & ~np.isnan(losses).any(axis=1))
    labels = [wording.label_candidate(index) for index in range(len(batch.batch.x))]
    traces = [
        build_observed_trace(
            "measured",
            np.arange(len(values))[sample_indices(len(values), MAX_SCATTER_POINTS)],
            {"color": NEUTRAL_COLOR, "opacity": 0.3, "size": 6},
        ),
        build_observed_trace(
            "measured front",
            feasible[find_pareto_indices(losses[feasible])],
            {"color": NEUTRAL_COLOR, "symbol": "square", "size": 8},
        ),
        build_column_trace(
            "predicted front",
            predict_objectives(front),
            ["predicted"] * len(front.batch.x),
            marker={"color": MODEL_COLOR, "size": 7},
        ),
        build_column_trace(
            "recipes, predicted",
            predict_objectives(batch),
            labels,
            mode="markers+text",
            text=[label.split()[-1] for label in labels],
            textposition="top center",
            textfont={"color": CANDIDATE_COLOR},
            cliponaxis=False,
            marker={"color": CANDIDATE_COLOR, "size": 11, "line": {"color": "white", "width": 1.5}},
        ),
    ]
    percent_names = {outcome.name for outcome in batch.problem.outcomes if outcome.is_percent}
    axes = [
        (key or "cost", build_value_axis(key or "cost", is_percent=key in percent_names))
        for key in keys
    ]
    pairs = list(combinations(range(len(keys)), 2))[:MAX_OBJECTIVE_PAIRS]
    return [Chart("", build_scatter_figure(axes, traces, pair)) for pair in pairs]
