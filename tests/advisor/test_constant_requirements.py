"""Requirements on a result that has had one value in every run."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import InputError, Optimizer

pytestmark = pytest.mark.usefixtures("jvm")

ROW_COUNT = 14
INPUTS = ["a", "b"]
CONSTANTS = {"conversion": 100.0, "impurity": 0.0, "residue": "<0.1", "sealed": "pass"}


@pytest.fixture(scope="module")
def table():
    x = np.random.default_rng(0).uniform(0, 10, (ROW_COUNT, 2)).round(1)
    frame = pd.DataFrame(x, columns=INPUTS)
    return frame.eval("y = 50 - (a - 7)**2 - (b - 3)**2").assign(**CONSTANTS)


@pytest.mark.parametrize(
    "require",
    ["conversion >= 99", "impurity <= 0.5", "residue < 0.1", "sealed == pass", "sealed != fail"],
)
def test_satisfied_constant_has_the_chance_of_the_rule_of_succession(table, require):
    found = surrevo.suggest(table, maximize="y", require=require, inputs=INPUTS, count=1)
    first = found.table.iloc[0]
    assert (first.a, first.b) == pytest.approx((7, 3), abs=0.3)
    assert first.chance == pytest.approx((ROW_COUNT + 1) / (ROW_COUNT + 2))
    assert "cannot be predicted" not in found.verdict.reason
    assert not any("guesses" in text for text in found.warnings)


@pytest.mark.parametrize("require", ["conversion <= 90", "impurity >= 0.001", "sealed == fail"])
def test_violated_constant_is_unlikely_to_pass(table, require):
    found = surrevo.suggest(table, maximize="y", require=require, inputs=INPUTS, count=2)
    assert (found.table.chance < 1 / (ROW_COUNT + 2)).all()
    assert "no recipe is likely" in found.verdict.reason
    assert "good" not in found.table.support.tolist()


def test_cost_is_minimised_under_a_constant_requirement(table):
    found = surrevo.suggest(table, cost="a + b", require="conversion >= 99", ignore="y", count=1)
    assert found.table.cost[0] <= (table.a + table.b).min()
    assert "conversion" in found.overview


def test_saved_model_has_the_constant_and_refuses_it_as_a_goal(table, tmp_path):
    surrevo.fit(table, ["y", "conversion"], inputs=INPUTS).save(tmp_path / "model.json")
    model = surrevo.load(tmp_path / "model.json")
    assert (model.predict(table)["conversion lower"] == 100).all()
    first = model.suggest(maximize="y", require="y / conversion >= 0.4", count=1).table.iloc[0]
    assert first["y / conversion predicted"] == pytest.approx(0.5, abs=0.01)
    with pytest.raises(InputError, match="'conversion' never varies"):
        model.suggest(maximize="conversion")


def test_optimizer_does_not_ignore_a_constant_requirement(table):
    bounds = {"a": (0, 10), "b": (0, 10)}
    optimizer = Optimizer(maximize="y", require="conversion <= 90", bounds=bounds)
    for _, row in table.iterrows():
        optimizer.add_trial(row[["a", "b"]], row[["y", "conversion"]])
    assert "no recipe is likely" in optimizer.verdict.reason
