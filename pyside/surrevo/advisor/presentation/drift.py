"""Naming a clear drift, or a batch that reads differently from the others."""

import numpy as np
import pandas as pd

from surrevo.advisor.loading.dataset import Dataset
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.formatting import format_list, format_to_precision

MIN_CLEAR_EVIDENCE = 4.0
"""The log-likelihood ratio above which a drift is named. A weaker one is only allowed for."""
MIN_LINEAR_FRACTION = 0.85
"""Offsets are called a drift if a line explains this fraction of their variance."""


def describe_drift(dataset: Dataset, surrogate: CalibratedSurrogate) -> list[str]:
    """Return a sentence on how the outcome has changed with time, if it clearly has."""
    drift, scale, observations = surrogate.model.drift, dataset.time_scale, surrogate.observations
    if not drift or drift.evidence < MIN_CLEAR_EVIDENCE or dataset.times is None or not scale:
        return []
    times = dataset.times[observations.trial_indices]
    offsets = pd.Series(observations.y - surrogate.model.y).groupby(times).median()
    name, (first, last) = surrogate.outcome.name, offsets.index[[0, -1]]

    def format_size(value: float) -> str:
        size, unit = (100 * abs(value), "%") if surrogate.outcome.is_percent else (abs(value), "")
        return format_to_precision(size, size or 1.0) + unit

    correlation = np.corrcoef(offsets.index, offsets)[0, 1] if np.ptp(offsets) else 0.0
    if len(offsets) > 3 and correlation**2 > MIN_LINEAR_FRACTION:
        slope = np.polyfit(offsets.index - first, offsets, 1)[0]
        unit = "a day" if scale.kind == "date" else f"per {scale.name}"
        text = (
            f"{name} drifts {'up' if slope > 0 else 'down'} by about {format_size(slope)} {unit}, "
            f"from {scale.format_time(first)} to {scale.format_time(last)}"
        )
    else:
        typical = offsets.median() if len(offsets) > 2 else offsets.iloc[-1]
        shifts = (offsets - typical).sort_values(key=abs, ascending=False)
        shifts = shifts[shifts.abs() >= shifts.abs().max() / 2]
        labels = map(scale.format_time, shifts.index)
        parts = [
            f"{format_size(shift)} {'higher' if shift > 0 else 'lower'} in {label}"
            for label, shift in zip(labels, shifts, strict=True)
        ]
        text = f"{name} shifts between batches: it reads about {format_list(parts, 3)}"
    return [f"{text}. Predictions are for the next runs, and the best run is judged net of that."]
