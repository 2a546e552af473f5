"""Rank correlation between each source task's predictions and the observed outcomes."""

import numpy as np
import pandas as pd

from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.formatting import format_list
from surrevo.objective import Array

CRITICAL_Z = 1.96
"""The half-width of the 95% confidence interval of a correlation, in standard errors."""
WEAK_CORRELATION = 0.5
"""An insignificant correlation r is "unrelated" if its upper bound and -r are both below this."""
MIN_POINT_COUNT = 4
"""Fisher's standard error, `1 / sqrt(n - 3)`, is undefined for fewer points."""
MAX_LISTED_TASKS = 6
_INCONCLUSIVE = "too early to tell"
_COLUMNS = ["campaign", "rows", "result", "agreement", "verdict"]


def build_agreement_frame(models: SurrogateSet) -> pd.DataFrame:
    """Correlate each source task's predictions with the replicate means of each outcome.

    Args:
        models: The fitted surrogates, with their source tasks.

    Returns:
        A row per outcome and source task. "agreement" is Spearman's rank correlation.
    """
    rows = []
    for name, surrogate in models.surrogates.items():
        observations, features = surrogate.observations, surrogate.features
        predictions = features.predict_sources(surrogate.encoding.scale(observations.unique_x))
        for task, predicted in zip(features.source_tasks, predictions.T, strict=True):
            observed = observations.average_replicates(observations.y)
            correlation, label = _classify_correlation(predicted, observed)
            rows.append([task.name, task.trial_count, name, correlation, label])
    return pd.DataFrame(rows, columns=_COLUMNS)


def describe_agreement(models: SurrogateSet) -> list[str]:
    """Describe the result of `build_agreement_frame`.

    Args:
        models: The fitted surrogates, with their source tasks.

    Returns:
        A sentence per outcome, or an empty list if there are no source tasks.
    """
    if not models.source_tasks:
        return []
    frame = build_agreement_frame(models).sort_values("agreement", ascending=False)
    sentences = []
    for outcome_name, outcome_rows in frame.groupby("result"):
        clauses = []
        for label, rows in outcome_rows.groupby("verdict", sort=False):
            task_texts = [
                name if np.isnan(correlation) else f"{name} ({correlation:+.2f})"
                for name, correlation in zip(rows["campaign"], rows["agreement"], strict=True)
            ]
            clauses.append(f"{label}: {format_list(task_texts, MAX_LISTED_TASKS)}")
        qualifier = f" on {outcome_name}" if len(models.surrogates) > 1 else ""
        sentences.append(
            f"Earlier campaigns{qualifier}, from +1 (alike) to -1: {'; '.join(clauses)}."
        )
    return sentences


def _classify_correlation(predicted: Array, observed: Array) -> tuple[float, str]:
    """Return Spearman's correlation, and a label based on its confidence interval."""
    point_count = len(observed)
    if point_count < MIN_POINT_COUNT or not np.ptp(predicted) or not np.ptp(observed):
        return np.nan, _INCONCLUSIVE
    correlation = float(pd.DataFrame([predicted, observed]).T.rank().corr().to_numpy()[0, 1])
    # Fisher's z-transform. Shrinking by 1 - 1/n² keeps z finite for a correlation of ±1.
    z = np.arctanh(correlation * (1 - 1 / point_count**2))
    lower, upper = np.tanh(z + np.array([-CRITICAL_Z, CRITICAL_Z]) / np.sqrt(point_count - 3))
    if lower > 0 or upper < 0:
        return correlation, "agrees" if correlation > 0 else "disagrees"
    is_weak = max(upper, -correlation) < WEAK_CORRELATION
    return correlation, "unrelated" if is_weak else _INCONCLUSIVE
