"""Initial designs under equality and nonlinear constraints."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surrevo

BOUNDS = {"a": (1, 10), "b": (1, 10), "c": (1, 10)}


def test_linear_equality_prefers_values_with_few_digits():
    design = surrevo.design(
        bounds={"pa": (10, 40), "pb": (5, 30)}, steps={"pa": 1, "pb": 0}, constraints="pa == 1.5*pb"
    )
    assert (design.pa == 1.5 * design.pb).all()
    assert design.pb.round(2).equals(design.pb)


@given(
    st.sampled_from(["a * b <= {}", "a * b * c >= {}", "(a + b) / c**2 <= {} / 20"]),
    st.integers(8, 60),
    st.sampled_from([0, 0.5, 1]),
    st.booleans(),
)
@settings(max_examples=12, deadline=None, derandomize=True)
def test_inequality_holds_after_rounding(constraint, limit, step, is_mixture):
    constraints = [constraint.format(limit)]
    if is_mixture:
        constraints.append("a + b + c == 15")
    design = surrevo.design(
        bounds=BOUNDS, constraints=constraints, steps=dict.fromkeys(BOUNDS, step), count=8
    )
    assert design.eval(f"{constraints[0]} * (1 + {1e-9 if '<' in constraint else -1e-9})").all()
    assert len(design.drop_duplicates()) >= 6
    assert not is_mixture or design.sum(axis=1).tolist() == pytest.approx([15] * 8)
