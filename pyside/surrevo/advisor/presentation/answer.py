"""`Answer`: a recommendation with its diagnostics, and its output formats."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
lazy from markupsafe import Markup

from surrevo.advisor.presentation.agreement import build_agreement_frame
from surrevo.advisor.presentation.findings import Findings
from surrevo.advisor.presentation.sheets import (
    PAGE_SUFFIXES,
    SHEET_SUFFIXES,
    Sheet,
    build_data_entry_sheet,
    check_output,
    write_sheets,
)
from surrevo.advisor.presentation.summary import build_summary
from surrevo.advisor.presentation.tables import BatchPredictions, build_parameter_frame
from surrevo.advisor.presentation.text import Summary, render_html, render_text
from surrevo.advisor.presentation.what_if import WhatIfResult, evaluate_what_if
from surrevo.bayesopt.models.calibration import Quality
from surrevo.files import check_writable, write_file
from surrevo.optimize.verdict import Verdict
from surrevo.threads import limit_blas_threads
lazy from surrevo.advisor.presentation.binding import describe_binding_constraints
lazy from surrevo.advisor.presentation.document import Document
lazy from surrevo.advisor.presentation.document_builders import build_batch_document
lazy from surrevo.advisor.presentation.effects import describe_effects, estimate_table_effects
lazy from surrevo.advisor.presentation.overview import Overview
lazy from surrevo.advisor.presentation.page import render_document, render_overview
lazy from surrevo.bayesopt.analysis.effects.estimation import OutcomeEffects


@dataclass(frozen=True)
class Measured:
    """An observed point.

    Attributes:
        setting: Its parameter values, by name.
        mean: The mean outcome of its replicates.
        rows: The row numbers of its replicates.
    """

    setting: dict[Any, Any]
    mean: float
    rows: list[int]


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """A batch of candidates ("recipes"), with predictions and diagnostics. It is picklable."""

    _batch: BatchPredictions
    _findings: Findings
    _source_paths: tuple[Path, ...]
    """The input files, which are never overwritten."""

    @property
    def verdict(self) -> Verdict:
        """The stopping decision. Its `action` is "continue", "widen", "confirm" or "stop"."""
        return self._findings.verdict

    @cached_property
    def table(self) -> pd.DataFrame:
        """The candidates, one per row.

        The columns are the parameters; "<result> predicted", "<result> lower" and "<result> upper"
        (a 90% prediction interval) for each outcome; "cost" and "chance" where they apply; and
        "purpose", "support" and "nearest rows".
        """
        return self._batch.build_table()

    @cached_property
    @limit_blas_threads()
    def front(self) -> pd.DataFrame:
        """The predicted Pareto front, with the same columns as `table`."""
        front = self._pareto_front
        return front.build_table() if len(front.batch.x) else self.table[:0]

    @cached_property
    def nearest(self) -> pd.DataFrame:
        """The three nearest observed points of each candidate."""
        return self._batch.build_neighbor_table()

    @property
    @limit_blas_threads()
    def window(self) -> pd.DataFrame:
        """The first candidate's operating window: `low` and `high` for each numeric parameter.

        It is empty without outcome constraints, and NaN if that candidate is probably infeasible.
        """
        return self._batch.operating_window

    @cached_property
    def history(self) -> pd.DataFrame:
        """The rank correlation of each source task's predictions with each observed outcome."""
        return build_agreement_frame(self._batch.models)

    @property
    def purposes(self) -> list[str]:
        """The purpose of each candidate: "best bet", "explore" or "check"."""
        return [purpose.value for purpose in self._batch.batch.purposes]

    @property
    def qualities(self) -> dict[str, Quality]:
        """The held-out error for each outcome, with that of predicting the mean."""
        surrogates = self._batch.context.surrogates
        return {name: surrogate.calibration.quality for name, surrogate in surrogates.items()}

    @property
    def quality(self) -> Quality:
        """The entry of `qualities` for the first outcome with an objective or a constraint."""
        return self.qualities[self._batch.problem.active_outcomes[0]]

    @property
    def best_measured(self) -> Measured:
        """The incumbent for the first objective. It is feasible if any observed point is."""
        observed, dataset = self._batch.observed, self._batch.dataset
        index = observed.find_best(observed.objective_keys[0])
        frame = build_parameter_frame(dataset, dataset.parameters, observed.x[[index]])
        [parameter_values] = frame.to_dict("records")
        mean = observed.means[observed.problem.active_outcomes[0]][index]
        return Measured(parameter_values, float(mean), observed.get_trial_numbers(index))

    @property
    def gain(self) -> float:
        """The first candidate's predicted improvement over `best_measured`."""
        return self._findings.improvement

    @property
    def gain_exceeds_noise(self) -> bool:
        """Whether `gain` exceeds the distance from the prediction to its unfavourable bound."""
        return self._findings.improvement_exceeds_noise

    @property
    def warnings(self) -> list[str]:
        """Messages about problems with the data, the models or the candidates."""
        return self._findings.warnings

    @property
    def notes(self) -> list[str]:
        """Messages about how the table was interpreted and the search was configured."""
        return [*self.summary.decisions, *self.summary.notes]

    def explain(self) -> str:
        """Render the answer as verbose text.

        Returns:
            The text of `repr(self)`, with the problem statement, diagnostics, clear effects,
            binding constraints and notes added.
        """
        return render_text(self._verbose_summary, verbose=True)

    def build_document(self) -> Document:
        """Return the content of `explain` as plain data, which `--json` prints."""
        return build_batch_document(self._batch, self._verbose_summary, self.verdict)

    @limit_blas_threads()
    def what_if(self, overrides: Mapping[str, str]) -> WhatIfResult:
        """Predict the outcomes of the first candidate with some parameters changed.

        Args:
            overrides: The new values as text, by parameter name.

        Returns:
            The formatted predictions. If a value is invalid, `error` is set instead.
        """
        return evaluate_what_if(self._batch, overrides)

    def write(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write the candidates as a spreadsheet.

        The input table's columns come first, with empty outcome cells for data entry.

        Args:
            path: A .csv, .tsv or .xlsx file. A workbook also contains `nearest` and the summary.
            force: Replace a file that surrevo did not write.

        Raises:
            InputError: If `path` is an input file, has another suffix, or cannot be written.
        """
        path = check_output(path, SHEET_SUFFIXES, self._source_paths)
        dataset, candidates = self._batch.dataset, self._batch.build_table(printed=True)
        sheets = {"Recipes": build_data_entry_sheet(candidates, dataset.columns, dataset.notation)}
        if path.suffix.lower() == ".xlsx":
            summary = self.summary
            lines = [
                summary.verdict,
                *summary.problem_statement,
                summary.batch_order,
                *summary.warnings,
                *summary.findings,
                *self.notes,
            ]
            sheets |= {
                "Nearest experiments": Sheet(self.nearest, sheets["Recipes"].notation),
                "Summary": Sheet(pd.DataFrame({summary.title: lines})),
            }
        write_sheets(path, sheets, force=force)

    def report(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a self-contained HTML report, with plots.

        Args:
            path: An .html or .htm file.
            force: Replace a file that surrevo did not write.

        Raises:
            InputError: If `path` is an input file, has another suffix, or cannot be written.
        """
        path = check_output(path, PAGE_SUFFIXES, self._source_paths)
        check_writable(path, force=force)
        write_file(path, render_document(self.summary.title, self.overview).encode(), force=force)

    @cached_property
    @limit_blas_threads()
    def overview(self) -> Markup:
        """The report as an HTML fragment with its scripts, for a page that has its stylesheet."""
        summary = self.summary
        parts = Overview(self._batch, summary, effects=self._effects).render_parts()
        return render_overview(summary.title, [summary.comparison.trial_counts], parts)

    def build_overview(self) -> Overview:
        """Return the parts of the report, each of which is computed when it is rendered."""
        return Overview(self._batch, self.summary)

    def __repr__(self) -> str:
        return render_text(self.summary)

    def _repr_html_(self) -> str:
        return render_html(self.summary, self.nearest)

    @cached_property
    @limit_blas_threads()
    def summary(self) -> Summary:
        """The formatted content that the text, notebook and HTML outputs share."""
        return build_summary(self._batch, self._findings)

    @cached_property
    @limit_blas_threads()
    def _verbose_summary(self) -> Summary:
        batch, summary = self._batch, self.summary
        analysis = (
            *describe_effects(batch.dataset, batch.context.surrogates, self._effects),
            *describe_binding_constraints(batch),
        )
        return replace(summary, findings=[*summary.findings, *analysis])

    @cached_property
    def _effects(self) -> dict[str, OutcomeEffects]:
        return estimate_table_effects(self._batch.dataset, self._batch.context.surrogates)

    @cached_property
    def _pareto_front(self) -> BatchPredictions:
        return replace(self._batch, batch=self._batch.optimizer.trace_pareto_front())
