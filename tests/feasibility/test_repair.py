"""Approximate projection, and exact rounding, onto the feasible set."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surrevo
from surrevo.domain.box_space import BoxSpace, Dimension
from surrevo.domain.constraint import LinearConstraint
from surrevo.feasibility.repair import project, round_to_feasible


def to_decimal_fraction(number):
    return Fraction(f"{number:.15g}")


@st.composite
def draw_feasible_space(draw):
    """Draw a space whose constraints all hold at one grid point, so that it is feasible."""
    dimensions, feasible_point = [], []
    for name in "abcde"[: draw(st.integers(1, 5))]:
        step = Fraction(draw(st.sampled_from(["0.001", "0.1", "0.25", "1", "5"])))
        is_continuous = draw(st.booleans())
        low, count = (
            step * draw(st.integers(-9, 9)),
            2000 if is_continuous else draw(st.integers(0, 30)),
        )
        bounds = float(low), float(low + count * step)
        dimensions.append(
            Dimension(name, *bounds, float(step), float(low), is_continuous and count > 0)
        )
        feasible_point.append(low + step * draw(st.integers(0, count)))
    constraints = []
    for _ in range(draw(st.integers(0, 3))):
        choices = st.sampled_from(["1", "-1", "2", "0.5", "-0.3", "0"]).map(Fraction)
        coefficients = [draw(choices) for _ in dimensions]
        if any(coefficients):
            is_equality = draw(st.booleans())
            limit = np.dot(coefficients, feasible_point) + (
                0 if is_equality else draw(st.integers(0, 3))
            )
            coefficients_by_name = {
                d.name: float(w) for d, w in zip(dimensions, coefficients, strict=True)
            }
            constraints.append(
                LinearConstraint("", coefficients_by_name, float(limit), is_equality)
            )
    return BoxSpace(dimensions, constraints)


def sample_points(space, seed, count):
    fractions = np.random.default_rng(seed).uniform(-0.3, 1.3, (count, len(space.low)))
    return space.low + fractions * space.span


@settings(max_examples=100)
@given(draw_feasible_space(), st.integers(0, 1000))
def test_rounded_point_satisfies_every_constraint_in_decimal(space, seed):
    rounded = round_to_feasible(space, sample_points(space, seed, 1)[0])
    values = {
        d.name: to_decimal_fraction(x) for d, x in zip(space.dimensions, rounded, strict=True)
    }
    for dimension in space.dimensions:
        low, step, value = (
            to_decimal_fraction(dimension.low),
            to_decimal_fraction(dimension.step),
            values[dimension.name],
        )
        assert low <= value <= to_decimal_fraction(dimension.high)
        assert dimension.is_continuous or (value - low) % step == 0
    has_continuous = space.collect("is_continuous").any()
    for constraint in space.constraints:
        total = sum(
            to_decimal_fraction(coefficient) * values[name]
            for name, coefficient in constraint.coefficients.items()
        )
        excess = total - to_decimal_fraction(constraint.limit)
        # A continuous solution such as 1/3 has no exact decimal representation.
        atol = 2e-11 * sum(map(abs, values.values())) if has_continuous else 0
        assert (abs(excess) if constraint.is_equality else excess) <= atol
    if not has_continuous:
        assert round_to_feasible(space, rounded).tolist() == rounded.tolist()


@given(draw_feasible_space(), st.integers(0, 1000))
def test_projection_respects_bounds_and_reports_remaining_violation(space, seed):
    points, violation = project(space, sample_points(space, seed, 20))
    assert points == pytest.approx(np.clip(points, space.low, space.high), abs=1e-9)
    steps = ((points - space.origin) / space.step)[:, space.is_coarse]
    assert steps == pytest.approx(steps.round(), abs=1e-6)
    excess = np.abs(space.compute_excess(points @ space.matrix.T)).sum(axis=1)
    assert (excess[violation == 0] < 1e-4).all()
    assert (excess[violation > 0] > 0).all()


@pytest.mark.parametrize("step", [0.05, 0.0001])
def test_projection_makes_every_mixture_feasible(step):
    dimensions = [Dimension(f"x{j}", 0.0, 0.6, step, is_continuous=step < 0.01) for j in range(12)]
    space = BoxSpace(
        dimensions, [LinearConstraint("", {d.name: 1.0 for d in dimensions}, 1.0, is_equality=True)]
    )
    points, violation = project(space, sample_points(space, 0, 200))
    assert not violation.any()
    assert points.sum(axis=1) == pytest.approx(1)
    assert len(np.unique(points.round(6), axis=0)) > 190


def test_continuous_dimensions_gain_digits_to_satisfy_an_equality():
    dimensions = [Dimension(name, 0.0, 1.0, 0.001, is_continuous=True) for name in "ab"]
    space = BoxSpace(
        dimensions, [LinearConstraint("", {"a": 1, "b": 1}, 0.1234567, is_equality=True)]
    )
    assert sum(
        map(to_decimal_fraction, round_to_feasible(space, np.array([0.5, 0.5])))
    ) == Fraction("0.1234567")


def test_strict_inequality_excludes_its_limit():
    dimensions = [Dimension(name, 0.0, 9.0) for name in "ab"]
    space = BoxSpace(dimensions, [LinearConstraint("", {"a": 1, "b": 1}, 8.0, is_strict=True)])
    assert round_to_feasible(space, np.array([4.0, 4.0])).sum() == 7


def make_integer_equality_options():
    """Return options for 12 integer parameters with two equalities that have few solutions."""
    rng, names = np.random.default_rng(1), [f"x{k}" for k in range(12)]
    coefficients, solution = rng.integers(1, 100, (2, 12)), rng.integers(0, 10, 12)
    sums = [" + ".join(map("{} * {}".format, row, names, strict=True)) for row in coefficients]
    return {
        "bounds": dict.fromkeys(names, (0, 9)),
        "steps": dict.fromkeys(names, 1),
        "constraints": list(map("{} == {}".format, sums, coefficients @ solution, strict=True)),
    }


def test_design_solves_equalities_with_few_integer_solutions():
    options = make_integer_equality_options()
    design = surrevo.design(**options, count=1)
    assert all(design.eval(constraint).all() for constraint in options["constraints"])


def test_solver_timeout_reports_unknown_feasibility(monkeypatch):
    monkeypatch.setattr("surrevo.feasibility.milp.TIMEOUT_SECONDS", 0.0)
    with pytest.raises(surrevo.InputError, match=r"cannot tell whether .* gave up"):
        surrevo.design(**make_integer_equality_options())


def test_constraint_rejected_by_the_solver_raises_input_error():
    bounds, steps = {"a": (0, 9), "b": (0, 9)}, {"a": 1, "b": 1}
    with pytest.raises(surrevo.InputError, match="differ too much in size"):
        surrevo.design(bounds=bounds, steps=steps, constraints="1e18 * a + b == 2.5e18")


@pytest.mark.usefixtures("jvm")
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_conflict_with_a_fixed_parameter_raises_without_a_warning():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((30, 2)).round(4), columns=["p", "q"])
    table["kind"] = rng.choice(["A", "B"], len(table))
    table["y"] = table.p + table.q + rng.normal(0, 0.05, len(table))
    with pytest.raises(surrevo.InputError, match=r"conflict: p \+ q <= 1"):
        surrevo.suggest(
            table, maximize="y", fixed={"p": 0.9}, bounds={"q": (0.3, 1)}, constraints="p + q <= 1"
        )
