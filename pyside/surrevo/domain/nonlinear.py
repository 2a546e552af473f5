"""Constraints with products, ratios, powers or level properties."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import cast

import numpy as np

from surrevo.domain.constraint import (
    FEASIBILITY_RTOL,
    Constraint,
    LinearConstraint,
    ValuesByName,
    scale_violation,
)
from surrevo.domain.expression import (
    Expression,
    evaluate_or_nan,
    list_variables,
    solve_for_variable,
    substitute_formulas,
    to_linear_ratio,
)
from surrevo.errors import InputError
from surrevo.objective import Array

EQUALITY_RTOL = 1e-6
"""The relative tolerance of a nonlinear equality, which may have no exact decimal solution."""


@dataclass(frozen=True)
class NonlinearConstraint:
    """`left` <= `right`; with < if `is_strict`, or == if `is_equality`.

    A point at which either side is undefined violates it.
    """

    text: str
    left: Expression
    right: Expression
    is_equality: bool = False
    is_strict: bool = False

    @property
    def names(self) -> set[str]:
        return {*list_variables(self.left), *list_variables(self.right)}

    def compute_violation(self, values: ValuesByName) -> Array:
        """See `Constraint.compute_violation`. It is 1 where a side is undefined."""
        left, right = evaluate_or_nan(self.left, values), evaluate_or_nan(self.right, values)
        residual: Array = left - right
        magnitude: Array = np.abs(left) + np.abs(right)
        if self.is_equality:
            is_satisfied = np.abs(residual) <= EQUALITY_RTOL * magnitude
        elif self.is_strict:
            is_satisfied = residual < -FEASIBILITY_RTOL * magnitude
        else:
            is_satisfied = residual <= FEASIBILITY_RTOL * magnitude
        # Unless the sides have the same sign, |residual| / magnitude is 1 and has no gradient.
        magnitude = np.where(left * right > 0, magnitude, magnitude + 1)
        return np.nan_to_num(scale_violation(residual, magnitude, is_satisfied), nan=1.0)


def linearize_constraint(
    constraint: Constraint, formulas: Mapping[str, Expression], lower_bounds: Mapping[str, float]
) -> LinearConstraint | None:
    """Rewrite a constraint on ratios or on derived parameters as a linear constraint.

    Args:
        constraint: Any constraint.
        formulas: The formula of each derived parameter, which is substituted for it.
        lower_bounds: The lower bound of each parameter, to establish a denominator's sign.

    Returns:
        The linear constraint, or None if there is none or `constraint` needs no rewriting.
    """
    if isinstance(constraint, NonlinearConstraint):
        residual: Expression = constraint.left, "-", constraint.right
    elif isinstance(constraint, LinearConstraint) and constraint.names & formulas.keys():
        terms = [
            cast(Expression, (coefficient, "*", name))
            for name, coefficient in constraint.coefficients.items()
        ]
        residual = reduce(lambda left, right: (left, "+", right), terms), "-", constraint.limit
    else:
        return None
    if not (ratio := to_linear_ratio(substitute_formulas(residual, formulas))):
        return None
    numerator, denominator = ratio
    # Multiplying by a negative denominator would reverse the inequality.
    if not constraint.is_equality and any(
        value < 0 or (name and lower_bounds[name] < 0) for name, value in denominator.items()
    ):
        return None
    coefficients = {name: value for name, value in numerator.items() if name and value}
    if not coefficients:
        return None
    limit = -numerator.get(None, 0.0)
    return LinearConstraint(
        constraint.text, coefficients, limit, constraint.is_equality, constraint.is_strict
    )


def solve_equality(
    constraint: NonlinearConstraint, formulas: Mapping[str, Expression], free_names: Collection[str]
) -> tuple[str, Expression]:
    """Solve a nonlinear equality for one parameter, which then becomes a derived parameter.

    Args:
        constraint: The equality.
        formulas: The formula of each derived parameter, which is substituted for it.
        free_names: The parameters that it may be solved for, in order of preference.

    Returns:
        The parameter's name and its formula.

    Raises:
        InputError: If none of `free_names` occurs exactly once, outside exponents, and together
            with another parameter.
    """
    left = substitute_formulas(constraint.left, formulas)
    right = substitute_formulas(constraint.right, formulas)
    occurrences = list_variables(left) + list_variables(right)
    for name in free_names:
        if occurrences.count(name) == 1 and len(occurrences) > 1:
            side, other_side = (left, right) if name in list_variables(left) else (right, left)
            with suppress(InputError):
                return name, solve_for_variable(side, other_side, name)
    raise InputError(
        f"{constraint.text!r} cannot be solved for any free parameter; declare one as a derived "
        "column, with its formula, or allow a range with <= and >=",
        option="constraints",
        value=constraint.text,
    )
