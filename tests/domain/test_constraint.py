"""The `Constraint` protocol, as an extension point."""

from dataclasses import dataclass

import numpy as np

from surrevo.domain.box_space import BoxSpace, Dimension
from surrevo.feasibility.repair import round_to_feasible


def test_custom_constraint_is_satisfied_after_rounding():
    @dataclass
    class SineConstraint:
        text, names = "b >= 5 + sin(a)", frozenset("ab")

        def compute_violation(self, values):
            return np.maximum(5 + np.sin(values["a"]) - values["b"], 0)

    space = BoxSpace(
        [Dimension(name, 0, 10, 0.01, is_continuous=True) for name in "ab"], [SineConstraint()]
    )
    a, b = round_to_feasible(space, np.array([2.0, 1.0]))
    assert b >= 5 + np.sin(a)
