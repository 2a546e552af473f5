"""Diagnostics and warnings about a batch and its surrogates, formatted as sentences."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.presentation.drift import describe_drift
from surrevo.advisor.presentation.tables import BatchPredictions, build_importance_frame
from surrevo.bayesopt.analysis.convergence import MIN_POINTS_TO_STOP
from surrevo.bayesopt.analysis.incumbent import COST_KEY, ObservedTrials
from surrevo.bayesopt.analysis.stopping import decide_stopping
from surrevo.bayesopt.analysis.window import MIN_PROBABILITY, compute_center_probability
from surrevo.bayesopt.models.constant import ConstantSurrogate
from surrevo.bayesopt.models.prediction import compute_resolution
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.domain.constraint import LinearConstraint
from surrevo.domain.objective import Objective
from surrevo.domain.trial import Purpose
from surrevo.formatting import format_count, format_list, format_rows, format_to_precision
from surrevo.optimize.verdict import Verdict, build_verdict, describe_shortfall

VIOLATION_RTOL = 0.03
"""A row's relative constraint violation up to this value is attributed to rounding."""
MIN_LISTED_IMPORTANCE = 0.02
"""A parameter with a smaller fraction of the predicted variance is not listed."""


@dataclass(frozen=True)
class Findings:
    """The diagnostics of a batch.

    Attributes:
        improvement: The first candidate's predicted improvement over the incumbent.
        improvement_exceeds_noise: Whether `improvement` exceeds the distance from the prediction
            to the unfavourable bound of its interval.
        warnings: Problems with the data, the surrogates or the candidates.
        sentences: The incumbents, the held-out errors and the parameter importances.
        verdict: The stopping decision.
    """

    improvement: float
    improvement_exceeds_noise: bool
    warnings: list[str]
    sentences: list[str]
    verdict: Verdict


class _Improvement(NamedTuple):
    value: float
    exceeds_noise: bool
    description: str = ""


def build_findings(batch: BatchPredictions) -> Findings:
    """Compute the diagnostics of a batch.

    Args:
        batch: The candidates and their predictions.

    Returns:
        The findings. `improvement` refers to the first objective, and is 0 if there is none.
    """
    problem, observed, surrogates = batch.problem, batch.observed, batch.context.surrogates
    sentences = [_describe_incumbent(batch, key) for key in observed.losses]
    if problem.outcome_constraints:
        sentences.append(_describe_feasible_count(observed))
    improvements = []
    for objective in problem.objectives:
        improvement = _compute_improvement(batch, objective)
        improvements.append(improvement)
        # With several objectives, a candidate need not improve on any single incumbent.
        beats_mean = surrogates[objective.outcome].calibration.quality.beats_mean
        if beats_mean and problem.objective_count == 1:
            sentences.append(improvement.description)
    if problem.cost and not problem.objectives:
        improvements.append(_compute_cost_reduction(batch))
    sentences += _describe_surrogates(batch)
    warnings = _collect_warnings(batch)
    # The reason appears where the window would: by default only for a final batch.
    (sentences if batch.context.explore else warnings).extend(_describe_empty_window(batch))
    improvement = improvements[0] if improvements else _Improvement(0.0, False)
    return Findings(
        improvement=improvement.value,
        improvement_exceeds_noise=improvement.exceeds_noise,
        warnings=warnings,
        sentences=sentences,
        verdict=build_verdict(decide_stopping(batch.batch, observed), observed, "row"),
    )


def format_outcome(
    surrogate: CalibratedSurrogate, value: float, resolution_divisor: float = 1
) -> str:
    """Format an outcome value to the resolution of its surrogate.

    Args:
        surrogate: The outcome's surrogate.
        value: In the outcome's units.
        resolution_divisor: Divides the resolution, so 10 adds a digit. A binary outcome ignores it.

    Returns:
        The text, which is empty for NaN.
    """
    if np.isnan(value):
        return ""
    if surrogate.outcome.is_binary:
        precision = 0.1
    else:
        precision = compute_resolution(surrogate, value) / resolution_divisor
    if surrogate.outcome.is_percent:
        return format_to_precision(100 * value, 100 * precision) + "%"
    return format_to_precision(value, precision)


