"""Goals and requirements that are formulas follow from the posteriors of their results."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import Campaign, Optimizer
from surrevo.web.from_fields import parse_setup_form

pytestmark = pytest.mark.usefixtures("jvm")

DISTANCE = "(p - 15.7)**2 + (q - 81.3)**2"
INPUTS = ["u", "v"]
BOUNDS = {"u": (0, 10), "v": (0, 10)}
NOISE_STDS = np.array([0.5, 1.5])


def compute_results(u, v):
    return {"p": 10 + u + 0.05 * v**2, "q": 60 + 4 * v - 0.1 * (u - 5) ** 2}


def simulate_table(seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(0, 10, (30, 2)).round(2), columns=["u", "v"])
    table = table.assign(**compute_results(table.u, table.v))
    table[["p", "q"]] += rng.normal(0, NOISE_STDS, (30, 2))
    return table


def draw_results(row):
    """Return draws from the normal distributions that the row's own intervals state."""
    rng = np.random.default_rng(0)
    return (
        rng.normal(row[f"{n} predicted"], (row[f"{n} upper"] - row[f"{n} lower"]) / 3.29, 100_000)
        for n in "pq"
    )


@pytest.fixture(scope="module")
def model(jvm):
    return surrevo.fit(simulate_table(), ["p", "q"])


def test_sum_of_squares_has_the_quantiles_that_its_results_imply(model):
    found = model.suggest(minimize=DISTANCE, explore=False, count=1)
    first = found.table.iloc[0]
    p, q = draw_results(first)
    expected = np.quantile((p - 15.7) ** 2 + (q - 81.3) ** 2, [0.05, 0.5, 0.95])
    actual = [first[f"{DISTANCE} {suffix}"] for suffix in ("lower", "predicted", "upper")]
    assert actual == pytest.approx(expected, rel=0.1)
    assert (first["p predicted"], first["q predicted"]) == pytest.approx((15.7, 81.3), abs=0.2)
    assert float(found.what_if({}).results[-1].predicted) == pytest.approx(expected[1], rel=0.3)


def test_formula_can_have_a_target(model):
    first = model.suggest(target={"q / p": 5}, explore=False, count=1).table.iloc[0]
    assert first["q predicted"] / first["p predicted"] == pytest.approx(5, abs=0.02)


@pytest.mark.parametrize(
    ("require", "is_satisfied"),
    [
        ("q / p >= 5", lambda p, q, u: q / p >= 5),
        ("q >= 5 * p", lambda p, q, u: q >= 5 * p),
        ("4.7 <= q / p <= 5.3", lambda p, q, u: abs(q / p - 5) <= 0.3),
        ("6 <= q - 4 * p <= 18", lambda p, q, u: abs(q - 4 * p - 12) <= 6),
        ("p * u <= 80", lambda p, q, u: p * u <= 80),
        (["q / p >= 5", "q - 5 * p >= 0"], lambda p, q, u: q / p >= 5),
        (["q / p >= 5", "p >= 17.5"], lambda p, q, u: (q / p >= 5) & (p >= 17.5)),
    ],
)
def test_chance_of_required_formulas_is_their_joint_probability(model, require, is_satisfied):
    table = model.suggest(maximize="p", require=require, count=3).table
    expected = [is_satisfied(*draw_results(row), row.u).mean() for _, row in table.iterrows()]
    assert table.chance.tolist() == pytest.approx(expected, abs=0.04)
    assert table.chance[0] > 0.4


def test_operands_of_a_required_formula_are_inferred_to_be_results():
    table = simulate_table().eval("y = u + v")
    setup = surrevo.draft(table, maximize="y", require="q / p >= 5")
    assert {*setup.results} == {"p", "q", "y"}


def test_recipes_ignore_column_order_and_units():
    table, options = simulate_table(), {"inputs": INPUTS, "maximize": "p", "count": 2}
    expected = surrevo.suggest(table, require="q / p >= 5", **options).table
    converted = table.assign(q=1000 * table.q)[["v", "u", "q", "p"]]
    actual = surrevo.suggest(converted, require="q / p >= 5000", **options).table
    pd.testing.assert_frame_equal(actual[["u", "v", "chance"]], expected[["u", "v", "chance"]])


def test_required_formula_holds_over_a_tolerance(model):
    options = {"maximize": "p", "require": "q / p >= 5", "explore": False, "count": 1}
    exact = model.suggest(**options).table.iloc[0]
    robust = model.suggest(tolerance={"u": 1}, **options).table.iloc[0]
    assert robust["q / p predicted"] > exact["q / p predicted"] + 0.1
    assert robust.chance > 0.85


def test_recipe_avoids_settings_where_the_goal_is_undefined(model):
    table = model.suggest(minimize="p + (u - 4)**0.5", count=3).table
    assert table.u.between(4, 6).all()


def test_best_run_is_judged_net_of_a_components_drift():
    table = simulate_table().assign(day=range(30))
    found = surrevo.suggest(
        table.assign(q=table.q + 29 - table.day),
        minimize=DISTANCE,
        inputs=INPUTS,
        time="day",
        count=1,
    )
    assert found.best_measured.setting == table.loc[table.eval(DISTANCE).idxmin(), INPUTS].to_dict()
    assert [text.split()[0] for text in found.warnings if "drifts" in text] == ["q"]


@pytest.mark.parametrize("method", ["auto", "density"])
def test_saved_model_predicts_the_formula_as_before(method, tmp_path):
    """The method "density" stores a direct model of the formula, as earlier releases did."""
    table = simulate_table()
    model = surrevo.suggest(table, minimize=DISTANCE, inputs=INPUTS, method=method, count=1).model
    assert (DISTANCE in model.models.models) == (method == "density")
    model.save(tmp_path / "model.json")
    loaded = surrevo.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.predict(table), model.predict(table))
    assert f"{DISTANCE} upper" in loaded.suggest(minimize=DISTANCE, count=1).table


def test_formula_learns_from_the_history_of_its_results():
    found = surrevo.suggest(
        simulate_table(1)[:3], minimize=DISTANCE, history=[simulate_table()], inputs=INPUTS, count=1
    )
    first = found.table.iloc[0]
    assert compute_results(first.u, first.v) == pytest.approx({"p": 15.7, "q": 81.3}, abs=4)


def test_optimizer_keeps_a_required_formula():
    optimizer = Optimizer(maximize="p", require="q / p >= 5", bounds=BOUNDS)
    for _ in range(5):
        for trial in optimizer.ask(4):
            optimizer.tell(trial, compute_results(**trial.params))
    outcomes = optimizer.best_trial.outcomes
    assert outcomes["q / p"] >= 5
    assert outcomes["p"] > 19.7


def test_campaign_keeps_a_required_formula_with_an_input(tmp_path):
    options = {"maximize": "q", "require": "p * v <= 80", "bounds": BOUNDS, "count": 12}
    campaign = Campaign.start(tmp_path / "campaign", **options)
    campaign.next()
    for _, run in campaign.runs.iterrows():
        campaign.record(int(run.run), compute_results(run.u, run.v))
    found = campaign.state.get_suggestions(count=1, explore=False)
    first = found.table.iloc[0]
    assert 70 < compute_results(first.u, first.v)["p"] * first.v <= 80
    assert "p * v" in found.overview


def test_setup_form_keeps_a_required_formula():
    values = {"constraints": "q / p >= 5\nu <= v"}
    options = parse_setup_form(values, {"require": ["q / p >= 5", "p * q <= 9"]})
    assert (options["require"], options["constraints"]) == (["q / p >= 5"], ["u <= v"])
