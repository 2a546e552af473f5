"""The comparison of the incumbent with the first candidate, at the top of a report."""

from dataclasses import replace

import numpy as np

from surrevo.advisor.presentation.findings import Findings, format_observed_mean
from surrevo.advisor.presentation.grids import format_prediction
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.advisor.presentation.text import IncumbentComparison, OutcomeRow, ParameterRow
from surrevo.bayesopt.analysis.incumbent import COST_KEY
from surrevo.domain.parameter import Parameter
from surrevo.domain.trial import TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.formatting import format_count, format_rows

_STATUS_LABELS = {TrialStatus.FAILED: "failed", TrialStatus.PENDING: "under way"}
_DIRECTION_LABELS = {-1: "highest", 1: "lowest"}


def build_incumbent_comparison(
    batch: BatchPredictions, findings: Findings, parameters: list[tuple[int, Parameter]]
) -> IncumbentComparison:
    """Compare the incumbent, or the best compromise between objectives, with the first candidate.

    Args:
        batch: The candidates and their predictions.
        findings: Provides the stopping decision.
        parameters: The parameters to display, each with its column index in `x`.

    Returns:
        A formatted row for each of `parameters`, each outcome and the cost.
    """
    observed, candidate = batch.observed, batch.batch.x[0]
    incumbent_index = observed.find_front()[0]
    window = batch.operating_window.dropna()
    parameter_rows = []
    for j, parameter in parameters:
        bounds = np.ravel(window.loc[parameter.name]) if parameter.name in window.index else ()
        parameter_rows.append(
            ParameterRow(
                name=parameter.name,
                incumbent=parameter.format_rounded(observed.x[incumbent_index, j]),
                candidate=parameter.format_value(candidate[j]),
                operating_window=" to ".join(map(parameter.format_value, bounds)),
            )
        )
    outcome_rows = [_build_outcome_row(batch, name, incumbent_index) for name in batch.predictions]
    if batch.problem.cost:
        incumbent_cost = observed.losses[COST_KEY][incumbent_index]
        candidate_cost = batch.metadata_columns["cost"][0]
        outcome_rows.append(
            OutcomeRow("cost", "lowest", f"{incumbent_cost:.5g}", f"{candidate_cost:.5g}")
        )
    return IncumbentComparison(
        action=findings.verdict.action,
        reason=findings.verdict.reason,
        trial_counts=_format_trial_counts(batch.dataset),
        incumbent_label="Most balanced run" if batch.problem.objective_count > 1 else "Best run",
        incumbent_rows=format_rows(observed.get_trial_numbers(incumbent_index), 2),
        parameters=parameter_rows,
        outcomes=outcome_rows,
    )


def _format_trial_counts(trials: TrialSet) -> str:
    completed_count = int(trials.get_status_mask(TrialStatus.COMPLETED).sum())
    texts = [format_count(completed_count, "measured run")]
    for status, label in _STATUS_LABELS.items():
        if count := int(trials.get_status_mask(status).sum()):
            texts.append(f"{count:,} {label}")
    return ", ".join(texts)


def _build_outcome_row(batch: BatchPredictions, name: str, incumbent_index: int) -> OutcomeRow:
    context, observed, surrogate = batch.context, batch.observed, batch.context.surrogates[name]
    format_value = Parameter(name, 0, 0, is_percent=surrogate.outcome.is_percent).format_rounded
    criteria = [
        _DIRECTION_LABELS.get(objective.sign, format_value(objective.target))
        for objective in batch.problem.objectives
        if objective.outcome == name
    ]
    measured = format_observed_mean(surrogate, observed, incumbent_index)
    is_satisfied: bool | None = None
    probability: float | None = None
    for constraint in batch.problem.outcome_constraints:
        if constraint.outcome != name:
            continue
        if constraint.low == -np.inf:
            criteria.append(f"≤ {format_value(constraint.high)}")
        elif constraint.high == np.inf:
            criteria.append(f"≥ {format_value(constraint.low)}")
        else:
            criteria.append(f"{format_value(constraint.low)} to {format_value(constraint.high)}")
        if measured:
            is_satisfied = bool(constraint.is_satisfied(observed.means[name][incumbent_index]))
        log_feasibility = replace(context.feasibility, constraints=(constraint,))
        probability = float(np.exp(log_feasibility(batch.batch.x[:1]))[0])
    prediction = batch.predictions[name].iloc[0].tolist()
    predicted, interval = format_prediction(prediction, is_percent=surrogate.outcome.is_percent)
    return OutcomeRow(
        name=name,
        criteria=", ".join(criteria),
        measured=measured,
        predicted=predicted,
        interval=interval,
        is_satisfied=is_satisfied,
        feasibility_probability=probability,
    )
