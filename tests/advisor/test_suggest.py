"""The batches of `suggest` are feasible, near-optimal, diverse and reproducible."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

import surrevo
from surrevo import InputError
from surrevo.config.options import METHODS

pytestmark = pytest.mark.usefixtures("jvm")


def build_grid(**levels):
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


def compute_bowl_value(table):
    return float(((table.loc[0, ["a", "b", "c"]].to_numpy(float) - [0.3, 0.6, 0.5]) ** 2).sum())


def test_default_method_finds_minimum_of_quadratic(bowl_model):
    table = bowl_model.suggest(minimize="y", count=1).table
    assert list(table)[:6] == ["a", "b", "c", "y predicted", "y lower", "y upper"]
    assert compute_bowl_value(table) < 0.04**2


@pytest.mark.parametrize("method", METHODS)
def test_every_method_optimizes_given_objective(bowl, bowl_model, method):
    """An acquisition function that ignored the objective would give one point for all four."""
    suggest = partial(bowl_model.suggest, method=method, count=1)
    for value in (0.17, 0.3):
        assert compute_bowl_value(suggest(target={"y": value}).table) == pytest.approx(
            value, abs=0.04
        )
    assert compute_bowl_value(suggest(minimize="y").table) < bowl.y.quantile(0.25)
    assert compute_bowl_value(suggest(maximize="y").table) > bowl.y.median()


def test_result_is_determined_by_seed(bowl):
    first, same_seed, other_seed = (
        surrevo.suggest(bowl, minimize="y", seed=seed) for seed in (1, 1, 2)
    )
    assert str(first) == str(same_seed)
    assert first.quality != other_seed.quality
    assert not first.model.suggest(minimize="y", seed=2).table.equals(first.table)


@pytest.mark.parametrize("method", ["auto", "density"])
def test_batch_is_invariant_to_units_and_sign(bowl, method):
    def suggest_points(table, **objective):
        return surrevo.suggest(table, count=3, method=method, **objective).table[["a", "b", "c"]]

    expected = suggest_points(bowl, minimize="y")
    for y in (bowl.y + 100, bowl.y - 100, 1000 * bowl.y):
        assert suggest_points(bowl.assign(y=y), minimize="y").equals(expected)
    assert suggest_points(bowl.assign(y=-bowl.y), maximize="y").equals(expected)
    rescaled = suggest_points(bowl.assign(a=1.8 * bowl.a + 32, b=1000 * bowl.b), minimize="y")
    actual = rescaled.assign(a=(rescaled.a - 32) / 1.8, b=rescaled.b / 1000)
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-3)


def test_fixed_parameter_is_exact_and_model_uses_all_trials(simulate):
    table = simulate(lambda frame: frame.a, "a").assign(age=[3, 7, 14, 90] * 9 + [28] * 4)
    table["y"] += np.log(table.age)
    result = surrevo.suggest(table, maximize="y", fixed={"AGE": 28}, count=2)
    assert result.table.age.tolist() == [28, 28]
    assert "from 40 rows" in result.explain()
    assert result.table["y predicted"][0] == pytest.approx(table.a.max() + np.log(28), abs=0.02)
    assert result.best_measured.setting["age"] == 28


def test_target_is_reached(slope_model):
    result = slope_model.suggest(target={"y": 1.2}, count=4)
    assert (result.table.a + result.table.b).tolist() == pytest.approx([1.2] * 4, abs=0.01)
    assert not result.warnings


def test_constraints_and_predictions_apply_to_rounded_point():
    table = build_grid(a=range(7), b=range(7)).eval("y = a + b")
    batch = surrevo.suggest(table, maximize="y", constraints=["a + b <= 7.5"]).table
    assert batch.a.dtype.kind == "i"
    assert (batch.a + batch.b).tolist() == [7] * 5
    assert batch["y predicted"].tolist() == pytest.approx([7] * 5, abs=0.01)


@pytest.mark.parametrize("levels", [[1, 2, 3], ["low", "mid", "high"]])
def test_exhausted_space_gives_smaller_batch(levels):
    table = build_grid(a=levels, b=levels).assign(y=[1, 2, 3, 2, 3, 4, 3, 4, 5.5])
    result = surrevo.suggest(table, maximize="y", count=10)
    assert len(result.table) == len(result.table[["a", "b"]].drop_duplicates()) == 9
    assert "Only 9 different recipes" in result.explain()


def test_batch_is_diverse_in_relevant_parameters(slope_model):
    batch = slope_model.suggest(maximize="y", explore=False).table
    assert pdist(batch[["a", "b"]], "chebyshev").min() > 0.11
    assert batch["y predicted"].is_monotonic_decreasing
    assert batch.a[0] + batch.b[0] > 1.9


def test_optimum_on_bound_is_not_rounded_outside_bounds(slope_model):
    bounds = {"a": (0.1, 0.77777777), "b": (0.12345678, 2 / 3)}
    for seed in range(20):
        objective = {"maximize": "y"} if seed % 2 else {"minimize": "y"}
        point = slope_model.suggest(**objective, bounds=bounds, count=1, seed=seed).table.iloc[0]
        for name, (low, high) in bounds.items():
            assert low <= point[name] <= high
            assert point[name] == pytest.approx(high if seed % 2 else low, abs=0.002)


def test_fixing_all_parameters_gives_one_point(slope_model):
    table = slope_model.suggest(maximize="y", fixed={"a": 0.25, "b": 0.5, "c": 0.5}).table
    assert table["y predicted"].tolist() == pytest.approx([0.75], abs=0.01)


def test_categorical_parameter_is_optimized_or_fixed(simulate):
    table = simulate(lambda frame: -((frame.a - 0.5) ** 2), "a", 45).assign(
        solvent=["A", "B", "C"] * 15
    )
    model = surrevo.fit(table.assign(y=table.y + (table.solvent == "B")), "y", settable="solvent")
    assert model.suggest(maximize="y", count=1).table.solvent.tolist() == ["B"]
    fixed = model.suggest(maximize="y", fixed={"solvent": "c"}, count=2).table
    assert fixed.solvent.tolist() == ["C", "C"]
    # The density of a categorical parameter is degenerate, but the best level must still win.
    assert model.suggest(maximize="y", method="density-input", count=1).table.solvent[0] == "B"


def test_numeric_column_can_be_categorical(simulate):
    table = simulate(lambda frame: frame.a, "a").assign(catalyst=[3, 17, 40, 41] * 10)
    table["y"] += table.catalyst == 17
    batch = surrevo.suggest(table, maximize="y", categories="catalyst").table
    assert batch.catalyst[0] == 17
    assert set(batch.catalyst) <= {3, 17, 40, 41}


def test_default_method_stays_in_applicability_domain(simulate):
    """(a, b) = (1, 0) is within both marginal ranges, but a and b are strongly correlated."""
    table = simulate(lambda frame: frame.a, rows=80)
    table["b"] = table.a + 0.2 * (table.b - 0.5)
    table["y"] = table.a - table.b + np.random.default_rng(1).normal(0, 0.03, 80)
    model = surrevo.fit(table, "y")
    points = model.suggest(maximize="y").table
    assert (points.a - points.b).between(0.05, 0.25).all()
    corner = model.suggest(maximize="y", fixed={"a": 0.95, "b": 0.05})
    assert corner.table.support.tolist() == ["poor"]
    assert "Far from every experiment" in corner.warnings[0]


def test_outcome_spanning_decades_is_modelled_on_log_scale(simulate):
    table = simulate(
        lambda frame: np.exp(12 * ((frame.a - 0.3) ** 2 + (frame.b - 0.6) ** 2)), rows=60
    )
    result = surrevo.suggest(table, minimize="y", count=1)
    assert result.table.loc[0, ["a", "b"]].tolist() == pytest.approx([0.3, 0.6], abs=0.03)
    assert result.table["y lower"][0] > 0
    assert "log scale" in result.explain()
    negated = surrevo.suggest(table.assign(y=5 - 10 * table.y), maximize="y", count=1)
    assert negated.table[["a", "b"]].equals(result.table[["a", "b"]])


def test_candidates_are_filtered_by_constraints_and_not_rounded(slope_model):
    candidates = pd.DataFrame(
        {"B": [0.1, 0.9, 0.5, 0.5, 0.71234567, None], "a": [0.1, 0.9, 0.5, 0.5, 0.7, 1]},
        index=list("uvwxyz"),
    )
    result = slope_model.suggest(
        maximize="y",
        candidates=candidates,
        fixed={"c": 0.5},
        constraints="a + b <= 1.5",
        explore=False,
    )
    assert result.table["candidate row"].tolist() == ["y", "w", "u"]
    assert result.table.b[0] == 0.71234567
    assert "(row z); 1 outside the limits" in result.explain()
    with pytest.raises(InputError, match="lack a column for c"):
        slope_model.suggest(maximize="y", candidates=candidates)
    with pytest.raises(InputError, match="no candidate is left"):
        slope_model.suggest(maximize="y", candidates=candidates.assign(c=0), bounds={"a": (2, 3)})


def test_custom_regressor_supplies_predictions(bowl, tmp_path):
    regressor = LinearRegression()
    result = surrevo.suggest(bowl, minimize="y", model=regressor, count=2)
    assert not hasattr(regressor, "coef_")
    expected = regressor.fit(bowl[["a", "b", "c"]], bowl.y).predict(result.table[["a", "b", "c"]])
    assert result.table["y predicted"].tolist() == pytest.approx(expected, abs=1e-6)
    with pytest.raises(InputError, match="pickle"):
        result.model.save(tmp_path / "model.json")

    first, second = (surrevo.fit(bowl, "y", model=ExtraTreesRegressor(5)) for _ in range(2))
    assert first.quality == second.quality
