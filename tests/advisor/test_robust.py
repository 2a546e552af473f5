"""Robust optimisation over tolerances and nuisance ranges."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import InputError


def compute_narrow_and_broad_peaks(frame):
    return 1.3 * np.exp(-(((frame.a - 0.2) / 0.05) ** 2)) + np.exp(-(((frame.a - 0.7) / 0.2) ** 4))


@pytest.fixture(scope="module")
def two_peak_model(simulate):
    return surrevo.fit(simulate(compute_narrow_and_broad_peaks, "a", 70, 0.01), "y")


def test_tolerance_prefers_broad_peak_to_higher_narrow_peak(two_peak_model):
    nominal, robust = (
        two_peak_model.suggest(maximize="y", tolerance={"a": tolerance}, explore=False, count=1)
        for tolerance in (0, 0.1)
    )
    assert nominal.table.a[0] == pytest.approx(0.2, abs=0.02)
    assert robust.table.a[0] == pytest.approx(0.7, abs=0.05)
    assert "To hold over: a ± 0.1" in robust.explain()
    assert two_peak_model.suggest(maximize="y", tolerance={"a": 0.1}).table.a[0] > 0.5


def test_feasibility_probability_is_feasible_fraction_of_tolerance(two_peak_model):
    candidates = pd.DataFrame({"a": [0.2, 0.58, 0.7]})
    result = two_peak_model.suggest(
        require="y >= 0.8", tolerance={"a": 0.1}, candidates=candidates, explore=False
    )
    offsets = np.linspace(-0.1, 0.1, 999)
    expected = [
        (compute_narrow_and_broad_peaks(pd.DataFrame({"a": a + offsets})) >= 0.8).mean()
        for a in result.table.a
    ]
    assert result.table.a.tolist() == [0.7, 0.58, 0.2]
    assert result.table.chance.tolist() == pytest.approx(expected, abs=0.08)


def test_point_is_feasible_over_nuisance_range(simulate):
    table = simulate(lambda frame: frame.a, "ah", 60, 0.01).eval("z = a + h")
    model = surrevo.fit(table, ["y", "z"], nuisance="h")
    for high in 0.4, 0.8:
        result = model.suggest(maximize="y", require="z <= 1.2", bounds={"h": (0.1, high)}, count=1)
        assert 1.1 < result.table.a[0] + high < 1.21
        assert "outside your limits" not in result.explain()


@pytest.mark.parametrize(
    ("tolerance", "message"),
    [({"a": -1}, "at least 0"), ({"y": 1}, "is the result"), ({"a": "much"}, "takes a number")],
)
def test_invalid_tolerance_raises_input_error(two_peak_model, tolerance, message):
    with pytest.raises(InputError, match=message):
        two_peak_model.suggest(maximize="y", tolerance=tolerance)


def test_failure_probability_is_averaged_over_tolerance(simulate):
    table = simulate(lambda frame: frame.a, "a", 80, 0.005).astype({"y": object})
    table.loc[table.a > 0.7, "y"] = "failed"
    model, near_boundary = surrevo.fit(table, "y"), pd.DataFrame({"a": [0.6]})
    probabilities = [
        model.suggest(require="y >= 0.1", candidates=near_boundary, **options).table.chance[0]
        for options in ({}, {"tolerance": {"a": 0.3}})
    ]
    assert probabilities[1] == pytest.approx(2 / 3, abs=0.1)
    assert probabilities[0] > probabilities[1] + 0.1


def test_failure_probability_depends_on_given_nuisance(simulate):
    table = simulate(lambda frame: frame.a, "ah", 80, 0.005).astype({"y": object})
    table.loc[table.h > 0.7, "y"] = "failed"
    model = surrevo.fit(table, "y", nuisance="h")
    dry, unknown, humid = (
        model.suggest(require="y >= 0.3", count=1, fixed=fixed).table.chance[0]
        for fixed in ({"h": 0.2}, {}, {"h": 0.95})
    )
    assert humid < 0.3 < 0.6 < unknown < dry


def test_number_without_percent_sign_is_rejected_for_percent_column(simulate):
    table = simulate(lambda frame: frame.a + frame.b).round(2)
    model = surrevo.fit(table.assign(a=(30 * table.a).map("{:.1f}%".format)), "y")
    for options in ({"tolerance": {"a": 1}}, {"constraints": "a * b <= 12"}):
        with pytest.raises(InputError, match="holds percentages"):
            model.suggest(maximize="y", **options)
    for constraint in ("a * b <= 12%", "a * b <= 0.12"):
        first = model.suggest(maximize="y", constraints=constraint, count=1).table.iloc[0]
        assert 0.1 < first.a * first.b <= 0.12
