"""The tables of a finished EDA study, with the closed form and the paper's values."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from surrevo import eda
from surrevo.errors import InputError
from surrevo.objective import Array
from surrevo.studies.eda import paper
from surrevo.studies.eda.findings import Agreement, Claim, compute_agreements
from surrevo.studies.eda.model import ModelTables
from surrevo.studies.eda.settings import EdaStudy
from surrevo.studies.eda.simulation import LANDSCAPES
from surrevo.studies.eda.tasks import BoundTask, TraceTask, list_tasks, list_unfinished_tasks
from surrevo.studies.store import read_store

STUDY_NAME = "eda"

CLEAR_GAP = 2.0
"""Bounds closer than this many standard errors leave admissibility "unclear"."""


@dataclass(frozen=True, eq=False)
class EdaResults:
    study: EdaStudy
    bounds: pd.DataFrame
    """Truncation selection, one row per dim and tau: the contents of bounds.csv."""
    tournament: pd.DataFrame
    """Tournament selection, one row per dim and size: the contents of tournament.csv."""
    traces: dict[float, Array]
    """For each k of Fig. 3, log₁₀ σ₁ as (generations, runs)."""

    @cached_property
    def model(self) -> ModelTables:
        return ModelTables.from_study(self.study)

    @property
    def agreements(self) -> list[Agreement]:
        return compute_agreements(self.bounds)

    @property
    def claim(self) -> Claim:
        return Claim.from_bounds(self.bounds)


def load_results(out: str | os.PathLike[str]) -> EdaResults:
    """Load the finished EDA study in the directory `out`.

    Raises:
        InputError: If its store is missing or damaged, or the study is unfinished.
    """
    with read_store(Path(out), STUDY_NAME) as store:
        study = EdaStudy.preset("paper", **store.settings)
        if missing := list_unfinished_tasks(list_tasks(study), store):
            raise InputError(
                f"the EDA study in {out} is unfinished ({len(missing)} tasks are left): "
                "run it again with the same settings"
            )
        cells = [cell for _, record in store.read_records(BoundTask.kind) for cell in record]
        ((_, traces),) = store.read_records(TraceTask.kind)
    bounds = _build_bounds_table(cells, "tau", eda.k_min, eda.k_max)
    bounds = bounds.merge(paper.get_table_2(), on=["dim", "tau"], how="left")
    for bound in LANDSCAPES:
        bounds[f"{bound}_vs_paper"] = bounds[bound] / bounds[f"{bound}_paper"] - 1
    return EdaResults(
        study,
        bounds,
        _build_bounds_table(cells, "size", eda.tournament_k_min, eda.tournament_k_max),
        {trace["k"]: np.array(trace["log10_sigma"]) for trace in traces},
    )


def _build_bounds_table(
    cells: list[dict[str, Any]],
    rule: str,
    k_min: Callable[[Array], Array],
    k_max: Callable[[Array, Array], Array],
) -> pd.DataFrame:
    rows: dict[tuple[int, float], dict[str, float]] = {}
    for cell in cells:
        if rule in cell:
            row = rows.setdefault((cell["dim"], cell[rule]), {"dim": cell["dim"], rule: cell[rule]})
            row.update({cell["bound"]: cell["k"], f"{cell['bound']}_se": cell["se"]})
    table = pd.DataFrame(
        [rows[key] for key in sorted(rows)],
        columns=["dim", rule, "k_min", "k_max", "k_min_se", "k_max_se"],
    )
    strength, dims = table[rule].to_numpy(float), table.dim.to_numpy(float)
    low, high, low_se, high_se = table.iloc[:, 2:].to_numpy(float).T
    gap = (high - low) / np.hypot(low_se, high_se)
    return table.assign(
        k_min_theory=k_min(strength),
        k_max_theory=k_max(strength, dims),
        admissible=np.select([gap > CLEAR_GAP, gap < -CLEAR_GAP], ["yes", "no"], "unclear"),
    )
