"""Sentences that restate the problem, and report how the search was configured."""

from collections.abc import Sequence

import numpy as np

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.request import Request
from surrevo.advisor.presentation.agreement import describe_agreement
from surrevo.advisor.presentation.findings import find_violating_rows
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.domain.box_space import BoxSpace
from surrevo.domain.constraint import LinearConstraint
from surrevo.domain.derived import FormulaParameter, LookupParameter
from surrevo.domain.objective import Objective
from surrevo.domain.precision import CONSTANT_RTOL
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import FiniteSpace
from surrevo.domain.trial import Purpose
from surrevo.formatting import format_count, format_list

MAX_DISPLAYED_CONSTANTS = 2
"""With more constant parameters than this, one sentence replaces their rows in the tables."""


def format_title(problem: Problem) -> str:
    """Format the title of an answer.

    Args:
        problem: Provides the objectives and the cost.

    Returns:
        Text such as "Recipes to maximise strength and minimise cost".
    """
    clauses = [_describe_objective(objective) for objective in problem.objectives]
    if problem.cost:
        clauses.append("minimise cost")
    *leading_clauses, text = clauses or ["meet the requirements"]
    if leading_clauses:
        text = f"{', '.join(leading_clauses)} and {text}"
    if problem.is_robust:
        text += ", allowing for the variation that you gave"
    return f"Recipes to {text}"


def describe_problem(problem: Problem, dataset: Dataset) -> list[str]:
    """Describe the parts of a problem other than its objectives.

    Args:
        problem: The problem to describe.
        dataset: Provides the order of the parameters.

    Returns:
        A labelled line for each non-empty part, such as "Limits: ...".
    """
    parameters = [problem.parameters[j] for j in dataset.table_order]
    limits = [limit.text for parameter in parameters for limit in parameter.build_constraints()]
    limits += [
        f"{parameter.name} in steps of {parameter.step:g}"
        for parameter in parameters
        if parameter.step
    ]
    fixed_nuisances, nuisance_ranges, tolerances, averaged_nuisances = [], [], [], []
    for j, parameter in zip(dataset.table_order, parameters, strict=True):
        name, format_value = parameter.name, parameter.format_value
        if parameter.tolerance is not None:
            tolerances.append(f"{name} ± {format_value(parameter.tolerance)}")
        elif j in problem.known_nuisances:
            fixed_nuisances.append(f"{name} = {format_value(parameter.search_range[0])}")
        elif j in problem.nuisance_ranges:
            range_text = " to ".join(map(format_value, parameter.search_range))
            nuisance_ranges.append(f"{name} {range_text}")
        elif parameter.is_nuisance:
            averaged_nuisances.append(name)
    sections = {
        "Required": list(problem.outcome_constraint_texts),
        "Cost": [problem.cost.text] if problem.cost else [],
        "Limits": list(dict.fromkeys(limits)),
        "Constraints": list(dict.fromkeys(constraint.text for constraint in problem.constraints)),
        "The same in all": [parameter.name for parameter in parameters if parameter.is_shared],
        "Conditions": fixed_nuisances,
        "To hold over": nuisance_ranges + tolerances,
        "Averaged over": averaged_nuisances,
    }
    return [
        f"{label}: {format_list(texts, 30, '; ')}" for label, texts in sections.items() if texts
    ]


def describe_operating_window(batch: BatchPredictions) -> list[str]:
    """Describe the first candidate's operating window.

    Args:
        batch: The candidates and their predictions.

    Returns:
        One sentence, or an empty list if there is no window.
    """
    ranges = []
    for name, bounds in batch.operating_window.dropna().iterrows():
        parameter = batch.dataset.schema.find_parameter(str(name))
        ranges.append(f"{name} {' to '.join(map(parameter.format_value, bounds))}")
    if not ranges:
        return []
    return [f"Recipe 1 should still pass with {format_list(ranges, 12, '; ')}."]


