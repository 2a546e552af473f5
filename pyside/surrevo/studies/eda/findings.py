"""The simulated bounds compared with the paper's values and its claim."""

from dataclasses import dataclass
from typing import Literal, Self

import pandas as pd

from surrevo import eda
from surrevo.studies.eda import paper

FEW_PARENTS_TAU = 0.1
"""Below this the paper selects only ten points, and its cells are much noisier."""


@dataclass(frozen=True)
class Agreement:
    """The largest relative difference from the paper's Table 2, over some of its cells."""

    taus: tuple[float, float]
    cells: int
    max_difference: float


def compute_agreements(bounds: pd.DataFrame) -> list[Agreement]:
    shared = bounds.dropna(subset="k_min_paper")
    return [
        Agreement(
            (cells.tau.min(), cells.tau.max()),
            2 * len(cells),
            float(cells[["k_min_vs_paper", "k_max_vs_paper"]].abs().to_numpy().max()),
        )
        for _, cells in shared.groupby(shared.tau < FEW_PARENTS_TAU)
    ]


@dataclass(frozen=True, eq=False)
class Claim:
    """The test of "no admissible k from D = 5". Each table holds possible counterexamples."""

    verdict: Literal["contradicted", "undecided", "consistent", "untested"]
    tested: int
    admissible: pd.DataFrame
    unclear: pd.DataFrame
    in_paper: pd.DataFrame
    critical_tau: float
    """The closed form's limit on tau, in the first dimension that the claim covers."""

    @classmethod
    def from_bounds(cls, bounds: pd.DataFrame) -> Self:
        covered = bounds[bounds.dim >= paper.NONE_FROM_DIM]
        admissible = covered[covered.admissible == "yes"]
        unclear = covered[covered.admissible == "unclear"]
        published = paper.get_table_2()
        in_paper = published[
            (published.dim >= paper.NONE_FROM_DIM) & (published.k_min_paper < published.k_max_paper)
        ]
        limit = float(eda.critical_tau(paper.NONE_FROM_DIM))
        evidence = (len(covered), admissible, unclear, in_paper, limit)
        if len(admissible):
            return cls("contradicted", *evidence)
        if len(unclear):
            return cls("undecided", *evidence)
        return cls("consistent" if len(covered) else "untested", *evidence)
