"""An outcome, or the cost, against the trial number."""

import numpy as np
import pandas as pd

from surrevo.advisor.presentation.plots.style import (
    FAILED_COLOR,
    MAX_SCATTER_POINTS,
    MODEL_COLOR,
    NEUTRAL_COLOR,
    Chart,
    build_reference_trace,
    build_trace,
    build_trial_axis,
    build_value_axis,
)
from surrevo.advisor.presentation.responses import Response
from surrevo.arrays import sample_indices
from surrevo.bayesopt.analysis.incumbent import COST_KEY, ObservedTrials
from surrevo.domain.objective import Objective
from surrevo.domain.trial import TrialStatus
from surrevo.objective import Array


def build_history_chart(observed: ObservedTrials, response: Response, noun: str) -> Chart:
    """Return the values of an outcome or of the cost. `noun` is what a trial is called."""
    trials, observations = observed.trials, observed.trials.observed
    if (name := response.outcome_name) is None:
        values = response.predict(observations.x).predicted
    else:
        values = trials.y[observations.trial_indices, trials.get_outcome_index(name)]
    order = np.argsort(observations.trial_numbers)
    numbers, values = observations.trial_numbers[order], values[order]
    failed = trials.numbers[trials.get_status_mask(TrialStatus.FAILED)]
    all_numbers = np.r_[numbers, failed]
    shown = sample_indices(len(numbers), MAX_SCATTER_POINTS)
    traces = [
        build_trace(
            "measured",
            "markers",
            numbers[shown],
            values[shown],
            marker={"color": NEUTRAL_COLOR, "opacity": 0.55, "size": 6},
            hovertemplate=f"{noun} %{{x}}<br>%{{y}}<extra></extra>",
        )
    ]
    if (key := name or COST_KEY) in observed.losses:
        best = _compute_incumbent_values(observed, key, values, observations.group_ids[order])
        line = {"color": MODEL_COLOR, "shape": "hv", "width": 2}
        traces.append(build_trace("best so far", "lines", numbers, best, line=line))
    if references := response.reference_values:
        traces.append(
            build_reference_trace(references, int(all_numbers.min()), int(all_numbers.max()))
        )
    if len(failed):
        traces.append(
            build_trace(
                "failed",
                "markers",
                failed,
                np.full(len(failed), 0.03),
                yaxis="y2",
                marker={"color": FAILED_COLOR, "symbol": "x", "size": 8},
                hovertemplate=f"{noun} %{{x}} failed<extra></extra>",
            )
        )
    is_log = response.is_log_scale and min(references, default=1) > 0
    layout = {
        "height": 270,
        "showlegend": len(traces) > 1,
        "xaxis": build_trial_axis(noun, all_numbers),
        "yaxis": build_value_axis(is_percent=response.is_percent, is_log=is_log),
        "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
    }
    return Chart(response.label, {"data": traces, "layout": layout})


def _compute_incumbent_values(
    observed: ObservedTrials, key: str, values: Array, group_ids: np.ndarray
) -> Array:
    """Return the best feasible value up to each trial. Replicates are averaged."""
    objectives = {objective.outcome: objective for objective in observed.problem.objectives}
    means = values if key == COST_KEY else observed.means[key][group_ids]
    losses = objectives.get(key, Objective(COST_KEY, 1)).compute_loss(means)
    losses = np.where(observed.is_feasible[group_ids], losses, np.nan)
    updates = pd.Series(np.where(losses == np.fmin.accumulate(losses), means, np.nan))
    return np.array(updates.ffill(), np.float64)