def describe_batch_order(request: Request, purposes: Sequence[Purpose]) -> str:
    """Describe the order in which the candidates were selected.

    Args:
        request: Provides the number of objectives.
        purposes: One per candidate, in batch order. It must not be empty.

    Returns:
        The caption of the candidate table.
    """
    if purposes[0] is Purpose.EXPLORE:
        text = "The recipes explore, each given those before it and the runs under way."
    elif Purpose.EXPLORE in purposes:
        text = "Recipe 1 is the best bet. The others explore, each given those before it."
    elif request.problem.objective_count > 1:
        text = "Each recipe adds most to the trade-off that those before it cover."
    else:
        text = "Best first, after allowing for uncertainty."
    if Purpose.REPLICATE in purposes:
        text += " A check repeats a setting of the table."
    return text


def find_summarized_constants(batch: BatchPredictions) -> list[int]:
    """Find the constant parameters that are named once, and not in each recipe.

    Args:
        batch: The candidates and their predictions.

    Returns:
        In table order, the indices of the parameters that have one value in all trials and
        candidates. It is empty if there are at most `MAX_DISPLAYED_CONSTANTS`.
    """
    dataset = batch.dataset
    indices = [
        j
        for j in dataset.table_order
        if not (column := dataset.parameters[j]).varies
        and not column.is_nuisance
        and np.allclose(batch.batch.x[:, j], column.low, rtol=CONSTANT_RTOL, atol=0)
    ]
    return indices if len(indices) > MAX_DISPLAYED_CONSTANTS else []


def describe_decisions(batch: BatchPredictions) -> list[str]:
    """Describe the automatic decisions that the user should review.

    Args:
        batch: The candidates and their predictions.

    Returns:
        Sentences on preprocessing, source tasks, inferred constraints and an incomplete batch.
    """
    request = batch.request
    sentences = [*batch.dataset.decisions, *describe_agreement(batch.models)]
    if constants := [batch.dataset.parameters[j] for j in find_summarized_constants(batch)]:
        texts = [f"{each.name} = {each.format_value(each.low)}" for each in constants]
        sentences.append(f"The same in every row and recipe: {'; '.join(texts)}.")
    if isinstance(request.space, BoxSpace):
        sentences += _describe_inferred_constraints(batch, request.space)
    elif isinstance(request.space, FiniteSpace) and request.dropped_candidates:
        space_text = _describe_finite_space(request.space)
        sentences.append(f"{space_text}, leaving out {request.dropped_candidates}.")
    if (candidate_count := len(batch.batch.x)) < request.count:
        count_text = format_count(candidate_count, "different recipe")
        sentences.append(f"Only {count_text} could be found, not the {request.count} asked for.")
    return sentences


def build_notes(batch: BatchPredictions) -> list[str]:
    """Build the notes that only verbose output includes.

    Args:
        batch: The candidates and their predictions.

    Returns:
        Sentences on the parameters, the table, the search space and the model.
    """
    # The context's space has the refined steps, if the first candidate needed them.
    dataset, space = batch.dataset, batch.context.space
    parameter_names = "; ".join(dataset.names[j] for j in dataset.table_order)
    notes = [f"Inputs used: {parameter_names}.", *dataset.notes]
    if isinstance(space, BoxSpace):
        notes += _describe_box_space(batch, space)
    elif isinstance(space, FiniteSpace) and not batch.request.dropped_candidates:
        notes.append(f"{_describe_finite_space(space)}.")
    return [*notes, _describe_model(batch)]


def _describe_objective(objective: Objective) -> str:
    if objective.sign:
        return f"{'minimise' if objective.sign > 0 else 'maximise'} {objective.outcome}"
    return f"bring {objective.outcome} to {objective.target:g}"


def _describe_finite_space(space: FiniteSpace) -> str:
    return f"Chosen from {format_count(len(space.points), 'candidate')}"


