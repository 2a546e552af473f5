"""Pareto dominance."""

from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from surrevo.domain.objective import find_pareto_indices


@given(arrays(float, st.tuples(st.integers(0, 12), st.integers(1, 3)), elements=st.integers(0, 4)))
def test_pareto_rows_dominate_all_others_and_not_each_other(losses):
    front = losses[find_pareto_indices(losses)]
    assert all((front <= row).all(axis=1).any() for row in losses)
    assert all((front <= row).all(axis=1).sum() == 1 for row in front)
