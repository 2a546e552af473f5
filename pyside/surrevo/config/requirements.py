"""Parsing requirements: limits on an outcome, or on a formula that has an outcome in it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from surrevo.config.derived import list_formula_objectives, parse_formula_outcome
from surrevo.config.outcome_words import replace_outcome_words
from surrevo.config.parameters import add_declared_levels
from surrevo.config.parser import parse_constraints, parse_formula
from surrevo.config.schema import ColumnSchema, to_list
from surrevo.config.tokens import find_named_columns
from surrevo.domain.constraint import LinearConstraint
from surrevo.domain.expression import Expression, format_expression, format_sum
from surrevo.domain.nonlinear import NonlinearConstraint
from surrevo.domain.space_builder import ParsedConstraint
from surrevo.errors import InputError


def list_constraint_texts(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return the keyword and text of each constraint. Either option may hold requirements."""
    return [(key, text) for key in ("constraints", "require") for text in to_list(options.get(key))]


def parse_constraint_text(
    text: str, schema: ColumnSchema, cost: Expression | None, words: Any
) -> tuple[list[ParsedConstraint], list[LinearConstraint]]:
    """Return the constraints of `text` on parameters, and those on one outcome each.

    The outcome of a formula is named by the formula's text, and need not be in `schema` yet.

    Args:
        cost: The expression for the identifier `cost`.
        words: The value of option `words`.

    Raises:
        InputError: If `text` is invalid, or has an outcome among alternatives.
    """
    outcome_names = {outcome.name for outcome in schema.outcomes}
    on_parameters, on_outcomes = [], []
    for parsed in parse_constraints(replace_outcome_words(text, schema, words), schema, cost):
        constraint = replace(parsed, text=" ".join(text.split()))
        if not (names := sorted(constraint.names & outcome_names)):
            on_parameters.append(parsed)
        elif isinstance(constraint, NonlinearConstraint):
            on_outcomes.append(_convert_nonlinear(constraint, schema))
        elif isinstance(constraint, LinearConstraint):
            on_outcomes.append(_convert_linear(constraint, schema))
        else:
            raise InputError(
                f"{constraint.text!r} limits the result {names[0]!r} by alternatives; require a "
                f"limit on one result or formula, like '{names[0]} >= 45'"
            )
    return on_parameters, on_outcomes


def list_formulas(options: Mapping[str, Any], schema: ColumnSchema) -> list[str]:
    """Return the names of the formula outcomes that objectives and requirements need.

    An invalid requirement is skipped, since `parse_problem` reports it.
    """
    texts, cost = list_formula_objectives(options, schema.columns), None
    objectives = [
        parse_formula_outcome(text, schema) for text in texts if text not in schema.by_name
    ]
    schema = replace(schema, outcomes=[*schema.outcomes, *objectives])
    with suppress(InputError):
        schema = add_declared_levels(schema, options)
        if options.get("cost") is not None:
            cost = parse_formula(options["cost"], schema)
    for _, text in list_constraint_texts(options):
        with suppress(InputError):
            for constraint in parse_constraint_text(text, schema, cost, options.get("words"))[1]:
                texts += constraint.names - schema.by_name.keys()
    return list(dict.fromkeys(texts))


def _convert_linear(constraint: LinearConstraint, schema: ColumnSchema) -> LinearConstraint:
    """The first term in the text is positive, so both ends of a range limit one formula."""
    if len(constraint.names) == 1:
        return constraint
    coefficients = constraint.coefficients
    ordered = [n for n in find_named_columns(constraint.text, schema.columns) if n in coefficients]
    ordered += [name for name in coefficients if name not in ordered]
    sign = 1.0 if coefficients[ordered[0]] > 0 else -1.0
    text = format_sum({name: sign * coefficients[name] for name in ordered})
    name = _get_formula_name(parse_formula(text, schema), text, schema)
    return replace(constraint, coefficients={name: sign})


def _convert_nonlinear(constraint: NonlinearConstraint, schema: ColumnSchema) -> LinearConstraint:
    left, right = constraint.left, constraint.right
    formula: Expression
    if isinstance(right, float):
        formula, sign, limit = left, 1.0, right
    elif isinstance(left, float):
        formula, sign, limit = right, -1.0, -left
    else:
        formula, sign, limit = (right, "-", left), -1.0, 0.0
    name = _get_formula_name(formula, format_expression(formula), schema)
    return LinearConstraint(
        constraint.text, {name: sign}, limit, constraint.is_equality, constraint.is_strict
    )


def _get_formula_name(formula: Expression, text: str, schema: ColumnSchema) -> str:
    """Return the name of the outcome with `formula`, however it is spelled, or else `text`."""
    if name := next((each.name for each in schema.outcomes if each.formula == formula), None):
        return name
    # A column may have a heading such as "a / b", which is not the formula of a and b.
    return f"({text})" if text in schema.columns else text
