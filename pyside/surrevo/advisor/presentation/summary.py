"""Construction of the `Summary` that the terminal, notebook and HTML outputs share."""

from collections import Counter
from functools import partial

import pandas as pd

from surrevo.advisor.presentation.comparison import build_incumbent_comparison
from surrevo.advisor.presentation.findings import Findings, format_observed_mean, format_outcome
from surrevo.advisor.presentation.notes import (
    build_notes,
    describe_batch_order,
    describe_decisions,
    describe_operating_window,
    describe_problem,
    find_summarized_constants,
    format_title,
)
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.advisor.presentation.text import Summary
from surrevo.bayesopt.analysis.incumbent import COST_KEY
from surrevo.domain.derived import LookupParameter
from surrevo.domain.parameter import Parameter
from surrevo.formatting import format_rows

MAX_DISPLAYED_LOOKUPS = 6
"""If a key has more lookup parameters than this, they appear only in `Answer.table` and files."""
_VERBOSE_ROW_COUNT = 2
"""The trailing rows of the candidate table, "support" and "nearest rows", are verbose only."""


def build_summary(batch: BatchPredictions, findings: Findings) -> Summary:
    """Format a batch and its diagnostics.

    Args:
        batch: The candidates and their predictions.
        findings: The diagnostics of `batch`.

    Returns:
        The content of every output format, as text.
    """
    finding_sentences, decisions = findings.sentences, describe_decisions(batch)
    # With `explore=False` the batch is final, so the default output includes the window.
    if batch.context.explore:
        finding_sentences = finding_sentences + describe_operating_window(batch)
    else:
        decisions = describe_operating_window(batch) + decisions
    return Summary(
        verdict=str(findings.verdict),
        comparison=build_incumbent_comparison(batch, findings, select_displayed_parameters(batch)),
        title=format_title(batch.problem),
        problem_statement=describe_problem(batch.problem, batch.dataset),
        recipes=_format_candidates_with_incumbents(batch),
        grounds=_VERBOSE_ROW_COUNT,
        batch_order=describe_batch_order(batch.request, batch.batch.purposes),
        warnings=findings.warnings,
        findings=finding_sentences,
        decisions=decisions,
        notes=build_notes(batch),
    )


def format_candidate_table(batch: BatchPredictions) -> pd.DataFrame:
    """Format the candidates for display.

    Args:
        batch: The candidates and their predictions.

    Returns:
        A table of strings with a row per quantity: a label column, then a column per candidate.
    """
    problem, x, metadata = batch.problem, batch.batch.x, batch.metadata_columns
    rows = [["purpose", *metadata["purpose"]]]
    for j, parameter in select_displayed_parameters(batch):
        rows.append([parameter.name, *map(parameter.format_value, x[:, j])])
    for name, surrogate in batch.context.surrogates.items():
        cells = batch.predictions[name].map(partial(format_outcome, surrogate))
        rows.append([f"{name} predicted", *cells["predicted"]])
        rows.append(["  90% interval", *(cells["lower"] + " to " + cells["upper"])])
    if problem.cost:
        rows.append(["cost", *(f"{cost:.5g}" for cost in metadata["cost"])])
    if problem.outcome_constraints:
        rows.append(["chance", *map(_format_probability, metadata["chance"])])
    if "candidate row" in metadata:
        rows.append(["candidate row", *map(str, metadata["candidate row"])])
    grades = batch.applicability_grades if batch.has_predictive_model else ["a guess"] * len(x)
    rows.append(["support", *grades])
    rows.append(["nearest rows", *metadata["nearest rows"]])
    return pd.DataFrame(rows, columns=["recipe", *(str(index + 1) for index in range(len(x)))])


def _format_candidates_with_incumbents(batch: BatchPredictions) -> pd.DataFrame:
    """Return `format_candidate_table(batch)` with a column for each distinct incumbent."""
    observed, table = batch.observed, format_candidate_table(batch)
    # In reverse, so that an incumbent of several objectives is labelled with the first.
    keys_by_index = {observed.find_best(key): key for key in reversed(observed.objective_keys)}
    for index, key in reversed(keys_by_index.items()):
        if len(keys_by_index) == 1 or key is None:
            heading = "best measured"
        else:
            heading = "best cost" if key == COST_KEY else f"best {key[:12]}"
        cells = _format_observed_column(batch, index)
        table.insert(table.shape[1], heading, cells, allow_duplicates=True)
    return table


def _format_observed_column(batch: BatchPredictions, index: int) -> list[str]:
    """Return a cell for each row of the candidate table, for the point `observed.x[index]`."""
    observed = batch.observed
    cells = [format_rows(observed.get_trial_numbers(index), 2)]
    for j, parameter in select_displayed_parameters(batch):
        cells.append(parameter.format_rounded(observed.x[index, j]))
    for surrogate in batch.context.surrogates.values():
        cells += [format_observed_mean(surrogate, observed, index), ""]
    if batch.problem.cost:
        cells.append(f"{observed.losses[COST_KEY][index]:.5g}")
    if batch.problem.outcome_constraints:
        cells.append("passes" if observed.meets_requirements[index] else "fails")
    if "candidate row" in batch.metadata_columns:
        cells.append("")
    return [*cells, "measured", ""]


def select_displayed_parameters(batch: BatchPredictions) -> list[tuple[int, Parameter]]:
    """Return (column index, parameter) pairs in table order, for those that get a table row."""
    dataset, parameters = batch.dataset, batch.problem.parameters
    lookups = [derived for derived in dataset.derived if isinstance(derived, LookupParameter)]
    lookup_counts = Counter(lookup.key for lookup in lookups)
    hidden_names = {
        *dataset.nuisance_names,
        *(dataset.names[j] for j in find_summarized_constants(batch)),
        *(lookup.name for lookup in lookups if lookup_counts[lookup.key] > MAX_DISPLAYED_LOOKUPS),
    }
    return [
        (j, parameters[j]) for j in dataset.table_order if parameters[j].name not in hidden_names
    ]


def _format_probability(probability: float) -> str:
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
