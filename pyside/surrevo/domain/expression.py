"""Arithmetic expression trees: evaluation, formatting and algebraic transformations."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from surrevo.domain.constraint import ValuesByName
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.errors import InputError
from surrevo.formatting import format_number
from surrevo.objective import Array

type Expression = float | str | LevelProperty | tuple[Expression, str, Expression]
"""A constant, a variable's name, a level property, or (left operand, operator, right operand)."""
type LinearTerms = dict[str | None, float]
"""The coefficient of each variable, and the constant term under the key None."""

_UFUNCS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.float_power}
_PRECEDENCE = {"+": 0, "-": 0, "*": 1, "/": 1, "**": 2}
_INVERSE_OPERATORS = {"+": "-", "-": "+", "*": "/", "/": "*"}
_RESERVED_WORDS = ("and", "or", "cost", "nonzero", "lookup")


class NotLinearError(InputError):
    """An expression cannot be represented as `LinearTerms`."""


@dataclass(frozen=True)
class LevelProperty:
    """A numeric property of a categorical parameter's levels, written as `column.name`.

    Attributes:
        column: The parameter's name.
        name: The property's name.
        values: The property's value for each level index.
    """

    column: str
    name: str
    values: tuple[float, ...]


def evaluate_or_nan(expression: Expression, values: ValuesByName) -> Array:
    """As `evaluate`, but return NaN without a warning where the result is undefined or too large.

    The limit is `MAX_MAGNITUDE`.
    """
    with np.errstate(all="ignore"):
        result = evaluate(expression, values)
    return np.where(np.abs(result) < MAX_MAGNITUDE, result, np.nan)


def evaluate(expression: Expression, values: ValuesByName) -> Array:
    """Evaluate an expression at n points.

    Args:
        expression: Any expression.
        values: Shape (n,) for each of its variables.

    Returns:
        Shape (n,), or shape () if `expression` is constant.
    """
    if isinstance(expression, LevelProperty):
        level_indices = range(len(expression.values))
        return np.interp(values[expression.column], level_indices, expression.values, right=np.nan)
    if not isinstance(expression, tuple):
        return values[expression] if isinstance(expression, str) else np.array(expression)
    left, operator, right = expression
    return _UFUNCS[operator](evaluate(left, values), evaluate(right, values))


def list_variables(expression: Expression) -> list[str]:
    """Return the variable names in `expression` from left to right, including duplicates."""
    if isinstance(expression, tuple):
        return list_variables(expression[0]) + list_variables(expression[2])
    if isinstance(expression, LevelProperty):
        return [expression.column]
    return [expression] if isinstance(expression, str) else []


def list_sign_sensitive_variables(expression: Expression) -> list[str]:
    """Return the variables at whose sign change `expression` has a pole or becomes undefined.

    They are the factors of a divisor, or of a base whose exponent is not a natural number.
    """
    if not isinstance(expression, tuple):
        return []
    left, operator, right = expression
    names = list_sign_sensitive_variables(left) + list_sign_sensitive_variables(right)
    if operator == "/":
        return names + _list_factors(right)
    is_natural = isinstance(right, float) and right >= 0 and right.is_integer()
    return names + _list_factors(left) if operator == "**" and not is_natural else names


def _list_factors(expression: Expression) -> list[str]:
    """Return the variables that no subtraction applies to, which keep `expression` positive."""
    if not isinstance(expression, tuple):
        return [expression] if isinstance(expression, str) else []
    left, operator, right = expression
    return [] if operator == "-" else _list_factors(left) + _list_factors(right)


def is_nonnegative(expression: Expression) -> bool:
    """Return whether the form of `expression` excludes negative values, as a sum of squares."""
    if not isinstance(expression, tuple):
        return isinstance(expression, float) and expression >= 0
    left, operator, right = expression
    if operator == "**":
        return is_nonnegative(left) or (isinstance(right, float) and right % 2 != 1)
    return operator != "-" and is_nonnegative(left) and is_nonnegative(right)


def quote_name(name: str) -> str:
    """Return a column or level name as one token, in backticks unless it is a plain identifier."""
    is_plain = name.isascii() and name.isidentifier() and name.casefold() not in _RESERVED_WORDS
    return name if is_plain else f"`{name.replace('`', '``')}`"


def format_expression(expression: Expression, min_precedence: int = 0) -> str:
    """Format an expression in the parser's syntax.

    Args:
        expression: Any expression.
        min_precedence: The text is parenthesised if its operator has a lower precedence.

    Returns:
        Text that parses to `expression`, apart from constant folding.
    """
    if isinstance(expression, LevelProperty):
        return f"{quote_name(expression.column)}.{quote_name(expression.name)}"
    if not isinstance(expression, tuple):
        return quote_name(expression) if isinstance(expression, str) else format_number(expression)
    left, operator, right = expression
    precedence = _PRECEDENCE[operator]
    left_text = format_expression(left, precedence + 1 if operator == "**" else precedence)
    text = f"{left_text} {operator} {format_expression(right, precedence + 1)}"
    return f"({text})" if precedence < min_precedence else text


