"""A verdict on each claim, aggregated over the readings of the density and the open choices."""

from collections.abc import Iterator

import pandas as pd

from surrevo.studies.surrogate.choices import GRID, Choices
from surrevo.studies.surrogate.claims import CLAIMS, FAILS, HOLDS, IN_PART, TOO_SMALL, UNSUPPORTED
from surrevo.surrogate import ALL_MODES

READINGS = [m for m in ALL_MODES if m not in ("standard", "predicted", "interval", "control")]
VARIED_FACTORS = {
    "mode": "reading",
    "direction": "direction",
    "target_rule": "target rule",
    "coverage": "coverage",
}
RULES = (
    "A cell is one mode under one combination of direction, target rule and coverage. The paper's "
    "claims are judged over all readings of the density, and 'measured' is the main study's "
    "figure. A claim is contradicted only if it fails in every cell, with all six combinations "
    "run. Otherwise it holds in part, or mostly fails, if more than half of the cells say so, and "
    "else it is not supported. The count names each choice that, changed alone, makes it hold."
)


def compute_verdicts(findings: pd.DataFrame) -> pd.DataFrame:
    """Return verdicts on the paper's claims, RQ 1 by built-in mode, and all by custom mode."""
    rows = [
        (text, paper, _format_measurement(cells), *compute_verdict(cells))
        for text, paper, cells in _group_findings(findings)
        if len(cells)
    ]
    return pd.DataFrame(rows, columns=["claim", "paper", "measured", "verdict", "cells"])


def compute_verdict(findings: pd.DataFrame) -> tuple[str, str]:
    """Return the verdict on one claim, and its cell counts as text."""
    eligible = findings[findings["finding"] != TOO_SMALL]
    if eligible.empty:
        return TOO_SMALL, ""
    # A cell that the main study and the readings share counts once, with the main study's finding.
    cells = eligible.drop_duplicates(list(VARIED_FACTORS))
    holds, fails = cells["finding"].isin([HOLDS, IN_PART]), cells["finding"] == FAILS
    is_grid_complete = set(cells[list(Choices._fields)].itertuples(index=False, name=None)) >= set(
        GRID
    )
    counts = cells["finding"].value_counts()
    count_labels = [
        f"{name}: {counts[name]}" for name in (HOLDS, IN_PART, UNSUPPORTED, FAILS) if name in counts
    ]
    count = f"of {len(cells)}, {'; '.join(count_labels)}"
    if not is_grid_complete:
        count += "; the other choices were not run"
    if holds.all():
        return (HOLDS if (cells["finding"] == HOLDS).all() else IN_PART), count
    if fails.all():
        return ("contradicted" if is_grid_complete else "fails under these choices"), count
    if holds.any():
        deciding = ", ".join(_find_deciding_factors(cells.assign(holds=holds))) or "several choices"
        count += f"; where it holds depends on {deciding}"
    if holds.mean() > 1 / 2:
        return IN_PART, count
    return ("mostly fails" if fails.mean() > 1 / 2 else UNSUPPORTED), count


def _find_deciding_factors(cells: pd.DataFrame) -> Iterator[str]:
    for column, name in VARIED_FACTORS.items():
        others = [other for other in VARIED_FACTORS if other != column]
        if (cells.groupby(others)["holds"].nunique() > 1).any():
            yield name


def _group_findings(findings: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    modes = findings["mode"]
    for name, claim in CLAIMS.items():
        subject, names = ("standard", ["standard"]) if name == "truth" else ("density", READINGS)
        cells = findings[(findings["claim"] == name) & modes.isin(names)]
        yield claim.text.format(subject), claim.paper, cells
    for mode in modes.unique():
        for name in ["RQ 1"] if mode in ALL_MODES else CLAIMS:
            cells = findings[(findings["claim"] == name) & (modes == mode)]
            yield CLAIMS[name].text.format(f"mode {mode}"), "", cells


def _format_measurement(cells: pd.DataFrame) -> str:
    first = cells.iloc[int((cells["finding"] != TOO_SMALL).argmax())]
    choices_label = (
        f" ({Choices(*first[list(Choices._fields)])})" if first["part"] == "readings" else ""
    )
    return f"{first['mode']}{choices_label}: {first['measured']}"
