import re

import pytest

import surrevo
from surrevo.advisor.presentation.binding import describe_binding_constraints


@pytest.fixture(scope="module")
def model(simulate):
    """y rises with a and b, and ignores c. The impurity rises with a, and the haze with c."""
    frame = simulate(lambda frame: 10 * frame.a + 5 * frame.b, "abc", noise=0.05)
    return surrevo.fit(
        frame.assign(impurity=4 * frame.a, haze=frame.c),
        ["y", "impurity", "haze"],
        inputs=list("abc"),
        accept=True,
    )


def describe_first_recipe(model, **options):
    return describe_binding_constraints(model.suggest(count=1, **options)._batch)


def test_only_the_requirement_that_costs_something_is_named(model):
    result = model.suggest(maximize="y", require=["impurity <= 2", "haze <= 0.1"], count=1)
    [(name, gain)] = re.findall(
        r"held back by (.*): without it, y could be about (\S+) higher", result.explain()
    )
    assert name == "the requirement impurity <= 2"
    assert float(gain) == pytest.approx(5, abs=0.7)


def test_a_constraint_that_is_touched_but_costs_nothing_is_not_named(model):
    constraints = ["a + b <= 1", "c <= 0.3", "c >= 0.29"]
    [sentence] = describe_first_recipe(model, maximize="y", constraints=constraints)
    assert "the constraint a + b <= 1" in sentence


def test_a_requirement_holds_a_cost_back(model):
    [sentence] = describe_first_recipe(model, cost="3 * a + b", require="y >= 8")
    assert re.search(r"y >= 8: without it, the cost could be about \S+ lower", sentence)


def test_a_goal_that_the_model_cannot_predict_is_not_held_back(simulate):
    model = surrevo.fit(simulate(lambda frame: 0, noise=1.0), "y")
    assert describe_first_recipe(model, maximize="y", constraints="a + b <= 0.5") == []