def format_observed_mean(
    surrogate: CalibratedSurrogate, observed: ObservedTrials, index: int
) -> str:
    """Format the replicate mean of an outcome at an observed point.

    Args:
        surrogate: The outcome's surrogate.
        observed: The distinct observed points.
        index: The index of the point in `observed.x`.

    Returns:
        The text, prefixed with "<" or ">" if the observation is censored.
    """
    name = surrogate.outcome.name
    censoring, mean = observed.censoring[name][index], float(observed.means[name][index])
    prefix = "" if not censoring else "<" if censoring < 0 else ">"
    exact_text = f"{100 * mean:.6g}%" if surrogate.outcome.is_percent else f"{mean:.6g}"
    rounded_text = format_outcome(surrogate, mean, resolution_divisor=10)
    return prefix + min(exact_text, rounded_text, key=len)


def find_violating_rows(dataset: Dataset, constraint: LinearConstraint) -> list[int]:
    """Find the rows that violate a constraint by more than `VIOLATION_RTOL`.

    Args:
        dataset: The trials, of any status.
        constraint: A constraint on the parameters of `dataset`.

    Returns:
        The row numbers, in ascending order.
    """
    values = dict(zip(dataset.names, dataset.x.T, strict=True))
    is_violated = constraint.compute_violation(values) > VIOLATION_RTOL
    return np.sort(np.array(dataset.numbers)[is_violated]).tolist()


def _describe_incumbent(batch: BatchPredictions, objective_key: str) -> str:
    problem, observed = batch.problem, batch.observed
    is_cost = objective_key == COST_KEY

    def describe_point(label: str, index: int) -> str:
        if is_cost:
            value = f"{observed.losses[COST_KEY][index]:.5g}"
        else:
            value = format_observed_mean(batch.context.surrogates[objective_key], observed, index)
        row_numbers = observed.get_trial_numbers(index)
        prefix = "the mean of " if len(row_numbers) > 1 else ""
        return f"{label}: {value} ({prefix}{format_rows(row_numbers)})."

    index = observed.find_best(objective_key)
    if not observed.meets_requirements[index]:
        name = "cost" if is_cost else objective_key
        return describe_point(f"The {name} of the run that is nearest to passing", index)
    if is_cost:
        label = "Lowest measured cost"
    elif problem.objective_count > 1:
        label = f"Best measured {objective_key}"
    else:
        label = "Best measured"
    if problem.outcome_constraints:
        label += " that passes"
    if not observed.is_allowed[index]:
        return describe_point(f"{label}, outside your limits", index)
    unrestricted_index = observed.find_best(objective_key, within_limits=False)
    if index == unrestricted_index:
        return describe_point(label, index)
    text = describe_point(f"{label} within your limits", index)
    return f"{text} {describe_point('Outside them', unrestricted_index)}"


def _describe_feasible_count(observed: ObservedTrials) -> str:
    satisfying_count = int(observed.meets_requirements.sum())
    feasible_count = int(observed.is_feasible.sum())
    text = f"{satisfying_count:,} of {len(observed.x):,} measured settings meet the requirements"
    if feasible_count < satisfying_count:
        text += f", {feasible_count:,} of them within your limits"
    return text + "."


def _compute_improvement(batch: BatchPredictions, objective: Objective) -> _Improvement:
    """Return the first candidate's predicted reduction in loss, relative to the incumbent."""
    name, observed = objective.outcome, batch.observed
    surrogate = batch.context.surrogates[name]
    predicted, lower, upper = batch.unclipped_predictions[name].iloc[0]
    incumbent_loss = objective.compute_loss(
        np.array(observed.adjusted_means[name][observed.find_best(name)])
    )
    improvement = float(incumbent_loss - objective.compute_loss(np.array(predicted)))
    text = f"Recipe 1 is predicted at {format_outcome(surrogate, predicted)}: "
    if not improvement > 0:
        return _Improvement(improvement, False, text + "no gain over the best measured.")
    # `noise` is the distance from the prediction to the unfavourable bound of its interval.
    lower_width, upper_width = predicted - lower, upper - predicted
    widths_by_sign = {1: upper_width, -1: lower_width, 0: max(upper_width, lower_width)}
    noise = float(widths_by_sign[objective.sign])
    exceeds_noise = surrogate.calibration.quality.beats_mean and improvement > noise
    text += (
        f"a gain of {_format_magnitude(surrogate, improvement)}, which "
        f"{'exceeds' if exceeds_noise else 'is within'} the noise of "
        f"{_format_magnitude(surrogate, noise)}"
    )
    if batch.applicability_grades[0] == "poor":
        text += ", if the model holds so far out"
    return _Improvement(improvement, exceeds_noise, text + ".")


