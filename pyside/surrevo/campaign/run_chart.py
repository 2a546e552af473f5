"""The scatter plot of a campaign's own cells, which needs no model."""

import numpy as np
import pandas as pd

from surrevo.advisor.presentation.plots.scatter import build_column_trace, build_scatter_figure
from surrevo.advisor.presentation.plots.style import (
    MAX_SCATTER_POINTS,
    MODEL_COLOR,
    Chart,
    build_level_axis,
    build_trial_axis,
    build_value_axis,
)
from surrevo.arrays import sample_indices
from surrevo.campaign.cells import RUN
from surrevo.campaign.state import State

MAX_LEVEL_COUNT = 40
"""A text column with more values, such as the names of samples, gets no axis."""


def build_run_chart(state: State) -> Chart | None:
    """Return the finished runs, with an axis for each input and result. None if there are none."""
    numbers = state.statuses.index[state.statuses == "done"].to_numpy()
    if not len(numbers := numbers[sample_indices(len(numbers), MAX_SCATTER_POINTS)]):
        return None
    rows, runs = [state.snapshot.runs[run] for run in numbers], state.runs
    axes, columns = [(RUN, build_trial_axis(RUN, numbers))], [numbers.astype(float)]
    for name in [*state.parameter_columns, *state.measured_columns]:
        cells = [row.get(name) for row in rows]
        values = np.array([c.value if c and isinstance(c.value, float) else np.nan for c in cells])
        layout = build_value_axis(name, is_percent=runs.notation.units.get(name) == "%")
        if name in runs.label_columns or np.isnan(values).all():
            texts = pd.Series(
                [runs.format_cell(name, cell) or None for cell in cells], dtype=object
            )
            codes, levels = pd.factorize(texts, sort=True)
            values, layout = np.where(codes < 0, np.nan, codes), build_level_axis(name, [*levels])
        if not np.isnan(values).all() and len(layout.get("tickvals", ())) <= MAX_LEVEL_COUNT:
            axes.append((name, layout))
            columns.append(values)
    labels = [label for label, _ in axes]
    outcomes = [*state.modelled_outcomes, *state.outcome_columns]
    y_index = next((labels.index(name) for name in outcomes if name in labels), 0)
    numeric = (j for j, (_, layout) in enumerate(axes) if "tickvals" not in layout)
    x_index = next((j for j in numeric if labels[j] in state.parameter_columns), 0)
    trace = build_column_trace(
        "",
        np.column_stack(columns),
        [f"run {number}" for number in numbers],
        marker={"color": MODEL_COLOR, "opacity": 0.6, "size": 8},
    )
    caption = ""
    if len(numbers) < (state.statuses == "done").sum():
        caption = f"A random sample of {len(numbers)} runs."
    return Chart("", build_scatter_figure(axes, [trace], (x_index, y_index)), caption)
