"""`suggest` on mixtures, with sum, cardinality and disjunctive constraints."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import InputError

pytestmark = pytest.mark.usefixtures("jvm")


@pytest.fixture(scope="module")
def mixture_model():
    rng = np.random.default_rng(0)
    table = pd.DataFrame((100 * rng.dirichlet(np.ones(4), 50)).round(1), columns=list("abcd"))
    table = table.assign(d=(100 - table.a - table.b - table.c).round(1).abs())
    table = table.assign(temp=rng.integers(20, 90, 50), ligand=rng.choice(["L1", "L2", "L3"], 50))
    y = (
        5 * (table.ligand == "L3")
        - ((table[list("abcd")] - [40, 30, 20, 10]) ** 2).sum(axis=1) / 200
    )
    return surrevo.fit(table.assign(y=y + table.temp / 30 + rng.normal(0, 0.1, 50)), "y")


@pytest.mark.parametrize("explore", [True, False])
def test_mixture_constraints_hold_after_rounding(mixture_model, explore):
    constraints = ["nonzero(a, b, c, d) <= 3", "c == 0 or c >= 25", "ligand != L3", "a <= 1.2 * b"]
    table = mixture_model.suggest(
        maximize="y",
        constraints=constraints,
        levels={"temp": [25, 60, 72.5]},
        same="temp",
        explore=explore,
    ).table
    components = table[list("abcd")]
    assert components.sum(axis=1).tolist() == pytest.approx([100] * 5, abs=1e-9)
    assert ((components != 0).sum(axis=1) <= 3).all()
    assert ((table.c == 0) | (table.c >= 25)).all()
    assert (table.a <= 1.2 * table.b).all()
    assert "L3" not in set(table.ligand)
    assert set(table.temp) == {72.5}


@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        (
            ["temp <= 80", "nonzero(a, b) <= 1", "a >= 5", "b >= 5"],
            "nonzero(a, b) <= 1; a >= 5; b >= 5",
        ),
        (["a == 0 or a >= 25", "b <= 50", "5 <= a <= 20"], "a == 0 or a >= 25; 5 <= a <= 20"),
        (
            ["ligand != L1", "ligand != L2", "ligand != L3"],
            "ligand != L1; ligand != L2; ligand != L3",
        ),
    ],
)
def test_conflict_error_lists_conflicting_constraints(mixture_model, constraints, expected):
    with pytest.raises(InputError) as error:
        mixture_model.suggest(maximize="y", constraints=constraints)
    assert f"conflict: {expected}" in str(error.value)


def test_ingredient_is_zero_or_at_least_its_observed_minimum(simulate):
    table = simulate(lambda frame: 0, rows=40)
    table["b"] = np.where(table.b < 0.4, 0, 100 * table.b).round(1)
    table["y"] = table.a - (table.b - 8) ** 2 / 5000
    doses = surrevo.suggest(table, maximize="y", count=8, inputs=["a", "b"]).table.b
    assert ((doses == 0) | (doses >= 40)).all()


def simulate_six_components(noise_std):
    """The grid point nearest to the optimum is worse than it by 0.0018."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.multinomial(10, [1 / 6] * 6, 70) / 10, columns=list("abcdef"))
    y = (table.a - 0.33) ** 2 + (table.b - 0.27) ** 2 + 0.1 * table.c
    return table.assign(y=y + rng.normal(0, noise_std, len(y)))


def test_inferred_step_is_refined_for_clear_gain_and_sum_is_kept():
    points = surrevo.suggest(simulate_six_components(0), minimize="y").table[list("abcdef")]
    assert points.iloc[0, :3].tolist() == [0.33, 0.27, 0]
    assert (points * 100).round().sum(axis=1).tolist() == [100] * 5
    assert set(points.iloc[1:].to_numpy().ravel()) <= {k / 10 for k in range(11)}


@pytest.mark.parametrize(("steps", "noise_std"), [(None, 0.004), (dict.fromkeys("abcdef", 0.1), 0)])
def test_six_components_keep_sum_and_steps(steps, noise_std):
    result = surrevo.suggest(simulate_six_components(noise_std), minimize="y", steps=steps)
    points = result.table[list("abcdef")].to_numpy()
    assert set(points.ravel()) <= {k / 10 for k in range(11)}
    assert (points * 10).round().sum(axis=1).tolist() == [10] * 5
    assert points[0, :3].tolist() == [0.3, 0.3, 0]
    assert "Every row obeys a + b + c + d + e + f == 1" in result.explain()


def test_twelve_components_keep_sum_and_inequality():
    fractions = np.random.default_rng(0).dirichlet(np.ones(12), 80)
    table = pd.DataFrame(fractions).add_prefix("f").assign(y=fractions @ np.arange(12))
    batch = surrevo.suggest(table, maximize="y", constraints="f11 <= 2 * f0", count=3).table
    points = batch.iloc[:, :12].to_numpy()
    assert points.sum(axis=1) == pytest.approx([1] * 3, abs=1e-12)
    assert (points >= 0).all()
    assert (batch.f11 <= 2 * batch.f0).all()
    assert (points @ np.arange(12) > table.y.max()).all()