def _compute_cost_reduction(batch: BatchPredictions) -> _Improvement:
    """The cost is exact, so `exceeds_noise` requires a feasibility probability above 0.5."""
    observed, columns = batch.observed, batch.metadata_columns
    reduction = float(observed.losses[COST_KEY][observed.find_best(COST_KEY)] - columns["cost"][0])
    return _Improvement(reduction, reduction > 0 and bool(columns["chance"][0] > 0.5))


def _describe_surrogates(batch: BatchPredictions) -> list[str]:
    """Return the held-out error and the parameter importances of each surrogate."""
    surrogates, sentences = batch.context.surrogates, []
    is_multi_outcome = len(surrogates) > 1
    importance = build_importance_frame(batch.dataset, batch.models)
    for name, surrogate in surrogates.items():
        if isinstance(surrogate, ConstantSurrogate):
            continue
        qualifier = f" of {name}" if is_multi_outcome else ""
        sentences.append(_describe_held_out_error(surrogate, qualifier))
        fractions = importance[name].sort_values(ascending=False, kind="stable")
        if surrogate.calibration.quality.beats_mean and len(fractions) > 1:
            texts = [
                f"{parameter_name} {fraction:.0%}"
                for parameter_name, fraction in fractions.items()
                if fraction >= MIN_LISTED_IMPORTANCE
            ]
            qualifier = f" for {name}" if is_multi_outcome else ""
            sentences.append(f"What matters{qualifier}: {format_list(texts, 6)}.")
    return sentences


def _describe_held_out_error(surrogate: CalibratedSurrogate, qualifier: str) -> str:
    quality = surrogate.calibration.quality
    scale_note = " on the log scale that the model uses" if surrogate.model.transform.warp else ""
    text = (
        f"Held-out error{qualifier}: {_format_magnitude(surrogate, quality.error)}, against "
        f"{_format_magnitude(surrogate, quality.error_of_mean)} for predicting the mean "
        f"(R² {quality.explained:.2f}{scale_note})."
    )
    replicate_std = surrogate.observations.compute_replicate_std(surrogate.model.y)
    if replicate_std > 1e-9 * quality.error_of_mean:
        text += f" Repeats scatter by {_format_magnitude(surrogate, replicate_std)}."
    return text


def _format_magnitude(surrogate: CalibratedSurrogate, value: float) -> str:
    """Format an error or a difference in the outcome's units, to 2 or 3 significant digits."""
    value, unit = (100 * value, "%") if surrogate.outcome.is_percent else (value, "")
    return format_to_precision(value, value / 3) + unit if value else "0"


def _collect_warnings(batch: BatchPredictions) -> list[str]:
    problem, surrogates = batch.problem, batch.context.surrogates.values()
    warnings = [
        *_describe_inaccurate_surrogates(batch),
        *batch.dataset.warnings,
        *(text for each in surrogates for text in describe_drift(batch.dataset, each)),
        *_describe_violated_constraints(batch.dataset),
        *_describe_outlying_incumbents(batch),
        *_describe_exceeded_limits(batch),
        *_describe_unreachable_targets(batch),
    ]
    if problem.outcome_constraints and max(batch.metadata_columns["chance"]) < 0.5:
        warnings.append("No recipe is likely to meet the requirements. These come nearest.")
    warnings += _describe_unmet_min_chance(batch)
    grades_and_purposes = zip(batch.applicability_grades, batch.batch.purposes, strict=True)
    extrapolating_numbers = [
        number
        for number, (grade, purpose) in enumerate(grades_and_purposes, 1)
        if grade == "poor" and purpose != Purpose.EXPLORE
    ]
    if extrapolating_numbers:
        warnings.append(
            "Far from every experiment, where intervals are least sure: "
            f"recipe {format_list(extrapolating_numbers)}."
        )
    smallest_sample = min(
        (batch.context.surrogates[name].observations for name in problem.active_outcomes),
        key=lambda observations: len(observations.unique_x),
    )
    point_count = len(smallest_sample.unique_x)
    if point_count < MIN_POINTS_TO_STOP and not smallest_sample.is_insufficient:
        warnings.append(f"With {point_count} settings, the error and intervals are rough.")
    return warnings


def _describe_unmet_min_chance(batch: BatchPredictions) -> list[str]:
    if (min_chance := batch.batch.min_chance) is None:
        return []
    if not batch.request.problem.outcome_constraints:
        return ["min_chance has no effect without a requirement."]
    pairs = zip(batch.metadata_columns.get("chance", ()), batch.batch.purposes, strict=False)
    shortfalls = {
        number: chance
        for number, (chance, purpose) in enumerate(pairs, 1)
        if purpose is not Purpose.EXPLORE and chance < min_chance
    }
    if not shortfalls:
        return []
    return [
        f"min_chance could not be reached for {format_rows([*shortfalls], noun='recipe')}: "
        f"the chance is at most {describe_shortfall(max(shortfalls.values()), min_chance)}."
    ]


