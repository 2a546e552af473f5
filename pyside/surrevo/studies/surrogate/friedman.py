"""Friedman's test over the modes, with Holm's post-hoc procedure against a control.

See Derrac, García, Molina and Herrera (2011), Swarm and Evolutionary Computation 1(1), 3-18.
The n blocks are setups and the k treatments are modes. An observation is a mean true error.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy import stats

from surrevo.errors import InputError, check_choice
from surrevo.objective import Array
from surrevo.studies.surrogate.statistics import SETUP, select_shared_setups

OMNIBUS_COLUMNS = ("setups", "chi_square", "p", "iman_davenport", "iman_davenport_p")
HOLM_COLUMNS = ("mode", "control", "mean_rank", "z", "p", "p_holm")


@dataclass(frozen=True, eq=False)
class FriedmanTest:
    """The result of ranking k modes within each of n setups.

    Attributes:
        modes: The k modes.
        control: The mode that the others are compared with.
        setups: n, the number of setups that were run in all of `modes`.
        chi_square: Friedman's statistic, corrected for ties. `p` is its p-value.
        iman_davenport: The F statistic. `iman_davenport_p` is its p-value. Both are NaN if n = 1.
        holm: One row per mode, best first: `mean_rank` (1 is the lowest error), `z` (negative if
            better than the control), its two-sided `p`, and the adjusted `p_holm`.
    """

    modes: tuple[str, ...]
    control: str
    setups: int
    chi_square: float
    p: float
    iman_davenport: float
    iman_davenport_p: float
    holm: pd.DataFrame


def run_friedman_test(
    runs: pd.DataFrame, modes: Sequence[str] | None = None, control: str | None = None
) -> FriedmanTest:
    """Implement `SurrogateResults.friedman` on the table of runs."""
    available = list(runs["mode"].unique())
    if modes is None:
        modes = available
    names = [modes] if isinstance(modes, str) else modes
    selected = list(dict.fromkeys(check_choice("each of modes", m, available) for m in names))
    if len(selected) < 2:
        raise InputError(f"Friedman's test needs at least two modes; got {selected}")
    shared = select_shared_setups(runs[runs["mode"].isin(selected)])
    if shared.empty:
        raise InputError(f"no setup has been run in all of the modes {selected}")
    means = shared.groupby([*SETUP, "mode"], observed=True)["true_error"].mean(skipna=False)
    errors = means.fillna(np.inf).unstack("mode")[selected]  # NaN ranks last.
    ranks = stats.rankdata(errors.to_numpy(), axis=1)
    mean_ranks = pd.Series(ranks.mean(axis=0), selected).sort_values(kind="stable")
    if control is None:
        control = min(mean_ranks.index, key=lambda m: (m != "predicted", m == "standard"))
    check_choice("control", control, selected)
    return FriedmanTest(
        tuple(selected),
        control,
        len(ranks),
        *_compute_omnibus_statistics(ranks),
        _compare_with_control(mean_ranks, control, len(ranks)),
    )


def run_default_tests(runs: pd.DataFrame) -> list[FriedmanTest]:
    """Test all modes, and then all but `standard`, which alone can make the test significant."""
    modes = list(runs["mode"].unique())
    families = [modes]
    if "standard" in modes:
        families.append([mode for mode in modes if mode != "standard"])
    return [run_friedman_test(runs, family) for family in families if len(family) > 1]


def tabulate_tests(tests: Sequence[FriedmanTest]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the contents of friedman.csv and holm.csv. Their column `modes` identifies a test."""
    omnibus_rows, holm_rows = [], []
    for test in tests:
        label = " ".join(test.modes)
        omnibus_rows.append((label, *(getattr(test, name) for name in OMNIBUS_COLUMNS)))
        holm_rows += [(label, *row) for row in test.holm.itertuples(index=False)]
    return (
        pd.DataFrame(omnibus_rows, columns=["modes", *OMNIBUS_COLUMNS]),
        pd.DataFrame(holm_rows, columns=["modes", *HOLM_COLUMNS]),
    )


def adjust_holm(p_values: Array) -> Array:
    """Return Holm's step-down adjusted p-values, in the order of `p_values`."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _compute_omnibus_statistics(ranks: Array) -> tuple[float, float, float, float]:
    """Return χ², its p, Iman and Davenport's F and its p, from ranks of shape (n, k)."""
    n, k = ranks.shape
    centred = ranks - (k + 1) / 2
    # Dividing by the observed sum of squares, not by n·k(k² − 1)/12, corrects for ties.
    total = float(np.sum(centred**2))
    chi_square = (k - 1) * float(np.sum(centred.sum(axis=0) ** 2)) / total if total else 0.0
    if n == 1:
        f = f_p = math.nan
    elif total and (ranks == ranks[0]).all():
        # F is infinite, so p is the exact probability that all setups rank alike, and not 0.
        tie_permutations = math.prod(map(math.factorial, Counter(ranks[0]).values()))
        f, f_p = math.inf, (tie_permutations / math.factorial(k)) ** (n - 1)
    else:
        f = (n - 1) * chi_square / (n * (k - 1) - chi_square)
        f_p = float(stats.f.sf(f, k - 1, (k - 1) * (n - 1)))
    return chi_square, float(stats.chi2.sf(chi_square, k - 1)), f, f_p


def _compare_with_control(mean_ranks: pd.Series[float], control: str, n: int) -> pd.DataFrame:
    k = len(mean_ranks)
    z = (mean_ranks.drop(control) - mean_ranks[control]) / math.sqrt(k * (k + 1) / (6 * n))
    p = 2 * stats.norm.sf(np.abs(z.to_numpy()))
    tests = pd.DataFrame({"z": z, "p": p, "p_holm": adjust_holm(p)})
    table = tests.reindex(mean_ranks.index).assign(control=control, mean_rank=mean_ranks)
    return table.reset_index(names="mode")[list(HOLM_COLUMNS)]
