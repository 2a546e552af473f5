"""`suggest` with several objectives, and with outcome constraints."""

import numpy as np
import pytest

import surrevo
from surrevo import InputError
from surrevo.domain.objective import find_pareto_indices

pytestmark = pytest.mark.usefixtures("jvm")


@pytest.fixture(scope="module")
def reaction_table(simulate):
    """A table whose Pareto set is b = 0.5 and 0.2 <= a <= 0.8."""
    table = simulate(
        lambda frame: 80 - 60 * (frame.a - 0.8) ** 2 - 40 * (frame.b - 0.5) ** 2, noise=0.3
    )
    noise = np.random.default_rng(1).normal(0, 0.03, len(table))
    return table.assign(impurity=1 + 8 * (table.a - 0.2) ** 2 + 4 * (table.b - 0.5) ** 2 + noise)


@pytest.fixture(scope="module")
def reaction_model(reaction_table):
    return surrevo.fit(reaction_table, ["y", "impurity"])


def test_exploitation_points_spread_along_pareto_front(reaction_model):
    result = reaction_model.suggest(maximize="y", minimize="impurity", explore=False)
    prediction_columns = [
        f"{name} {suffix}"
        for name in ("y", "impurity")
        for suffix in ("predicted", "lower", "upper")
    ]
    assert list(result.table)[:9] == ["a", "b", *prediction_columns, "purpose"]
    assert np.ptp(result.table.a) > 0.35
    assert (result.table.b - 0.5).abs().median() < 0.05
    assert "Recipes to maximise y and minimise impurity" in result.explain()


def test_predicted_front_matches_true_pareto_set(reaction_model, tmp_path):
    result = reaction_model.suggest(maximize="y", minimize="impurity", count=1)
    front = result.front
    assert len(front) > 8
    assert front.a.between(0.15, 0.85).all()
    assert (front.b - 0.5).abs().max() < 0.08
    assert front["y predicted"].is_monotonic_decreasing
    assert front["impurity predicted"].is_monotonic_decreasing
    result.report(tmp_path / "page.html")
    assert "The predicted trade-off" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_missing_values_in_one_outcome_do_not_affect_other_model(reaction_table):
    sparse_table = reaction_table.assign(
        impurity=reaction_table.impurity.where(reaction_table.index % 2 == 0)
    )
    model = surrevo.fit(sparse_table, ["y", "impurity"])
    assert model.qualities["y"] == surrevo.fit(reaction_table, "y", ignore="impurity").quality
    assert model.qualities["impurity"].explained > 0.9


@pytest.mark.parametrize("option", ["require", "constraints"])
def test_constraint_on_outcome_is_outcome_constraint(reaction_table, option):
    result = surrevo.suggest(reaction_table, maximize="y", **{option: "impurity <= 2"})
    first = result.table.iloc[0]
    assert "impurity" not in result.table
    assert first.chance > 0.65
    assert 1.7 < 1 + 8 * (first.a - 0.2) ** 2 + 4 * (first.b - 0.5) ** 2 <= 2
    assert "Required: impurity <= 2" in result.explain()
    assert reaction_table.impurity[result.best_measured.rows[0] - 1] <= 2


def test_interval_constraint_without_objective_targets_midpoint(reaction_model):
    first = reaction_model.suggest(require="60 <= y <= 66", count=1).table.iloc[0]
    assert first["y predicted"] == pytest.approx(63, abs=1.5)
    assert first.chance > 0.95


def test_unattainable_constraint_gives_closest_point_with_warning(reaction_model):
    result = reaction_model.suggest(minimize="impurity", require="y >= 90", count=1)
    assert "No recipe is likely to meet the requirements" in result.warnings[0]
    assert result.table.chance[0] < 0.05
    assert result.table["y predicted"][0] > 78


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maximize": "y", "minimize": "y"}, "two goals"),
        ({"cost": "a"}, "give a goal"),
        ({"cost": "a + y", "maximize": "impurity"}, "'y' is a result"),
        ({"require": ["y >= 70", "y <= 60"]}, "conflict: y >= 70; y <= 60"),
        ({"require": "y == 70"}, "require a range"),
        ({"require": "y >= 10 or impurity <= 1"}, "a limit on one result"),
        ({"maximize": ["y", "impurity"], "method": "density"}, "takes one goal"),
    ],
)
def test_invalid_objective_or_constraint_raises_input_error(reaction_model, options, message):
    with pytest.raises(InputError, match=message):
        reaction_model.suggest(**options)


def test_incumbent_is_consistent_across_attributes_and_text(simulate):
    table = (
        simulate(lambda frame: frame.a + frame.b, noise=0.01)
        .assign(waste=lambda frame: frame.b)
        .round(2)
    )
    table = table[~table.a.between(0.4, 0.6)].reset_index(drop=True)
    result = surrevo.suggest(
        table, maximize="y", require="waste <= 0.5", bounds={"a": (0.45, 0.55)}
    )
    feasible = table[table.waste <= 0.5]
    assert result.best_measured.rows == [feasible.y.idxmax() + 1]
    assert result.gain == pytest.approx(result.table["y predicted"][0] - feasible.y.max())
    assert (
        f"outside your limits: {feasible.y.max():g} (row {feasible.y.idxmax() + 1})"
        in result.explain()
    )
    assert (
        f"{len(feasible)} of {len(table)} measured settings meet the requirements, 0 of"
        in result.explain()
    )


@pytest.mark.parametrize("count", [5, 10])
def test_exploitation_points_are_nondominated_on_short_front(simulate, count):
    table = simulate(
        lambda frame: (frame.a - 0.3) ** 2 + (frame.b - 0.4) ** 2, rows=50, noise=0.003
    )
    table["z"] = (table.a - 0.55) ** 2 + (table.b - 0.5) ** 2
    batch = surrevo.suggest(table, minimize=["y", "z"], explore=False, count=count).table
    assert len(find_pareto_indices(batch[["y predicted", "z predicted"]].to_numpy())) == count


def test_correlated_objectives_give_diverse_batch(simulate):
    table = simulate(
        lambda frame: (frame.a - 0.3) ** 2 + (frame.b - 0.4) ** 2, rows=50, noise=0.003
    )
    batch = surrevo.suggest(table.eval("z = 2 * y"), minimize=["y", "z"], explore=False).table
    assert np.ptp(batch[["a", "b"]].to_numpy(), axis=0).max() > 0.2
