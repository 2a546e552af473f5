"""Products, ratios, powers and level properties in constraints and costs."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import InputError

BOUNDS = {"a": (1, 10), "b": (1, 10), "c": (1, 10)}
PRICES = pd.DataFrame({"name": list("PQR"), "price": [1.0, 4.0, 10.0]})


@pytest.fixture(scope="module")
def table(jvm):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 10, (50, 3)).round(2), columns=list("abc"))
    table["ligand"] = rng.choice(list("PQR"), 50)
    y = 2 * np.log(table.a) + np.log(table.b) - (table.c - 4) ** 2 / 20 + (table.ligand == "R")
    return table.assign(y=y + rng.normal(0, 0.02, 50))


@pytest.fixture(scope="module")
def model(table):
    return surrevo.fit(table, "y", properties={"ligand": PRICES})


@pytest.mark.parametrize(
    ("constraint", "optimal_a", "optimal_b"),
    [("a * b <= 20", 10, 2), ("a / b <= 0.5", 5, 10), ("a**2 + b^2 < 75", 7.07, 5)],
)
def test_active_constraint_holds_and_first_point_is_optimal(
    model, constraint, optimal_a, optimal_b
):
    batch = model.suggest(maximize="y", constraints=constraint, bounds=BOUNDS, explore=False).table
    assert batch.eval(constraint.replace("^", "**")).all()
    assert 2 * np.log(batch.a[0] / optimal_a) + np.log(batch.b[0] / optimal_b) > -0.08


@pytest.mark.parametrize("constraint", ["a * b == 20", "a / b == 1.5", "a**2 / c == b"])
def test_nonlinear_equality_is_solved_for_one_parameter(model, constraint):
    batch = model.suggest(maximize="y", constraints=constraint, bounds=BOUNDS).table
    left, right = (batch.eval(side) for side in constraint.split("=="))
    assert (left / right).tolist() == pytest.approx([1] * 5, rel=1e-6)
    assert batch[list(BOUNDS)].stack().between(1, 10).all()


def test_level_property_applies_in_cost_constraint_and_derived_parameter(model, table, tmp_path):
    model.save(tmp_path / "model.json")
    batch = (
        surrevo.load(tmp_path / "model.json")
        .suggest(maximize="y", cost="ligand.price * a + b / 2", constraints="cost <= 25")
        .table
    )
    price = batch.ligand.map(PRICES.set_index("name").price)
    assert batch.cost.tolist() == pytest.approx((price * batch.a + batch.b / 2).tolist())
    assert batch.cost.max() <= 25
    options = {"properties": {"ligand": PRICES}, "derived": {"spent": "ligand.price * a"}}
    batch = surrevo.suggest(
        table, maximize="y", constraints="spent <= 12", count=2, **options
    ).table
    price = batch.ligand.map(PRICES.set_index("name").price)
    assert batch.spent.tolist() == pytest.approx((price * batch.a).tolist(), abs=0.01)
    assert batch.spent.max() <= 12


def test_points_with_undefined_cost_are_not_proposed(model):
    batch = model.suggest(require="y >= 3", cost="(b - 5) ** 0.5 + a", bounds=BOUNDS).table
    assert (batch.b >= 5).all()
    assert batch.cost.notna().all()


def test_categorical_parameters_can_be_constrained_equal_or_unequal(jvm):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"solvent 1": rng.choice(list("ABC"), 40), "solvent 2": rng.choice(list("DCBA"), 40)}
    )
    table["x"] = rng.random(40).round(2)
    table["y"] = table.x + (table["solvent 1"] == "A") * 1.0 + (table["solvent 2"] == "A")
    for operator, is_equal in ("!=", False), ("==", True):
        batch = surrevo.suggest(
            table, maximize="y", constraints=f"solvent 1 {operator} solvent 2"
        ).table
        assert ((batch["solvent 1"] == batch["solvent 2"]) == is_equal).all()
        assert "A" in batch.iloc[0, :2].tolist()


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("a * b / 0 <= 1", "divides by zero"),
        ("a * b / (2 - 2) <= 1", "divides by zero"),
        ("a ** 1e9 <= 1", "a power may be 100 at most"),
        ("a * b <= 9 ** 9 ** 9", "a power may be 100 at most"),
        ("a * b <= 99 ** 99", "too large"),
        ("(" * 60 + "a * b" + ")" * 60 + " <= 1", "nested more than 50"),
        ("a * b" + " * a" * 500 + " <= 1", "over 400"),
        ("a * a == b * b", "declare one as a derived column"),
        ("a * b <= 3 or c >= 2", "must be linear, and about one column"),
        ("a * b >= 500", r"no recipe was found .*a \* b >= 500"),
        ("ligand.mass * a <= 3", "no property 'mass'"),
        ("a.price <= 3", "'a' has no properties"),
        ("y <= 3 or a >= 2", "limits the result 'y'"),
        ("__import__('os') <= 3", "no column"),
    ],
)
def test_invalid_constraint_raises_input_error(model, constraint, message):
    with pytest.raises(InputError, match=message):
        model.suggest(maximize="y", constraints=constraint, count=1)