def _describe_empty_window(batch: BatchPredictions) -> list[str]:
    probability = compute_center_probability(batch.context, batch.batch.x[0])
    if probability is None or probability >= MIN_PROBABILITY:
        return []
    return [
        "There is no operating window: the chance that recipe 1's true results pass is "
        f"{describe_shortfall(probability, MIN_PROBABILITY)}."
    ]


def _describe_inaccurate_surrogates(batch: BatchPredictions) -> list[str]:
    warnings = []
    for name, surrogate in batch.context.surrogates.items():
        if surrogate.observations.is_insufficient:
            warnings.append(
                f"With {format_count(len(surrogate.observations.y), 'row')} of {name}, the recipes "
                "rest on the earlier campaigns, and its predictions are guesses."
            )
        elif not (quality := surrogate.calibration.quality).beats_mean:
            comparison = "no better than the mean does"
            if quality.error < 0.95 * quality.error_of_mean:
                comparison = (
                    "better than the mean does, but only by what chance gives on so few settings"
                )
            is_only_outcome = list(batch.problem.active_outcomes) == [name]
            subject = "these recipes" if is_only_outcome else "its predictions"
            warnings.append(f"The model predicts {name} {comparison}, so {subject} are guesses.")
    return warnings


def _describe_violated_constraints(dataset: Dataset) -> list[str]:
    return [
        f"The setup's rule {constraint.text} is broken in {format_rows(row_numbers)}. "
        "If it is wrong, delete it."
        for constraint in dataset.inferred.hard
        if isinstance(constraint, LinearConstraint)
        and (row_numbers := find_violating_rows(dataset, constraint))
    ]


def _describe_outlying_incumbents(batch: BatchPredictions) -> list[str]:
    dataset, warnings = batch.dataset, []
    for name, trial_index in batch.outlying_incumbents:
        value = dataset.y[trial_index, dataset.get_outcome_index(name)]
        value_text = format_outcome(batch.models.surrogates[name], value, resolution_divisor=10)
        is_replicate = (batch.batch.x == dataset.x[trial_index]).all(axis=1)
        if is_replicate.any():
            remedy = f"Recipe {is_replicate.argmax() + 1} checks it"
        else:
            remedy = "Run it again to check it"
        warnings.append(
            f"The best {name}, {value_text} in row {dataset.numbers[trial_index]}, is far better "
            f"than the other rows suggest. {remedy}."
        )
    return warnings


def _describe_exceeded_limits(batch: BatchPredictions) -> list[str]:
    """Return a warning for each assumed outcome limit that an unclipped prediction exceeds."""
    outcomes = {outcome.name: outcome for outcome in batch.problem.outcomes}
    warnings = []
    for name, surrogate in batch.context.surrogates.items():
        for limit, sign in zip(outcomes[name].assumed_limits, (-1, 1), strict=True):
            texts = [
                f"{format_outcome(surrogate, value)} for recipe {number}"
                for number, value in enumerate(batch.unclipped_predictions[name]["predicted"], 1)
                if sign * (value - limit) > 0
                and format_outcome(surrogate, value) != format_outcome(surrogate, limit)
            ]
            if texts:
                warnings.append(
                    f"No run has had {name} {'above' if sign > 0 else 'below'} {limit:g}, but the "
                    f"model's own figure is {format_list(texts, 3)}. If that cannot be, give the "
                    "limit with --bounds."
                )
    return warnings


def _describe_unreachable_targets(batch: BatchPredictions) -> list[str]:
    warnings = []
    for objective in batch.problem.objectives:
        if objective.sign:
            continue
        target, y = objective.target, batch.context.surrogates[objective.outcome].observations.y
        if not y.min() <= target <= y.max():
            warnings.append(
                f"The target {target:g} is beyond the data, whose results run from "
                f"{y.min():g} to {y.max():g}."
            )
        prediction = batch.unclipped_predictions[objective.outcome].iloc[0]
        distance = max(prediction["lower"] - target, target - prediction["upper"])
        # With a noise-free model, rounding the candidate can shift the prediction by more than
        # the interval's width, hence the tolerance of 0.01 standard deviations.
        if distance > 0.01 * y.std() and batch.problem.objective_count == 1:
            warnings.append(
                "Recipe 1 is not expected to reach the target: it is outside the interval."
            )
    return warnings
