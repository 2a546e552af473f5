"""The paper's claims, each tested for each mode within one study."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy import stats

from surrevo.studies.surrogate.statistics import count_significant, count_wins

CONFIDENCE = 0.95
MIN_TARGETS = 5
UNIMODAL, MULTIMODAL = ("rosenbrock", "weighted-sphere"), ("ackley", "rastrigin")
"""As the paper's section V-C classes them."""

HOLDS, IN_PART, UNSUPPORTED, FAILS = "holds", "holds in part", "not supported", "fails"
TOO_SMALL = "too small to judge"

PAPER_TIMES = pd.DataFrame(
    [
        ("standard", 250, 157, 1373, 42),
        ("predicted", 295, 151, 1370, 64),
        ("density", 459, 143, 1717, 157),
        ("interval", 9710, 1877, 61850, 2932),
    ],
    columns=["mode", "mean", "std", "max", "min"],
)
"""The paper's Table I, in milliseconds."""

RULES = (
    f"Counts are at confidence {CONFIDENCE}. A verdict needs {MIN_TARGETS} targets. "
    "'A beats B' holds if A wins most setups, holds in part if A only wins more often than it "
    "loses, and fails if it loses more often (sign test, 5%). Ackley's indifference holds if no "
    "more setups are decided than chance explains. 'Does better' holds if the mode wins more often "
    "there than elsewhere (Fisher's test, 5%) and more often than it loses; 'does worst' holds if "
    "it wins less often there than elsewhere, and least of all. With only the first, either holds "
    "in part. 'Comes close' holds if in most setups the mode gets over halfway from predicted to "
    "standard. Setups share their surrogates and targets, so these tests speak of those only."
)


class Finding(NamedTuple):
    measured: str
    finding: str


class WinCounts(NamedTuple):
    setups: int
    wins: int
    losses: int

    def __str__(self) -> str:
        return (
            f"wins {self.wins:,} ({self.wins / self.setups:.1%}), "
            f"loses {self.losses:,} ({self.losses / self.setups:.1%}) of {self.setups:,} setups"
        )

    def classify(self) -> str:
        decided = self.wins + self.losses
        if _exceeds_probability(self.wins, decided, 0.5):
            return HOLDS if self.wins > self.setups / 2 else IN_PART
        return FAILS if _exceeds_probability(self.losses, decided, 0.5) else UNSUPPORTED


def _test_superiority(setups: pd.DataFrame) -> Finding | None:
    counts = _count_outcomes(setups)
    return counts and Finding(str(counts), counts.classify())


def _test_ackley(setups: pd.DataFrame) -> Finding | None:
    if not (counts := _count_outcomes(setups[setups["function"] == "ackley"])):
        return None
    differs = _exceeds_probability(counts.wins + counts.losses, counts.setups, 2 * (1 - CONFIDENCE))
    return Finding(f"{counts}; chance gives {1 - CONFIDENCE:.0%} each", FAILS if differs else HOLDS)


def _test_elitism(setups: pd.DataFrame) -> Finding | None:
    subsets = {name: setups[setups["selector"] == name] for name in ("elite", "stochastic")}
    return _compare_subsets(subsets)


def _test_unimodal(setups: pd.DataFrame) -> Finding | None:
    classes = {"unimodal": UNIMODAL, "multimodal": MULTIMODAL}
    return _compare_subsets(
        {name: setups[setups["function"].isin(f)] for name, f in classes.items()}
    )


def _compare_subsets(subsets: dict[str, pd.DataFrame]) -> Finding | None:
    """Test whether the mode wins more often in the first subset than in the second."""
    first, second = map(_count_outcomes, subsets.values())
    if not (first and second):
        return None
    measured = _format_counts(dict(zip(subsets, (first, second), strict=True)))
    return Finding(
        measured,
        _compare_win_rates(first, second, is_full_support=first.classify() in (HOLDS, IN_PART)),
    )


def _test_worst_case(setups: pd.DataFrame) -> Finding | None:
    mask = (setups["fit"] == "average") & (setups["distribution"] == "uniform")
    inside, outside = _count_outcomes(setups[mask]), _count_outcomes(setups[~mask])
    if not (inside and outside):
        return None
    others = count_wins(setups[~mask], ["fit", "distribution"])
    others = others[others["confidence"] == CONFIDENCE]
    is_lowest = inside.wins / inside.setups < (others["wins"] / others["setups"]).min()
    return Finding(
        f"there: {inside}; elsewhere: {outside}",
        _compare_win_rates(outside, inside, is_full_support=is_lowest),
    )


def _test_near_standard(setups: pd.DataFrame) -> Finding | None:
    if "near_standard" not in setups or not (count := setups["near_standard"].count()):
        return None
    near_count = int(setups["near_standard"].sum())
    measured = (
        f"over halfway from predicted to standard in {near_count / count:.1%} of {count:,} setups"
    )
    return Finding(measured, WinCounts(count, near_count, count - near_count).classify())


def _test_same_ranking(setups: pd.DataFrame) -> Finding | None:
    if not (counts_by_level := _count_by_level(setups, "distribution")):
        return None
    findings = {{IN_PART: HOLDS}.get(t.classify(), t.classify()) for t in counts_by_level.values()}
    result = HOLDS if len(findings) == 1 else FAILS if {HOLDS, FAILS} <= findings else UNSUPPORTED
    return Finding(_format_counts(counts_by_level), result)


def _test_every_fit(setups: pd.DataFrame) -> Finding | None:
    if not (counts_by_level := _count_by_level(setups, "fit")):
        return None
    result = [counts.classify() for counts in counts_by_level.values()]
    return Finding(
        _format_counts(counts_by_level), min(result, key=(FAILS, UNSUPPORTED, IN_PART, HOLDS).index)
    )


