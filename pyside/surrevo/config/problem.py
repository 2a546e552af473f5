"""Parsing options into a `Problem`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from surrevo.config.options import OBJECTIVE_KEYWORDS
from surrevo.config.parameters import parse_parameters
from surrevo.config.parser import parse_formula
from surrevo.config.requirements import list_constraint_texts, parse_constraint_text
from surrevo.config.schema import ColumnSchema, key_by_column, to_list
from surrevo.domain.constraint import Constraint, LinearConstraint
from surrevo.domain.derived import DerivedParameter
from surrevo.domain.expression import Expression, list_variables, to_linear_terms
from surrevo.domain.nonlinear import NonlinearConstraint
from surrevo.domain.objective import Cost, Objective, OutcomeConstraint
from surrevo.domain.outcome import Outcome
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.domain.problem import Problem
from surrevo.errors import InputError, error_context
from surrevo.objective import Array

MAX_CONSTRAINTS = 200
NO_OBJECTIVE_MESSAGE = "give a goal for a result: minimize, maximize, target or require"


def parse_problem(
    schema: ColumnSchema,
    options: Mapping[str, Any],
    derived: Sequence[DerivedParameter] = (),
    observed_values: Mapping[str, Array] = frozendict(),
) -> Problem:
    """Return the problem that `options` declare over the columns of `schema`.

    Args:
        schema: It must already have any untried levels: see `add_declared_levels`.
        observed_values: Each parameter's distinct values, through which declared steps may run.

    Raises:
        InputError: If an option is invalid. Its `option` names the keyword.
    """
    with error_context(option="bounds"):
        given = key_by_column("bounds", options.get("bounds"), lambda c: schema.find(c).name)
        bounds = {name: schema.parse_range(name, ends) for name, ends in given.items()}
    parameters = parse_parameters(schema, options, bounds, observed_values)
    cost = None if (text := options.get("cost")) is None else _parse_cost(schema, text)
    constraints, on_outcomes = _parse_constraints(
        schema, options, cost.expression if cost else None
    )
    if cost and to_linear_terms(cost.expression) is None:
        is_defined = NonlinearConstraint("the cost has a value", cost.expression, MAX_MAGNITUDE / 2)
        constraints.append(is_defined)
    objectives = _parse_objectives(schema, options)
    outcome_constraints = _merge_outcome_constraints(schema, on_outcomes)
    outcomes = [outcome.with_bounds(bounds.get(outcome.name)) for outcome in schema.outcomes]
    return Problem(
        parameters=parameters,
        outcomes=tuple(
            _extend_assumed_limits(o, objectives, outcome_constraints) for o in outcomes
        ),
        objectives=objectives,
        outcome_constraints=outcome_constraints,
        cost=cost,
        constraints=tuple(constraints),
        derived=tuple(derived),
        outcome_constraint_texts=tuple(dict.fromkeys(each.text for each in on_outcomes)),
    )


def has_goal(options: Mapping[str, Any]) -> bool:
    """Return whether `options` have an objective or an outcome constraint."""
    return any(to_list(options.get(keyword)) for keyword in (*OBJECTIVE_KEYWORDS, "require"))


def _extend_assumed_limits(
    outcome: Outcome, objectives: Sequence[Objective], constraints: Sequence[OutcomeConstraint]
) -> Outcome:
    """Return `outcome` without any assumed limit that excludes a target or a required value."""
    for objective in objectives:
        if objective.outcome == outcome.name and not objective.sign:
            outcome = outcome.drop_exceeded_limits(objective.target, objective.target)
    for constraint in constraints:
        if constraint.outcome == outcome.name:
            outcome = outcome.drop_exceeded_limits(constraint.high, constraint.low)
    return outcome


def _parse_objectives(schema: ColumnSchema, options: Mapping[str, Any]) -> tuple[Objective, ...]:
    objectives = []
    for keyword, sign in (("maximize", -1), ("minimize", 1)):
        for column in to_list(options.get(keyword)):
            with error_context(option=keyword, value=column):
                objectives.append(Objective(schema.find_outcome(column).name, sign))
    with error_context(option="target"):
        given = key_by_column(
            "target", options.get("target"), lambda c: schema.find_outcome(c).name
        )
        for name, value in given.items():
            objectives.append(Objective(name, 0, schema.parse_number(name, value, "the target")))
    return tuple(sorted(objectives, key=lambda each: list(schema.by_name).index(each.outcome)))


def _parse_constraints(
    schema: ColumnSchema, options: Mapping[str, Any], cost: Expression | None
) -> tuple[list[Constraint], list[LinearConstraint]]:
    """Return the constraints on parameters, and those on outcomes. Either option may hold both."""
    texts = list_constraint_texts(options)
    on_parameters: list[Constraint] = []
    on_outcomes = []
    for keyword, text in texts[: MAX_CONSTRAINTS + 1]:
        with error_context(option=keyword, value=text):
            parsed = parse_constraint_text(text, schema, cost, options.get("words"))
        on_parameters += parsed[0]
        on_outcomes += parsed[1]
    if (count := max(len(on_parameters) + len(on_outcomes), len(texts))) > MAX_CONSTRAINTS:
        message = f"there are {count:,} constraints; the limit is {MAX_CONSTRAINTS}"
        raise InputError(message, option="constraints", value=count)
    return on_parameters, on_outcomes


def _merge_outcome_constraints(
    schema: ColumnSchema, constraints: list[LinearConstraint]
) -> tuple[OutcomeConstraint, ...]:
    """Intersect the constraints on each outcome into one interval."""
    merged: dict[str, OutcomeConstraint] = {}
    for constraint in constraints:
        [name], (low, high) = constraint.names, constraint.interval
        if constraint.is_strict:
            low = low if math.isinf(low) else math.nextafter(low, math.inf)
            high = high if math.isinf(high) else math.nextafter(high, -math.inf)
        previous, outcome = merged.get(name, OutcomeConstraint(name)), schema.find_outcome(name)
        low, high = max(previous.low, low), min(previous.high, high)
        with error_context(option="require", column=name, value=constraint.text):
            if low > high:
                texts = dict.fromkeys(other.text for other in constraints if name in other.names)
                raise InputError(f"these requirements conflict: {'; '.join(texts)}")
            merged[name] = OutcomeConstraint(name, low, high)
            if low == high == outcome.assumed_limits[0]:
                merged[name] = replace(merged[name], low=-math.inf)
            elif low == high == outcome.assumed_limits[1]:
                merged[name] = replace(merged[name], high=math.inf)
            elif low == high and not (outcome.is_binary or low in (outcome.low, outcome.high)):
                raise InputError(
                    f"no measurement meets {constraint.text!r} exactly; require a range, or give "
                    "a target"
                )
    return tuple(merged.values())


def _parse_cost(schema: ColumnSchema, text: str) -> Cost:
    with error_context(option="cost", value=text):
        expression = parse_formula(text, schema, "cost")
        for name in list_variables(expression):
            if isinstance(schema.by_name[name], Outcome):
                raise InputError(f"a cost is made of inputs, but {name!r} is a result; minimise it")
    return Cost(" ".join(text.split()), expression, [each.name for each in schema.parameters])
