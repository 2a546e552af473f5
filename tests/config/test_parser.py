"""Parsing constraints: accepted syntax, error messages, and arbitrary input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo import InputError
from surrevo.config.parser import parse_constraints
from surrevo.config.schema import ColumnSchema
from surrevo.domain.parameter import Parameter

NAMES = ["a", "b", "yield", "Water (kg)", "e1", "größe", "x ≤ 1 #"]
SCHEMA = ColumnSchema(NAMES, [Parameter(name, 0, 1) for name in NAMES], [], {})


@pytest.mark.parametrize(
    ("text", "coefficients", "limit", "operator"),
    [
        ("a + b == 1", {"a": 1, "b": 1}, 1, "=="),
        ("a + b = 1", {"a": 1, "b": 1}, 1, "=="),
        ("water <= 0.5 * a", {"Water (kg)": 1, "a": -0.5}, 0, "<="),
        ("`Water (kg)` ≥ 2 × (a − 1)", {"Water (kg)": -1, "a": 2}, 2, "<="),
        ("yield/4 < 1e1 - e1", {"yield": 0.25, "e1": 1}, 10, "<"),
        ("-GRÖßE > -.5", {"größe": 1}, 0.5, "<"),
        ("`x ≤ 1 #` + `2` <= 07", {"x ≤ 1 #": 1, "b": 1}, 7, "<="),
    ],
)
def test_parses_linear_constraint_syntax(text, coefficients, limit, operator):
    [constraint] = parse_constraints(text, SCHEMA)
    assert (constraint.coefficients, constraint.limit) == (coefficients, limit)
    assert (constraint.is_equality, constraint.is_strict) == (operator == "==", operator == "<")


def test_chained_comparison_yields_both_bounds():
    low, high = parse_constraints("0.2 <= a <= 0.5", SCHEMA)
    assert (low.coefficients, low.limit) == ({"a": -1}, -0.2)
    assert (high.coefficients, high.limit) == ({"a": 1}, 0.5)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("a / 0 <= 1", "divides by zero"),
        ("a + b", "one comparison"),
        ("a + b != 1", "about one column"),
        ("1 <= 2", "limits no column"),
        ("a - a <= 2", "limits no column"),
        ("a <= 1e999", "too large"),
        ("wter <= 1", "nearest are 'Water"),
        ("2a <= 1", "cannot be read"),
        ("a <= 1 # - b", "cannot be read"),
        ("a <= 0,5", "one comparison"),
        ("(" * 3000 + "a" + ")" * 3000 + "<1", "nested more than"),
        ("-" * 9000 + "a<1", "cannot be read"),
        ("a+" * 30_000, "characters"),
        (3, "is text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_text_raises_input_error(text, expected_message):
    with pytest.raises(InputError, match=expected_message) as exc_info:
        parse_constraints(text, SCHEMA)
    assert exc_info.value.value is not None


def test_error_keeps_the_column_and_names_the_text():
    schema = ColumnSchema(["ligand"], [Parameter("ligand", 0, 1, ("L1", "L2"))], [], {})
    with pytest.raises(InputError, match=r"^constraint 'lig <= 1': .* is a category") as exc_info:
        parse_constraints("lig <= 1", schema)
    assert (exc_info.value.column, exc_info.value.value) == ("ligand", "lig <= 1")


def test_text_is_never_executed(tmp_path):
    marker_path = tmp_path / "executed"
    with pytest.raises(InputError):
        parse_constraints(f"a <= open({str(marker_path)!r}, 'w').write('x')", SCHEMA)
    assert not marker_path.exists()


VALUES = {"a": 1.5, "b": -2.25, "yield": 7.0}
NUMBERS = st.integers(1, 400).map(lambda n: n / 8)


def combine_expressions(operands):
    """Return a strategy for operations on `operands`. Each is (text, value at `VALUES`)."""
    return st.one_of(
        st.builds(lambda p, q: (f"{p[0]} + {q[0]}", p[1] + q[1]), operands, operands),
        st.builds(lambda p, q: (f"{p[0]}-({q[0]})", p[1] - q[1]), operands, operands),
        st.builds(lambda k, p: (f"{k} * ({p[0]})", k * p[1]), NUMBERS, operands),
        st.builds(lambda k, p: (f"-({p[0]}) / {k}", -p[1] / k), NUMBERS, operands),
    )


LEAVES = st.sampled_from(list(VALUES.items())) | NUMBERS.map(lambda k: (str(k), k))
EXPRESSIONS = st.recursive(LEAVES, combine_expressions, max_leaves=8)


@given(EXPRESSIONS, EXPRESSIONS, st.sampled_from(["<=", ">=", "==", "<", ">"]))
def test_parsed_linear_constraint_preserves_the_residual(left, right, comparison):
    [constraint] = parse_constraints(f"e1 + {left[0]} {comparison} {right[0]}", SCHEMA)
    total = sum(
        coefficient * VALUES.get(name, 0) for name, coefficient in constraint.coefficients.items()
    )
    sign = -1 if ">" in comparison else 1
    assert total - constraint.limit == pytest.approx(sign * (left[1] - right[1]), abs=1e-6)


def test_arbitrary_text_parses_or_raises_input_error(fuzz_parser):
    def check_constraints(constraints):
        for constraint in constraints:
            assert constraint.names <= set(NAMES)
            assert np.isfinite(constraint.compute_violation(dict.fromkeys(NAMES, np.ones(1)))).all()

    noise = st.text("ab 01.e+-*/()<=>`,'[]\\\n\0é²٣$") | st.text()
    # Noise is rarely valid, so a valid expression also precedes a few of its characters.
    corrupted = st.builds(lambda valid, text: valid[0] + text[:2], EXPRESSIONS, noise)
    fuzz_parser(
        st.booleans().flatmap(lambda is_noise: noise if is_noise else corrupted),
        lambda text: parse_constraints(f"e1 + a + {text} <= 1", SCHEMA),
        check_constraints,
        min_accepted=0.05,
        max_examples=600,
    )