def _test_fewest_borderline(setups: pd.DataFrame) -> Finding | None:
    good, others = (
        _count_outcomes(setups[setups["fit"] == "good"]),
        _count_outcomes(setups[setups["fit"] != "good"]),
    )
    if not (good and others):
        return None
    decided = [WinCounts(t.setups, t.wins + t.losses, 0) for t in (good, others)]
    fractions = [t.wins / t.setups for t in decided]
    measured = "decided: {:.1%} with a good fit, and {:.1%} otherwise".format(*fractions)
    return Finding(measured, _compare_win_rates(*decided, is_full_support=True))


def _count_by_level(setups: pd.DataFrame, factor: str) -> dict[str, WinCounts]:
    """Return the counts for each level of `factor`, or nothing if it has only one."""
    groups = setups.groupby(factor, observed=True)
    return {str(k): t for k, rows in groups if len(groups) > 1 and (t := _count_outcomes(rows))}


def _format_counts(counts_by_level: Mapping[str, WinCounts]) -> str:
    return "; ".join(f"{name}: {counts}" for name, counts in counts_by_level.items())


class Claim(NamedTuple):
    text: str
    """A format string, with a placeholder for the mode."""
    paper: str
    baseline: str
    test: Callable[[pd.DataFrame], Finding | None] | None
    """Takes the mode's comparisons with the baseline. None for the claim on run time."""


CLAIMS = {
    "RQ 1": Claim(
        "RQ 1: {} beats predicted", "wins 58-72% of setups", "predicted", _test_superiority
    ),
    "RQ 2": Claim(
        "RQ 2: {} beats interval", "wins more than it loses", "interval", _test_superiority
    ),
    "RQ 3": Claim("RQ 3: {} is faster than interval", "21 times", "interval", None),
    "Ackley": Claim(
        "On Ackley, {} does not differ from predicted",
        "no significant difference",
        "predicted",
        _test_ackley,
    ),
    "elitism": Claim(
        "{} does better under elitism", "more wins (Fig. 11)", "predicted", _test_elitism
    ),
    "unimodal": Claim(
        "{} does better on unimodal functions",
        "better results (Fig. 6)",
        "predicted",
        _test_unimodal,
    ),
    "worst": Claim(
        "{} does worst with an average fit on uniform data",
        "fewest wins (Fig. 10)",
        "predicted",
        _test_worst_case,
    ),
    "close": Claim(
        "{} comes close to standard", "relatively close (Fig. 6)", "predicted", _test_near_standard
    ),
    "ranking": Claim(
        "The distribution leaves the ranking of {} and predicted alone",
        "no effect (Fig. 6)",
        "predicted",
        _test_same_ranking,
    ),
    "fits": Claim(
        "{} beats predicted at every level of fit",
        "more wins (Fig. 9)",
        "predicted",
        _test_every_fit,
    ),
    "decided": Claim(
        "With a good fit, {} and predicted are least often level",
        "fewest borderline (Fig. 9)",
        "predicted",
        _test_fewest_borderline,
    ),
    "truth": Claim(
        "{} beats predicted", "the true function does best", "predicted", _test_superiority
    ),
}


def evaluate_claims(
    comparisons: pd.DataFrame, times: pd.DataFrame, targets: Mapping[str, int]
) -> pd.DataFrame:
    """Test each claim for each mode that has the data for it.

    Args:
        comparisons: The result of `compare_modes`.
        times: The result of `summarize_run_times`.
        targets: The number of targets of each mode.

    Returns:
        One row per claim and mode.
    """
    rows = _generate_findings(
        comparisons, dict(zip(times["mode"], times["mean"], strict=True)), targets
    )
    return pd.DataFrame(rows, columns=["claim", "mode", *Finding._fields])


def _generate_findings(
    comparisons: pd.DataFrame, milliseconds: Mapping[str, float], targets: Mapping[str, int]
) -> Iterator[tuple[str, ...]]:
    for (mode, baseline), setups in comparisons.groupby(["mode", "baseline"], sort=False):
        mode, baseline = str(mode), str(baseline)
        for name, claim in CLAIMS.items():
            applies = (name == "truth") == (mode == "standard")
            if mode in ("predicted", "interval") or claim.baseline != baseline or not applies:
                continue
            if (
                result := claim.test(setups)
                if claim.test
                else _test_speedup(milliseconds[baseline] / milliseconds[mode])
            ):
                has_enough_targets = min(targets[mode], targets[baseline]) >= MIN_TARGETS
                yield (
                    name,
                    mode,
                    result.measured,
                    result.finding if has_enough_targets else TOO_SMALL,
                )


def _test_speedup(ratio: float) -> Finding:
    return Finding(f"{ratio:.1f} times", HOLDS if ratio > 1 else FAILS)


def _compare_win_rates(first: WinCounts, second: WinCounts, *, is_full_support: bool) -> str:
    table = np.array([[counts.wins, counts.setups - counts.wins] for counts in (first, second)])
    if stats.fisher_exact(table, "greater").pvalue < 1 - CONFIDENCE:
        return HOLDS if is_full_support else IN_PART
    return FAILS if stats.fisher_exact(table, "less").pvalue < 1 - CONFIDENCE else UNSUPPORTED


def _count_outcomes(setups: pd.DataFrame) -> WinCounts | None:
    if setups.empty:
        return None
    return WinCounts(len(setups), *count_significant(setups["p"].to_numpy(), CONFIDENCE))


def _exceeds_probability(count: int, trials: int, probability: float) -> bool:
    return bool(stats.binom.sf(count - 1, trials, probability) < 1 - CONFIDENCE)
