"""Sentences on the requirements and constraints that hold the first recipe back."""

import math

from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.bayesopt.analysis.binding import BindingConstraint, find_binding_constraints
from surrevo.domain.objective import OutcomeConstraint
from surrevo.domain.outcome import Outcome
from surrevo.formatting import format_number, format_to_precision


def describe_binding_constraints(batch: BatchPredictions) -> list[str]:
    """Return a sentence for each constraint without which a goal is predicted to improve."""
    return [
        f"Recipe 1 is held back by {_describe_constraint(batch, each)}: without it, "
        f"{_describe_gain(batch, each)}."
        for each in find_binding_constraints(batch.context, batch.batch.x[0])
    ]


def _describe_constraint(batch: BatchPredictions, binding: BindingConstraint) -> str:
    if isinstance(constraint := binding.constraint, OutcomeConstraint):
        outcome = batch.context.surrogates[constraint.outcome].outcome
        return f"the requirement {_format_requirement(outcome, constraint)}"
    if any(constraint.text == each.text for each in batch.problem.constraints):
        return f"the constraint {constraint.text}"
    return f'the rule "{constraint.text.removesuffix(".")}"'


def _format_requirement(outcome: Outcome, constraint: OutcomeConstraint) -> str:
    if outcome.is_binary:
        return f"on {outcome.name}"
    low, high = (
        f"{100 * end:.13g}%" if outcome.is_percent else format_number(end)
        for end in (constraint.low, constraint.high)
    )
    if math.isinf(constraint.high):
        return f"{outcome.name} >= {low}"
    return ("" if math.isinf(constraint.low) else f"{low} <= ") + f"{outcome.name} <= {high}"


def _describe_gain(batch: BatchPredictions, binding: BindingConstraint) -> str:
    gain, unit, goal = binding.gain, "", binding.goal
    if goal is None:
        return f"the cost could be about {format_to_precision(gain, gain)} lower"
    outcome = batch.context.surrogates[goal.outcome].outcome
    if outcome.is_percent or outcome.is_binary:
        gain, unit = 100 * gain, " points"
    direction = {-1: "higher", 0: "nearer its target", 1: "lower"}[goal.sign]
    return f"{goal.outcome} could be about {format_to_precision(gain, gain)}{unit} {direction}"
