"""The `SearchSpace` contract, over `BoxSpace` and `FiniteSpace` built from the same problem."""

import itertools
from typing import get_protocol_members

import numpy as np
import pytest

from surrevo import InputError
from surrevo.config.declared_problem import parse_declared_problem
from surrevo.domain.search_space import SearchSpace
from surrevo.domain.space_builder import InferredConstraints
from surrevo.feasibility.spaces import build_feasible_space, build_finite_space

OPTIONS = {
    "maximize": "y",
    "bounds": {"a": (0, 4), "b": (1, 3)},
    "levels": {"solvent": ["P", "Q", "R"]},
    "derived": {"ratio": "a / b"},
}


def parse_problem(**options):
    return parse_declared_problem(OPTIONS | options, is_rounded=False)[0]


def encode_point(problem, a, b, solvent):
    values = {"a": a, "b": b, "solvent": solvent, "ratio": a / b}
    return np.array([values[name] for name in problem.indices], float)


def create_box_space(problem):
    return build_feasible_space(problem, InferredConstraints(), None)


def create_finite_space(problem):
    """Return the space of an integer grid that extends beyond the bounds of a and b."""
    grid = itertools.product(range(-1, 6), range(1, 5), range(3))
    points = np.array([encode_point(problem, *values) for values in grid])
    return build_finite_space(problem, InferredConstraints(), points, range(len(points)))[0]


@pytest.fixture(params=[create_box_space, create_finite_space], ids=["box", "finite"])
def create_space(request):
    return request.param


def test_implements_every_protocol_member(create_space):
    space = create_space(parse_problem())
    assert get_protocol_members(SearchSpace) <= set(dir(space))
    assert space.is_finite is (create_space is create_finite_space)


def test_extent_matches_declared_bounds(create_space):
    space = create_space(problem := parse_problem())
    indices = [problem.indices[name] for name in ("a", "b", "solvent")]
    assert space.low.shape == space.high.shape == (4,)
    assert space.low[indices].tolist() == [0, 1, 0]
    assert space.high[indices].tolist() == [4, 3, 2]


def test_fixed_parameter_has_zero_extent(create_space):
    space = create_space(problem := parse_problem(fixed={"b": 2}))
    assert space.low[problem.indices["b"]] == space.high[problem.indices["b"]] == 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [0, 1, 2]), ({"fixed": {"solvent": "Q"}}, [1])],
)
def test_list_levels_returns_allowed_level_indices(create_space, options, expected):
    space = create_space(problem := parse_problem(**options))
    assert space.list_levels(problem.indices["solvent"]).tolist() == expected


def test_constraints_reject_exactly_the_infeasible_points(create_space):
    space = create_space(problem := parse_problem(constraints="a + b <= 5"))
    x = np.array([encode_point(problem, a, 2, 0) for a in (1, 3, 4)])
    values = dict(zip(problem.indices, x.T, strict=True))
    violations = sum(constraint.compute_violation(values) for constraint in space.constraints)
    assert (violations > 0).tolist() == [False, False, True]


def test_derived_parameters_are_exposed(create_space):
    [derived] = create_space(parse_problem()).derived
    assert derived.name == "ratio"
    assert derived.evaluate({"a": np.array([3.0]), "b": np.array([2.0])}).tolist() == [1.5]


def test_only_members_can_be_replicated(create_space):
    space = create_space(problem := parse_problem())
    assert space.can_replicate(encode_point(problem, 3, 2, 1))
    assert space.can_replicate(encode_point(problem, 2.5, 2, 1)) is not space.is_finite


def test_empty_space_raises_input_error(create_space):
    problem = parse_problem(constraints="a + b >= 8")
    with pytest.raises(InputError, match=r"conflict|no candidate is left"):
        create_space(problem)
