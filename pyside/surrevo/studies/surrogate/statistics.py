"""Comparing modes setup by setup, as the paper's section V-B does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
lazy from scipy import stats

from surrevo.objective import Array

SETUP = ["function", "distribution", "fit", "encoding", "selector", "target_index"]
BASELINES = ("predicted", "interval")
CONFIDENCES = (0.90, 0.95, 0.99)
COUNTS = ["setups", "wins", "losses", "borderline", "chance_wins", "a12", "median_g"]


def compare_samples(errors: Array, baseline: Array) -> dict[str, Array]:
    """Test, row by row, whether `errors` are lower than `baseline`, and give effect sizes.

    `p` is that of Welch's one-sided test; 1 − p belongs to the opposite claim. `a12` is Vargha and
    Delaney's probability that a run beats one of the baseline's, and `g` is Hedges' effect size.
    """
    runs = errors.shape[1]
    # Centred on one of the values, so that equal constant samples are exactly zero.
    mode_errors, baseline_errors = errors - baseline[:, :1], baseline - baseline[:, :1]
    means, deviations = mode_errors.mean(axis=1), mode_errors.std(axis=1, ddof=1)
    base_means, base_deviations = baseline_errors.mean(axis=1), baseline_errors.std(axis=1, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = stats.ttest_ind_from_stats(
            means, deviations, runs, base_means, base_deviations, runs, False, "less"
        ).pvalue
        pooled = np.sqrt((deviations**2 + base_deviations**2) / 2)
        g = (base_means - means) / pooled * (1 - 3 / (8 * runs - 9))
    ranks = stats.rankdata(np.hstack([baseline, errors]), axis=1)[:, :runs]
    return {
        "p": np.where(np.isnan(p), 0.5, p),  # Equal constant samples: borderline.
        "a12": (ranks.mean(axis=1) - (runs + 1) / 2) / runs,
        "g": np.where(np.isnan(g), 0.0, g),
    }


def compare_modes(runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each mode, baseline and setup that both were run on.

    `near_standard` is 1 where the mode gets over halfway from the baseline to the true function.
    """
    samples = {
        str(mode): rows.pivot(index=SETUP, columns="run", values="true_error")
        for mode, rows in runs.groupby("mode", observed=True)
    }
    tables = []
    for baseline in (name for name in BASELINES if name in samples):
        for mode in (name for name in samples if name != baseline):
            mode_errors, baseline_errors = samples[mode].align(
                samples[baseline], join="inner", axis=0
            )
            table = pd.DataFrame(
                compare_samples(mode_errors.to_numpy(), baseline_errors.to_numpy()),
                mode_errors.index,
            )
            if "standard" in samples:
                best = samples["standard"].mean(axis=1).reindex(mode_errors.index)
                halfway = (best + baseline_errors.mean(axis=1)) / 2
                table["near_standard"] = (
                    (mode_errors.mean(axis=1) < halfway).astype(float).where(best.notna())
                )
            tables.append(table.reset_index().assign(mode=mode, baseline=baseline))
    if not tables:
        return pd.DataFrame(columns=[*SETUP, "p", "a12", "g", "mode", "baseline"])
    return pd.concat(tables, ignore_index=True)


def count_significant(p: Array, confidence: float) -> tuple[int, int]:
    """Return the numbers of wins and of losses among the one-sided p-values `p`."""
    alpha = 1 - confidence
    return int((p < alpha).sum()), int((1 - p < alpha).sum())


def count_wins(comparisons: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Count wins, losses and borderline at each confidence, and the wins expected by chance."""
    keys = ["mode", "baseline", *by]
    rows = []
    for names, group in comparisons.groupby(keys, observed=True, sort=False):
        p, effect_sizes = group["p"].to_numpy(), (group["a12"].mean(), group["g"].median())
        for confidence in CONFIDENCES:
            wins, losses = count_significant(p, confidence)
            chance_wins = round((1 - confidence) * len(p), 2)
            counts = len(p), wins, losses, len(p) - wins - losses, chance_wins
            rows.append((*names, confidence, *counts, *effect_sizes))
    return pd.DataFrame(rows, columns=[*keys, "confidence", *COUNTS])


def summarize_run_times(runs: pd.DataFrame) -> pd.DataFrame:
    """Table I: a run's CPU time in milliseconds, by mode."""
    milliseconds = (1000 * runs["seconds"]).groupby(runs["mode"], observed=True)
    return milliseconds.agg(["mean", "std", "max", "min"]).reset_index()


def select_shared_setups(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `runs` whose setup was run in every mode of `runs`."""
    mode_counts = runs.groupby(SETUP, observed=True)["mode"].transform("nunique")
    return runs[mode_counts == runs["mode"].nunique()]


def compute_error_quartiles(runs: pd.DataFrame) -> pd.DataFrame:
    """Figure 6: quantiles of setups' mean true errors, over the setups that all modes share."""
    means = select_shared_setups(runs).groupby([*SETUP, "mode"], observed=True)["true_error"].mean()
    boxes = means.groupby(["function", "distribution", "encoding", "mode"], observed=True)
    return boxes.describe(percentiles=[0.05, 0.25, 0.5, 0.75, 0.95]).reset_index()
