"""Perturbing a point under a mixture constraint."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo.domain.constraint import LinearConstraint
from surrevo.domain.perturbation import ConstrainedPerturbation


@given(st.lists(st.floats(1, 50), min_size=3, max_size=3), st.floats(0, 0.99))
def test_perturbation_preserves_sum_and_other_proportions(components, fraction):
    constraint = LinearConstraint(
        "", {"a": 1.0, "b": 1.0, "c": 1.0}, sum(components), is_equality=True
    )
    [[a, b, c, d]] = ConstrainedPerturbation("abcd", [constraint], [])(
        np.array([[*components, 7]]), {0: fraction * constraint.limit}
    )
    assert (a + b + c, b / c, d) == pytest.approx(
        (constraint.limit, components[1] / components[2], 7)
    )