def _describe_model(batch: BatchPredictions) -> str:
    observations, model_name = batch.dataset.observed, "a Gaussian process"
    if override := next(iter(batch.context.surrogates.values())).model.mean_override:
        regressor_name = "SMILE's SVR" if override.regressor.is_svr else "your model"
        if override.weight == 1:
            model_name = regressor_name
        else:
            model_name = f"{regressor_name} blended with {model_name}"
    return (
        f"Method {batch.request.method}, with {model_name}, "
        f"from {format_count(len(observations.y), 'row')} "
        f"of {format_count(len(observations.unique_x), 'setting')}."
    )


def _describe_inferred_constraints(batch: BatchPredictions, space: BoxSpace) -> list[str]:
    """Describe the inferred constraints and the derived parameters that `space` enforces."""
    inferred, sentences = batch.dataset.inferred, []
    declared_name_sets = [set(constraint.names) for constraint in batch.problem.constraints]
    for constraint in inferred.hard:
        if constraint not in space.constraints or set(constraint.names) in declared_name_sets:
            continue
        if not isinstance(constraint, LinearConstraint):
            sentences.append(f"As in every row, {constraint.text}.")
        elif find_violating_rows(batch.dataset, constraint):
            sentences.append(f"The recipes keep the setup's rule {constraint.text}.")
        else:
            sentences.append(f"Every row obeys {constraint.text}, so the recipes do too.")
    if derived_texts := _describe_derived_parameters(space):
        sentences.append(f"Not set, but following: {'; '.join(derived_texts)}.")
    enforced_texts = {constraint.text for constraint in space.constraints}
    soft_texts = dict.fromkeys(
        constraint.text for constraint in inferred.soft if constraint.text in enforced_texts
    )
    if soft_texts:
        sentences.append(f"As in the data: {'; '.join(soft_texts)}.")
    return sentences


def _describe_derived_parameters(space: BoxSpace) -> list[str]:
    names_by_key: dict[str, list[str]] = {}
    formulas = []
    for derived in space.derived:
        if isinstance(derived, LookupParameter):
            names_by_key.setdefault(derived.key, []).append(derived.name)
        elif isinstance(derived, FormulaParameter):
            formulas.append(f"{derived.name} = {derived.text}")
    lookups = [f"{format_list(names, 6)} with {key}" for key, names in names_by_key.items()]
    return lookups + formulas


def _describe_box_space(batch: BatchPredictions, space: BoxSpace) -> list[str]:
    """Describe the constant parameters, the ranges that extend beyond the data, and the steps."""
    dataset = batch.dataset
    sentences, extensions, steps = [], [], []
    summarized = find_summarized_constants(batch)
    for j in [j for j in dataset.table_order if j not in summarized]:
        # `column` has the observed range and levels; `parameter` has the request's options too.
        column, parameter = dataset.parameters[j], batch.problem.parameters[j]
        name, dimension = column.name, space.dimensions[j]
        if not column.varies and dimension.low == dimension.high:
            value = parameter.format_value(dimension.low)
            caveat = "" if dimension.low == column.low else "; the model cannot know its effect"
            sentences.append(f"{name} never varies in the data, and is held at {value}{caveat}.")
        elif column.levels:
            codes = dimension.allowed_values or np.arange(dimension.low, dimension.high + 1)
            unobserved_codes = np.setdiff1d(codes, dataset.x[:, j])
            if unobserved_levels := [parameter.format_value(code) for code in unobserved_codes]:
                extensions.append(f"{name} {format_list(unobserved_levels)}")
        else:
            extension = max(column.low - dimension.low, dimension.high - column.high)
            if extension > (column.high - column.low) / 10:
                low, high = map(column.format_value, (column.low, column.high))
                extensions.append(f"{name} beyond {low} to {high}")
        if space.is_coarse[j] and not column.levels and parameter.step is None:
            steps.append(f"{name} by {column.format_value(dimension.step)}")
    if extensions:
        sentences.append(f"Untried, but allowed: {format_list(extensions, 12, '; ')}.")
    if steps:
        sentences.append(f"Steps: {format_list(steps, 20)}. --step gives others.")
    return sentences
