from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo.surrogate import (
    ALL_MODES,
    MODES,
    Gaussian,
    Goal,
    Surrogate,
    SvrSettings,
    adjust,
    fit_svr,
)

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(200, 2)), np.ones(200)])
SUM = SimpleNamespace(predict=lambda x: x[:, 0] + x[:, 1])


@pytest.fixture(scope="module")
def exact_surrogate(jvm):
    return Surrogate(SUM, X, SUM.predict(X))


def test_equations_4_and_5():
    assert adjust(np.array([8.0]), np.array([0.25])) == pytest.approx(8 * 0.5 + 0.75 * 16)
    assert adjust(np.array([8.0]), np.array([0.125]), r=3, s=1) == pytest.approx(8 * 0.5 + 7)


@given(st.floats(0, 1e6), st.floats(1e-6, 1), st.floats(1, 9), st.floats(1, 9))
def test_adjustment_is_neutral_at_full_density_and_keeps_the_order(value, p, r, s):
    assert adjust(value, 1.0, r, s) == value
    assert adjust(value, p, r, s) <= adjust(value + 1, p, r, s)


@pytest.mark.parametrize("name", ALL_MODES)
@pytest.mark.parametrize("rows", [0, 1, 7])
def test_every_mode_gives_one_finite_value_per_point(jvm, name, rows):
    y = SUM.predict(X)
    surrogate = Surrogate(fit_svr(X, y, SvrSettings(Gaussian(2))), X, y)
    points = 30 * X[:rows]
    values = ALL_MODES[name](surrogate, Goal(1, truth=SUM.predict))(points)
    assert values.shape == (rows,)
    assert (np.isfinite(values) & (values >= 0)).all()


def test_only_the_input_density_penalises_a_point_far_from_the_data(exact_surrogate):
    near_and_far = np.array([[0.0, 0, 1], [50, -50, 1]])
    assert MODES["density"](exact_surrogate, Goal(2))(near_and_far) == pytest.approx([2, 2])
    assert MODES["density-input"](exact_surrogate, Goal(2))(near_and_far) == pytest.approx(
        [2, 1e12], 1e-5
    )


def test_the_two_readings_adjust_the_distance_or_the_value(exact_surrogate):
    point, goal = np.array([[2.0, 1.5, 1]]), Goal(5, r=3, s=1)
    (p,) = exact_surrogate.output_support(np.array([3.5]))
    assert 0.01 < p < 0.9
    penalty = (1 - p) / p
    assert MODES["density"](exact_surrogate, goal)(point) == pytest.approx(
        1.5 * np.cbrt(p) + penalty
    )
    assert MODES["density-value"](exact_surrogate, goal)(point) == pytest.approx(
        abs(3.5 * np.cbrt(p) + penalty - 5)
    )


def test_the_other_readings_follow_their_formulas_on_smiles_density(jvm, exact_surrogate):
    def compute_kde(samples, value):
        return jvm("smile.stat.distribution.KernelDensity")(samples.tolist()).p(value)

    point, span = np.array([[2.0, 1.5, 1]]), np.ptp(exact_surrogate.y)
    output = compute_kde(exact_surrogate.y, 3.5) + 1 / span
    inputs = np.sqrt(
        np.prod([compute_kde(X[:, j], point[0, j]) + 1 / np.ptp(X[:, j]) for j in (0, 1)])
    )
    for name, p in {
        "density-divided": compute_kde(exact_surrogate.y, 3.5) / span,
        "authors-output": output,
        "authors-input": inputs,
        "authors-both": output * inputs,
    }.items():
        expected = 1.5 * np.cbrt(p) + (1 - p) / p
        assert ALL_MODES[name](exact_surrogate, Goal(5, r=3, s=1))(point) == pytest.approx(
            expected
        ), name


def test_the_control_prefers_dense_inputs_without_model_or_target(exact_surrogate):
    without_model, points = (
        Surrogate(None, exact_surrogate.x, exact_surrogate.y),
        np.outer([0, 2, 3, 50], [1, 1, 0]),
    )
    values = ALL_MODES["control"](without_model, Goal(0))(points)
    assert (np.diff(values) > 0).all()
    assert values.tolist() == ALL_MODES["control"](without_model, Goal(99))(points).tolist()


@pytest.mark.parametrize(("name", "message"), [("standard", "true function"), ("interval", "SVR")])
def test_a_mode_names_its_missing_requirement(exact_surrogate, name, message):
    with pytest.raises(ValueError, match=message):
        MODES[name](exact_surrogate, Goal(0))
