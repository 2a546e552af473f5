"""The contract of every linear and disjunctive constraint: violation, MILP rows and repair."""

import itertools

import numpy as np
import pytest

from surrevo.config.parser import parse_constraints
from surrevo.config.schema import ColumnSchema
from surrevo.domain.box_space import BoxSpace, Dimension
from surrevo.domain.parameter import Parameter
from surrevo.feasibility.milp import solve_nearest_steps
from surrevo.feasibility.repair import project, round_to_feasible

PREDICATES = {
    "a + b + c == 6": lambda a, b, c, kind: a + b + c == 6,
    "a - 2 * b < 1": lambda a, b, c, kind: a - 2 * b < 1,
    "nonzero(a, b, c) <= 1": lambda a, b, c, kind: np.count_nonzero([a, b, c]) <= 1,
    "nonzero(a, b, c) == 2": lambda a, b, c, kind: np.count_nonzero([a, b, c]) == 2,
    "a == 0 or a >= 3": lambda a, b, c, kind: a == 0 or a >= 3,
    "a != 2": lambda a, b, c, kind: a != 2,
    "kind != L2": lambda a, b, c, kind: kind != 1,
    "kind == 'P(Ph)3' or b > 2 and c <= 1": lambda a, b, c, kind: kind == 2 or (b > 2 and c <= 1),
}
GRID = np.array(list(itertools.product(range(5), range(5), range(5), range(3))), float)

pytestmark = pytest.mark.parametrize("text", PREDICATES)


@pytest.fixture
def space(text):
    parameters = [
        *(Parameter(name, 0, 4) for name in "abc"),
        Parameter("kind", 0, 2, ("L1", "L2", "P(Ph)3")),
    ]
    schema = ColumnSchema([parameter.name for parameter in parameters], parameters, [], {})
    dimensions = [
        Dimension(p.name, p.low, p.high, is_categorical=bool(p.levels)) for p in parameters
    ]
    return BoxSpace(dimensions, parse_constraints(text, schema))


def test_violation_is_zero_exactly_at_feasible_points(text, space):
    values = space.split_by_name(GRID)
    violation = sum(constraint.compute_violation(values) for constraint in space.constraints)
    assert (violation == 0).tolist() == [PREDICATES[text](*point) for point in GRID]
    assert {constraint.text for constraint in space.constraints} == {text}


def test_milp_returns_the_nearest_feasible_point(text, space):
    feasible_points = GRID[[PREDICATES[text](*point) for point in GRID]]
    for point in GRID[::23]:
        actual = solve_nearest_steps(
            space, point, space.step, is_integer=space.is_free, max_steps=space.span
        )
        assert PREDICATES[text](*actual)
        expected_distance = (np.abs(feasible_points - point) / space.span).sum(axis=1).min()
        assert (np.abs(actual - point) / space.span).sum() == pytest.approx(expected_distance)


def test_repair_satisfies_the_constraint_and_preserves_feasible_points(text, space):
    points, violation = project(space, GRID)
    assert all(PREDICATES[text](*point) for point in points[violation == 0])
    assert (violation == 0).mean() > 0.7
    for point in GRID[::7]:
        rounded = round_to_feasible(space, point)
        assert PREDICATES[text](*rounded)
        assert (rounded == point).all() == PREDICATES[text](*point)
