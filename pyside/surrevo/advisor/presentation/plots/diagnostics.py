"""Diagnostic figures: held-out predictions, and distances from the observed points."""

import numpy as np

from surrevo.advisor.presentation.plots.style import (
    BAND_COLOR,
    CANDIDATE_COLOR,
    MAX_SCATTER_POINTS,
    MODEL_COLOR,
    NEUTRAL_COLOR,
    Chart,
    build_trace,
    build_value_axis,
)
from surrevo.advisor.presentation.responses import Response
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.advisor.presentation.wording import Wording
from surrevo.arrays import sample_indices
from surrevo.bayesopt.models.applicability import GOOD_DISTANCE, THIN_DISTANCE
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate


def build_parity_chart(surrogate: CalibratedSurrogate, response: Response, noun: str) -> Chart:
    """Return the held-out predictions against the observations. `noun` names a trial."""
    calibration, observations = surrogate.calibration, surrogate.observations
    shown = sample_indices(len(calibration.held_out), MAX_SCATTER_POINTS)
    rows, held_out = np.flatnonzero(calibration.validation_mask)[shown], calibration.held_out[shown]
    if surrogate.model.drift:
        # The model predicts the present, so each trial's own offset is added back.
        held_out = held_out + (observations.y - surrogate.model.y)[rows]
    ends, line = response.observed_range, {"color": NEUTRAL_COLOR, "width": 1}
    points = build_trace(
        "",
        "markers",
        observations.y[rows],
        held_out,
        marker={"color": MODEL_COLOR, "opacity": 0.5, "size": 6},
        text=[f"{noun} {number}" for number in observations.trial_numbers[rows]],
        hovertemplate="%{text}<br>measured %{x}<br>predicted %{y}<extra></extra>",
    )
    is_log = response.is_log_scale and bool((held_out > 0).all())
    x_axis, y_axis = (
        build_value_axis(title, is_percent=response.is_percent, is_log=is_log)
        for title in ("measured", "predicted")
    )
    traces = [build_trace("", "lines", ends, ends, line=line), points]
    layout = {"height": 280, "xaxis": x_axis, "yaxis": y_axis}
    return Chart(response.label, {"data": traces, "layout": layout})


def build_applicability_chart(batch: BatchPredictions, wording: Wording) -> Chart:
    """Return the candidates' nearest-neighbour distances, over those of the observed points."""
    applicability = batch.models.applicability
    distances = applicability.compute_distances(batch.batch.x)
    x_max = 1.08 * max(1.2 * THIN_DISTANCE, float(distances.max()))
    counts, edges = np.histogram(applicability.neighbor_distances, 40, (0, x_max))
    labels = [wording.label_candidate(index) for index in range(len(distances))]
    traces = [
        build_trace("measured settings", "", (edges[1:] + edges[:-1]) / 2, counts)
        | {"type": "bar", "marker": {"color": BAND_COLOR, "line": {"color": MODEL_COLOR}}},
        build_trace(
            "recipes",
            "markers+text",
            distances,
            np.linspace(1, 0.15, len(distances)) * int(counts.max(initial=1)),
            marker={"color": CANDIDATE_COLOR, "size": 10},
            text=labels,
            textposition="middle right",
            hovertemplate="%{text}<br>%{x}<extra></extra>",
        ),
    ]
    limits = {"good": (0, GOOD_DISTANCE), "thin": (GOOD_DISTANCE, THIN_DISTANCE)}
    limits["poor"] = THIN_DISTANCE, x_max
    layout = {
        "height": 280,
        "margin": {"t": 26},
        "xaxis": build_value_axis("distance to the nearest setting") | {"range": [0, x_max]},
        "yaxis": {"visible": False},
        "shapes": [
            {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
            | {"line": {"color": NEUTRAL_COLOR, "dash": "dot", "width": 1}}
            for x in (GOOD_DISTANCE, THIN_DISTANCE)
        ],
        "annotations": [
            {"text": grade, "x": sum(ends) / 2, "y": 1, "yref": "paper"}
            | {"yanchor": "bottom", "showarrow": False}
            for grade, ends in limits.items()
        ],
    }
    caption = (
        "Distances take in all inputs at once. Nine in ten measured settings have another within "
        "a distance of 1; the held-out error says less about a recipe that is farther out."
    )
    return Chart("", {"data": traces, "layout": layout}, caption, is_wide=True)