def format_sum(coefficients: Mapping[str, float], constant: float = 0.0) -> str:
    """Format a linear combination in the parser's syntax.

    Args:
        coefficients: The coefficient of each variable.
        constant: The constant term.

    Returns:
        Text such as "a - 2 * b + 1", without zero terms.
    """
    terms = []
    for name, value in [*coefficients.items(), (None, constant)]:
        if not value:
            continue
        if name is None:
            term = format_number(abs(value))
        elif abs(value) == 1:
            term = quote_name(name)
        else:
            term = f"{format_number(abs(value))} * {quote_name(name)}"
        terms.append(f"- {term}" if value < 0 else f"+ {term}")
    return " ".join(terms).removeprefix("+ ") or "0"


def substitute_formulas(expression: Expression, formulas: Mapping[str, Expression]) -> Expression:
    """Return `expression` with each variable in `formulas` replaced, recursively."""
    if isinstance(expression, tuple):
        left, operator, right = expression
        return substitute_formulas(left, formulas), operator, substitute_formulas(right, formulas)
    if isinstance(expression, str) and expression in formulas:
        return substitute_formulas(formulas[expression], formulas)
    return expression


def solve_for_variable(expression: Expression, value: Expression, name: str) -> Expression:
    """Solve the equation `expression == value` for one variable.

    Args:
        expression: The side in which the variable occurs, exactly once.
        value: The other side.
        name: The variable.

    Returns:
        The expression for `name`. A power is inverted by its principal root.

    Raises:
        InputError: If `name` occurs in an exponent.
    """
    while isinstance(expression, tuple):
        left, operator, right = expression
        if name in list_variables(left):
            expression = left
            if operator == "**":
                value = value, "**", (1.0, "/", right)
            else:
                value = value, _INVERSE_OPERATORS[operator], right
        elif operator in ("+", "*"):
            expression, value = right, (value, _INVERSE_OPERATORS[operator], left)
        elif operator in ("-", "/"):
            expression, value = right, (left, operator, value)
        else:
            raise InputError(f"cannot solve for {name!r}, which is in an exponent", column=name)
    return value


def to_linear_ratio(expression: Expression) -> tuple[LinearTerms, LinearTerms] | None:
    """Convert an expression to a ratio of two linear expressions.

    Args:
        expression: Any expression.

    Returns:
        (numerator, denominator), or None if it has no such form. The denominator of a linear
        expression is `{None: 1.0}`.
    """
    if isinstance(expression, LevelProperty):
        return None
    if not isinstance(expression, tuple):
        terms: LinearTerms = (
            {expression: 1.0} if isinstance(expression, str) else {None: expression}
        )
        return terms, {None: 1.0}
    operator = expression[1]
    left, right = to_linear_ratio(expression[0]), to_linear_ratio(expression[2])
    if left is None or right is None or operator == "**":
        return None
    # The operands are a / b and c / d. Division multiplies by the reciprocal.
    (a, b), (c, d) = left, right[::-1] if operator == "/" else right
    with suppress(InputError):
        denominator = combine_terms(b, "*", d)
        if operator in ("+", "-"):
            numerator = combine_terms(combine_terms(a, "*", d), operator, combine_terms(c, "*", b))
        else:
            numerator = combine_terms(a, "*", c)
        if set(denominator) == {None}:
            return combine_terms(numerator, "/", denominator), {None: 1.0}
        return numerator, denominator
    return None


def to_linear_terms(expression: Expression) -> LinearTerms | None:
    """Return the terms of `expression`, or None if it is not linear."""
    ratio = to_linear_ratio(expression)
    return ratio[0] if ratio and set(ratio[1]) == {None} else None


def combine_terms(left: LinearTerms, operator: str, right: LinearTerms) -> LinearTerms:
    """Apply a binary operator to two linear expressions.

    Args:
        left: The left operand.
        operator: One of +, -, * and /.
        right: The right operand.

    Returns:
        The terms of the result.

    Raises:
        NotLinearError: If the result is not linear.
        InputError: If the divisor is zero.
    """
    if operator in ("+", "-"):
        right = scale_terms(right, -1 if operator == "-" else 1)
        return {name: left.get(name, 0.0) + right.get(name, 0.0) for name in {**left, **right}}
    if operator == "/":
        if set(right) != {None}:
            raise NotLinearError
        if right[None] == 0:
            raise InputError("it divides by zero")
        return {name: value / right[None] for name, value in left.items()}
    for factor, other in ((left, right), (right, left)):
        if set(factor) == {None}:
            return scale_terms(other, factor[None])
    raise NotLinearError


def scale_terms(terms: LinearTerms, factor: float) -> LinearTerms:
    """Return `terms` with every coefficient and the constant multiplied by `factor`."""
    return {name: factor * value for name, value in terms.items()}
