"""Tables of the closed form, for the report."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
lazy from scipy import stats

from surrevo import eda
from surrevo.eda.theory import MAX_TOURNAMENT_SIZE
from surrevo.studies.eda import paper
from surrevo.studies.eda.settings import EdaStudy

MAP_DIMS = range(1, 13)
RADIUS_TAU = 0.5


@dataclass(frozen=True, eq=False)
class ModelTables:
    table_1: pd.DataFrame
    """tau, k_min, k_max, and the paper's values."""
    curves: pd.DataFrame
    """dim, tau, k_min and k_max on a fine grid, for D = 1 and the study's dimensions."""
    critical: pd.DataFrame
    """dim, critical_tau, and the smallest tournament with an admissible k (NaN if none)."""
    radii: pd.DataFrame
    """dim, and the radius of the ball that contains the fraction RADIUS_TAU."""
    distances: pd.DataFrame
    """dim, distance, and the density of that distance from the centre."""

    @classmethod
    def from_study(cls, study: EdaStudy) -> Self:
        table_1 = paper.get_table_1()
        taus = np.union1d(np.linspace(0.01, 0.99, 99), np.geomspace(min(study.taus), 0.1, 40))
        curves = _build_grid(dim=np.union1d(study.dims, [1]), tau=np.union1d(taus, study.taus))
        radii = pd.DataFrame({"dim": paper.DIMS})
        distances = _build_grid(dim=paper.DIMS, distance=np.linspace(0, 5, 201))
        return cls(
            table_1.assign(k_min=eda.k_min(table_1.tau), k_max=eda.k_max(table_1.tau)),
            curves.assign(k_min=eda.k_min(curves.tau), k_max=eda.k_max(curves.tau, curves.dim)),
            _compute_critical_selection(),
            radii.assign(radius=eda.selection_radius(RADIUS_TAU, radii.dim)),
            distances.assign(density=stats.chi.pdf(distances.distance, distances.dim)),
        )


def _compute_critical_selection() -> pd.DataFrame:
    return pd.DataFrame(
        {
            "dim": MAP_DIMS,
            "critical_tau": eda.critical_tau(MAP_DIMS),
            "smallest_tournament": [_find_smallest_tournament(dim) for dim in MAP_DIMS],
        }
    )


@cache
def _find_smallest_tournament(dim: int) -> float:
    """Return the smallest admissible size, or NaN. Admissibility is monotonic in the size."""

    def is_admissible(size: int) -> bool:
        return bool(eda.tournament_k_min(size) < eda.tournament_k_max(size, dim))

    sizes = range(2, MAX_TOURNAMENT_SIZE + 1)
    if is_admissible(sizes[0]):
        return sizes[0]
    return (
        sizes[bisect_left(sizes, True, key=is_admissible)] if is_admissible(sizes[-1]) else np.nan
    )


def _build_grid(**axes: Any) -> pd.DataFrame:
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
