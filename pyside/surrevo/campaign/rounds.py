"""A planned round, and the form in which it is stored."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from surrevo.advisor.fitted_model import Suggestions
from surrevo.campaign.cells import RUN
from surrevo.domain.problem import Problem
from surrevo.optimize.verdict import Verdict
lazy from surrevo.advisor.presentation.design_summary import describe_design
lazy from surrevo.advisor.presentation.document import Document
lazy from surrevo.advisor.presentation.document_builders import build_design_document


@dataclass(frozen=True, eq=False, repr=False)
class Round:
    """Runs that were planned together.

    Attributes:
        table: Their numbers, under "run", then the recipes, and any predictions and intervals.
            A design that was just planned has `attrs["diagnostics"]`.
        suggestions: The full evidence. None for a design, and for a stored round.
        warnings: Those of the campaign and of the model, when the round was planned.
        design_problem: The problem that a design covers. None for a stored round.
        stored_runs: Of a stored round, the number of each run, even if it was deleted since.
    """

    number: int
    table: pd.DataFrame
    verdict: Verdict
    suggestions: Suggestions | None
    warnings: Sequence[str] = ()
    design_problem: Problem | None = None
    stored_runs: Sequence[int] = ()

    @classmethod
    def from_dict(cls, plan: Mapping[str, Any], runs: Collection[int]) -> Self:
        """Invert `to_dict`, with only the rows of `runs`."""
        rows = [[np.nan if v is None else v for v in row] for row in plan["rows"] if row[0] in runs]
        table = pd.DataFrame(rows, columns=plan["columns"])
        verdict, stored_runs = Verdict(**plan["verdict"]), [row[0] for row in plan["rows"]]
        return cls(plan["number"], table, verdict, None, plan["warnings"], None, stored_runs)

    def list_planned_runs(self) -> list[int]:
        """Return the run that each recipe became, in the order in which `warnings` count them."""
        return [*self.stored_runs] or self.table.iloc[:, 0].tolist()

    def to_dict(self) -> dict[str, Any]:
        """Return the round as JSON-compatible data, without `suggestions`."""
        return {
            "number": self.number,
            "columns": [*map(str, self.table.columns)],
            "rows": self.table.astype(object).where(self.table.notna(), None).to_numpy().tolist(),
            "verdict": asdict(self.verdict),
            "warnings": list(self.warnings),
        }

    def __repr__(self) -> str:
        first, last = self.table[RUN].to_numpy()[[0, -1]]
        runs = f"run {first}" if first == last else f"runs {first} to {last}"
        shown = self.suggestions.warnings if self.suggestions else ()
        table = f"{self.verdict}\n\n{self.table.to_string(index=False, na_rep='')}"
        if diagnostics := self.table.attrs.get("diagnostics"):
            sentences = [*self.table.attrs.get("notes", ()), *describe_design(diagnostics)]
            table = "\n".join([table, "", *sentences]).rstrip()
        warnings = "\n".join(f"Warning: {text}" for text in self.warnings if text not in shown)
        parts = (self.suggestions or table, warnings, f"Round {self.number} is planned as {runs}.")
        return "\n\n".join(str(part) for part in parts if part)


def build_round_document(planned: Round) -> Document:
    """Return the content of a round that `Campaign.next` has returned, as plain data."""
    if planned.suggestions:
        document = planned.suggestions.build_document()
    else:
        assert planned.design_problem
        document = build_design_document(planned.table.iloc[:, 1:], planned.design_problem)
    runs = planned.table.iloc[:, 0].tolist()
    return replace(
        document,
        round=planned.number,
        verdict=planned.verdict,
        rows=[replace(row, run=run) for row, run in zip(document.rows, runs, strict=True)],
        warnings=planned.warnings,
    )
