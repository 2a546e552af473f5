"""Formatted predictions for a single point that the user enters."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from surrevo.advisor.presentation.findings import format_outcome
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.advisor.presentation.text import OutcomeRow
from surrevo.bayesopt.models.prediction import clip_to_assumed_limits, predict_interval
from surrevo.config.schema import ColumnSchema
from surrevo.domain.constraint import Constraint
from surrevo.errors import InputError
from surrevo.objective import Array


class WhatIfResult(NamedTuple):
    """The form state and the predictions for one point.

    Attributes:
        settings: The text of each settable parameter: its override, or the first candidate's value.
        levels: The level names of each categorical parameter.
        error: Why the point is invalid. If it is set, the remaining fields are empty.
        results: A row per outcome, and one for the cost if there is one.
        remarks: The probabilities of feasibility and of failure.
        warnings: Non-predictive surrogates, violated constraints and extrapolation.
    """

    settings: dict[str, str]
    levels: dict[str, list[str]]
    error: str = ""
    results: tuple[OutcomeRow, ...] = ()
    remarks: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def evaluate_what_if(batch: BatchPredictions, overrides: Mapping[str, str]) -> WhatIfResult:
    """Predict the outcomes of the first candidate with some parameters changed.

    Args:
        batch: The candidates and their surrogates.
        overrides: The new values as text. A key that is not a settable parameter is ignored.

    Returns:
        The formatted predictions. If a value is invalid, `error` is set instead.
    """
    dataset, problem, x = batch.dataset, batch.problem, batch.batch.x[:1].copy()
    derived_parameters = batch.context.perturbation.derived
    excluded_names = {*dataset.nuisance_names, *(derived.name for derived in derived_parameters)}
    parameters = {
        j: problem.parameters[j]
        for j in dataset.table_order
        if dataset.names[j] not in excluded_names
    }
    texts = {
        parameter.name: overrides.get(parameter.name, parameter.format_value(x[0, j]))
        for j, parameter in parameters.items()
    }
    levels = {
        parameter.name: [parameter.format_value(code) for code in range(len(parameter.levels))]
        for parameter in parameters.values()
        if parameter.levels
    }
    schema = ColumnSchema(
        dataset.columns, problem.parameters, problem.outcomes, dataset.schema.magnitudes
    )
    try:
        for j, parameter in parameters.items():
            text = texts[parameter.name]
            if isinstance(text, str) and not parameter.levels:
                text = text.replace(dataset.notation.decimal, ".")
            x[0, j] = schema.parse_value(parameter, text, repr(parameter.name))
    except InputError as error:
        return WhatIfResult(texts, levels, str(error))
    for j, parameter in parameters.items():
        if x[0, j] < 0 <= min(dataset.x[:, j].min(), batch.context.space.low[j]):
            return WhatIfResult(texts, levels, f"{parameter.name!r} cannot be negative")
    # The columns are views, so assigning to one updates `x`.
    columns = dict(zip(dataset.names, x.T, strict=True))
    for derived in derived_parameters:
        columns[derived.name][:] = derived.evaluate(columns)
        if np.isnan(columns[derived.name][0]):
            return WhatIfResult(texts, levels, f"{derived.name!r} has no value at these settings")
    return WhatIfResult(
        texts,
        levels,
        results=tuple(_predict_outcome_rows(batch, x)),
        remarks=tuple(_describe_probabilities(batch, x)),
        warnings=(*describe_unreliable_models(batch), *describe_point_risks(batch, x[0])),
    )


def list_rules(batch: BatchPredictions) -> list[Constraint]:
    """Return the declared limits and constraints, and the inferred ones that still apply."""
    problem, space = batch.problem, batch.context.space
    inferred = [c for c in batch.dataset.inferred.hard if space.is_finite or c in space.constraints]
    limits = [limit for parameter in problem.parameters for limit in parameter.build_constraints()]
    return [*problem.constraints, *inferred, *limits]


def describe_unreliable_models(batch: BatchPredictions) -> list[str]:
    """Return a warning for each outcome that is predicted no better than by its mean."""
    return [
        f"The predictions of {name} are still guesses."
        for name, surrogate in batch.context.surrogates.items()
        if not surrogate.calibration.quality.beats_mean
    ]


def describe_point_risks(batch: BatchPredictions, point: Array) -> list[str]:
    """Return a warning for each rule that `point` violates, and one if it is an extrapolation."""
    columns = dict(zip(batch.dataset.names, point[:, None], strict=True))
    texts = dict.fromkeys(c.text for c in list_rules(batch) if c.compute_violation(columns)[0])
    warnings = [f"This breaks the rule {text}." for text in texts]
    if batch.models.applicability.grade_points(point[None]) == ["poor"]:
        warnings.append("This is far from every experiment, where the interval is least sure.")
    return warnings


def _predict_outcome_rows(batch: BatchPredictions, x: Array) -> list[OutcomeRow]:
    rows = []
    for name, surrogate in batch.context.surrogates.items():
        prediction = predict_interval(surrogate, x)
        prediction = clip_to_assumed_limits(prediction, surrogate.outcome)
        predicted, *bounds = (format_outcome(surrogate, value) for [value] in prediction)
        rows.append(OutcomeRow(name, "", "", predicted, " to ".join(bounds)))
    if cost := batch.problem.cost:
        rows.append(OutcomeRow("cost", "", "", f"{cost(x)[0]:.5g}"))
    return rows


def _describe_probabilities(batch: BatchPredictions, x: Array) -> list[str]:
    sentences = []
    if batch.problem.outcome_constraints:
        probability = np.exp(batch.context.feasibility(x)[0])
        sentences.append(f"The chance of meeting every requirement is {probability:.0%}.")
    if batch.models.failure_classifier:
        probability = -np.expm1(batch.context.feasibility.compute_log_success(x)[0])
        sentences.append(f"The chance that the run fails is {probability:.0%}.")
    return sentences
