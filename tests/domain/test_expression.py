"""Formatting, parsing and algebraic transformations preserve the value of an expression."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from surrevo import InputError
from surrevo.config.parser import parse_formula
from surrevo.config.schema import ColumnSchema
from surrevo.domain.expression import (
    evaluate,
    format_expression,
    list_variables,
    solve_for_variable,
    to_linear_ratio,
)
from surrevo.domain.parameter import Parameter

VALUES = {"a": np.array([1.3]), "b `c`": np.array([0.7]), "or": np.array([2.9])}
SCHEMA = ColumnSchema(list(VALUES), [Parameter(name, 0, 3) for name in VALUES], [], {})
EXPRESSIONS = st.recursive(
    st.sampled_from([*VALUES, 0.5, 2.0, 3.25]),
    lambda operands: st.tuples(operands, st.sampled_from(["+", "-", "*", "/", "**"]), operands),
    max_leaves=6,
).filter(list_variables)


def evaluate_scalar(expression):
    """Return the value at `VALUES`, and discard the example if it is ill-conditioned."""
    with np.errstate(all="ignore"):
        value = evaluate(expression, VALUES).item()
    assume(1e-3 < abs(value) < 1e3)
    return value


@given(EXPRESSIONS)
def test_format_and_parse_round_trip_with_constants_folded(expression):
    def fold_constants(expression):
        if not isinstance(expression, tuple):
            return expression
        left, operator, right = (
            fold_constants(expression[0]),
            expression[1],
            fold_constants(expression[2]),
        )
        return (
            (left, operator, right)
            if list_variables(expression)
            else evaluate_scalar((left, operator, right))
        )

    expected = fold_constants(expression)
    try:
        assert parse_formula(format_expression(expression), SCHEMA) == expected
    except InputError as error:
        assume("a power may be" not in str(error))
        raise


@given(EXPRESSIONS)
def test_linear_ratio_preserves_the_value(expression):
    assume(ratio := to_linear_ratio(expression))
    numerator, denominator = (
        sum(value * (VALUES[name][0] if name else 1) for name, value in terms.items())
        for terms in ratio
    )
    assert evaluate_scalar(expression) == pytest.approx(numerator / denominator)


@given(
    st.lists(
        st.tuples(st.sampled_from("+-*/"), st.sampled_from(["or", 2.0]), st.booleans()), max_size=4
    )
)
def test_solve_for_variable_recovers_its_value(operations):
    expression = "a", "**", 2.0
    for operator, operand, is_swapped in operations:
        expression = (
            (operand, operator, expression) if is_swapped else (expression, operator, operand)
        )
    assert evaluate_scalar(
        solve_for_variable(expression, evaluate_scalar(expression), "a")
    ) == pytest.approx(1.3)
