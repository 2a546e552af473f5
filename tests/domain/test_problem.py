"""A `Problem` validates itself on construction, and checks points against its limits."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo import InputError
from surrevo.config.declared_problem import parse_declared_problem
from surrevo.domain.constraint import LinearConstraint
from surrevo.domain.derived import LookupParameter
from surrevo.domain.objective import Objective, OutcomeConstraint
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter
from surrevo.domain.problem import Problem

PARAMETERS = tuple(Parameter(name, 0, 10) for name in "abc")
OUTCOMES = tuple(Outcome(f"y{k}") for k in range(12))
SIGNS = st.sampled_from([-1, 0, 1])


def parse_problem(**options):
    options |= {"maximize": "y", "bounds": dict.fromkeys("ab", (0, 10))}
    return parse_declared_problem(options, is_rounded=False)[0]


@given(st.lists(st.sampled_from(OUTCOMES), min_size=1, max_size=7, unique=True), st.data())
def test_outcome_has_at_most_one_objective(outcomes, data):
    objectives = tuple(Objective(outcome.name, data.draw(SIGNS)) for outcome in outcomes)
    assert Problem(PARAMETERS, OUTCOMES, objectives).objective_count == len(outcomes)
    duplicate = Objective(data.draw(st.sampled_from(outcomes)).name, data.draw(SIGNS))
    with pytest.raises(InputError) as error:
        Problem(PARAMETERS, OUTCOMES, tuple(data.draw(st.permutations([*objectives, duplicate]))))
    assert error.value.column == duplicate.outcome


@given(st.integers(0, 12), st.booleans())
def test_objective_count_including_cost_is_at_most_eight(count, has_cost):
    objectives = tuple(Objective(outcome.name, 1) for outcome in OUTCOMES[:count])
    cost = parse_problem(cost="a + b").cost if has_cost else None
    if (expected := count + has_cost) <= 8:
        assert Problem(PARAMETERS, OUTCOMES, objectives, cost=cost).objective_count == expected
    else:
        with pytest.raises(InputError, match="8") as error:
            Problem(PARAMETERS, OUTCOMES, objectives, cost=cost)
        assert error.value.value == expected


@given(st.sets(st.sampled_from("abc"), min_size=1), st.sampled_from("abc"))
def test_constraint_must_not_involve_nuisance(names, nuisance):
    parameters = tuple(replace(each, is_nuisance=each.name == nuisance) for each in PARAMETERS)
    constraints = (LinearConstraint("sum <= 5", dict.fromkeys(names, 1.0), 5),)
    if nuisance in names:
        with pytest.raises(InputError) as error:
            Problem(parameters, OUTCOMES, constraints=constraints)
        assert (error.value.option, error.value.column) == ("constraints", nuisance)
    else:
        assert Problem(parameters, OUTCOMES, constraints=constraints).constraints == constraints


@given(st.floats(0, 5))
def test_derived_parameter_must_not_have_tolerance(tolerance):
    problem = parse_problem(derived={"product": "a * b"})

    def set_tolerance(name):
        parameters = tuple(
            replace(each, tolerance=tolerance) if each.name == name else each
            for each in problem.parameters
        )
        return replace(problem, parameters=parameters)

    assert set_tolerance("a").tolerances == {problem.indices["a"]: tolerance}
    with pytest.raises(InputError) as error:
        set_tolerance("product")
    assert (error.value.option, error.value.column) == ("tolerance", "product")


@given(st.integers(0, 20), st.integers(1, 4), st.integers(0, 10))
def test_is_allowed_applies_bounds_steps_fixed_values_and_constraints(limit, step, fixed_value):
    parameters = (
        Parameter("a", 0, 10, bounds=(2, 8)),
        Parameter("b", 0, 10, step=step),
        Parameter("c", 0, 10, fixed_value=fixed_value),
    )
    constraint = LinearConstraint("a + b <= limit", {"a": 1.0, "b": 1.0}, limit)
    a, b, c = columns = np.indices((11, 11, 11), float).reshape(3, -1)
    expected = (a >= 2) & (a <= 8) & (b % step == 0) & (c == fixed_value) & (a + b <= limit)
    actual = Problem(parameters, OUTCOMES, constraints=(constraint,)).is_allowed(columns.T)
    np.testing.assert_array_equal(actual, expected)


def test_parameter_names_must_be_distinct():
    with pytest.raises(InputError) as error:
        Problem((*PARAMETERS, Parameter("b", 0, 1)), OUTCOMES)
    assert error.value.column == "b"


@pytest.mark.parametrize(
    ("parts", "option"),
    [
        ({"objectives": (Objective("y0", 1), Objective("q", 1))}, None),
        ({"outcome_constraints": (OutcomeConstraint("q", low=0),)}, None),
        ({"constraints": (LinearConstraint("a + q <= 5", {"a": 1, "q": 1}, 5),)}, "constraints"),
        ({"derived": (LookupParameter("q", "a", np.ones(1), np.ones(1)),)}, "derived"),
        ({"derived": (LookupParameter("a", "q", np.ones(1), np.ones(1)),)}, "derived"),
    ],
)
def test_unknown_name_is_refused(parts, option):
    with pytest.raises(InputError, match="'q'") as error:
        Problem(PARAMETERS, OUTCOMES, **parts)
    assert (error.value.option, error.value.column) == (option, "q")
