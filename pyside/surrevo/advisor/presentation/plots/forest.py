"""The forest plot of the effects on one outcome."""

import numpy as np

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.presentation.effects import format_term
from surrevo.advisor.presentation.plots.style import (
    CANDIDATE_COLOR,
    MODEL_COLOR,
    NEUTRAL_COLOR,
    Spec,
    build_trace,
    build_value_axis,
    escape_label,
    get_number_format,
    wrap_label,
)
from surrevo.bayesopt.analysis.effects.estimation import Effect, OutcomeEffects
from surrevo.bayesopt.analysis.effects.significance import Source

MAX_PLOTTED_EFFECTS, LABEL_WIDTH = 12, 22
ROW_HEIGHT, LINE_HEIGHT = 24, 15
"""In pixels: a row whose label has one line, and each further line."""
STATUS_STYLES = {
    "clear": (MODEL_COLOR, "circle"),
    "curved": (MODEL_COLOR, "triangle-up"),
    "confounded": (CANDIDATE_COLOR, "square"),
    "not clear": (NEUTRAL_COLOR, "circle-open"),
}
"""The colour and the marker of each status."""


def build_forest_figure(
    dataset: Dataset, effects: OutcomeEffects, *, is_percent: bool
) -> Spec | None:
    """Return the terms with the largest shares, or None if no effect has an interval."""
    estimated = [effect for effect in effects.effects if effect.lower < effect.upper]
    if not (shown := sorted(estimated, key=lambda effect: -effect.share)[:MAX_PLOTTED_EFFECTS]):
        return None
    terms = [format_term(dataset, effect.columns) for effect in shown]
    labels = [wrap_label(term, LABEL_WIDTH) for term in terms]
    heights = np.array([ROW_HEIGHT + LINE_HEIGHT * label.count("<br>") for label in labels])
    centers = (heights.cumsum() - heights / 2).tolist()
    number, traces = get_number_format(is_percent=is_percent), []
    for status, (color, symbol) in STATUS_STYLES.items():
        if not (
            rows := [y for y, each in enumerate(shown) if _get_status(each, effects) == status]
        ):
            continue
        group = [shown[y] for y in rows]
        errors = {
            "array": [float(each.upper - each.estimate) for each in group],
            "arrayminus": [float(each.estimate - each.lower) for each in group],
        }
        interval = f"%{{customdata[0]:{number}}} to %{{customdata[1]:{number}}}"
        traces.append(
            build_trace(
                status,
                "markers",
                [each.estimate for each in group],
                [centers[y] for y in rows],
                marker={"color": color, "symbol": symbol, "size": 9},
                error_x=errors | {"color": color, "thickness": 1.5, "width": 0},
                text=[escape_label(terms[y]) for y in rows],
                customdata=[[float(each.lower), float(each.upper)] for each in group],
                hovertemplate=f"%{{text}}<br>%{{x:{number}}} ({interval})<extra></extra>",
            )
        )
    x_axis = build_value_axis("effect", is_percent=is_percent)
    layout = {
        "height": 100 + int(heights.sum()),
        "margin": {"r": 44},
        "xaxis": x_axis | {"zeroline": True, "rangemode": "tozero", "nticks": 6},
        "yaxis": {
            "tickvals": centers,
            "ticktext": labels,
            "range": [int(heights.sum()), 0],
            "showgrid": False,
            "fixedrange": True,
        },
        "annotations": [
            {"text": f"{effect.share:.0%}", "x": 1, "xref": "paper", "y": y}
            | {"xanchor": "right", "xshift": 42, "showarrow": False}
            for y, effect in zip(centers, shown, strict=True)
        ],
    }
    return {"data": traces, "layout": layout}


def _get_status(effect: Effect, effects: OutcomeEffects) -> str:
    if effect.is_clear or effect.is_curved:
        return "curved" if effect.is_curved else "clear"
    is_confounded = any(Source(effect.columns) in group for group in effects.confounded)
    return "confounded" if is_confounded else "not clear"
