"""`suggest` with a known cost and an outcome constraint, on simulated concrete."""

import numpy as np
import pandas as pd
import pytest

import surrevo

pytestmark = pytest.mark.usefixtures("jvm")
COST = "0.12*cement + 0.05*slag"


def compute_strength(frame):
    return (
        90 * (frame.cement + 0.6 * frame.slag) / (frame.cement + 0.6 * frame.slag + 2 * frame.water)
        + frame.slag / 80
    )


def simulate_concrete(row_count, seed):
    rng = np.random.default_rng(seed)
    ranges = {"cement": (150, 500), "slag": (0, 200), "water": (150, 220)}
    table = pd.DataFrame(
        {name: rng.uniform(*bounds, row_count).round(1) for name, bounds in ranges.items()}
    )
    return table.assign(strength=(compute_strength(table) + rng.normal(0, 1, row_count)).round(1))


@pytest.fixture(scope="module")
def concrete_model():
    return surrevo.fit(simulate_concrete(80, 0), "strength")


def test_lowest_cost_point_is_feasible_and_near_optimal(concrete_model):
    result = concrete_model.suggest(cost=COST, require=["strength >= 48"], explore=False)
    table, dense_sample = result.table, simulate_concrete(200_000, 1)
    min_cost = dense_sample[compute_strength(dense_sample) >= 48].eval(COST).min()
    assert table.cost.tolist() == pytest.approx(table.eval(COST).tolist())
    cheapest = table.loc[table.cost.idxmin()]
    assert compute_strength(cheapest) >= 48
    assert cheapest.cost < 1.1 * min_cost
    feasible_costs = simulate_concrete(80, 0).query("strength >= 48").eval(COST)
    assert f"Lowest measured cost that passes: {feasible_costs.min():.5g}" in result.explain()


def test_lowest_cost_on_requirement_boundary_is_independent_of_seed(concrete_model):
    options = {"cost": COST, "require": "strength >= 48", "explore": False, "count": 1}
    costs = [concrete_model.suggest(**options, seed=seed).table.cost[0] for seed in range(4)]
    assert max(costs) < 1.01 * min(costs)


def test_cost_can_be_objective_or_constraint(concrete_model):
    table = concrete_model.suggest(cost=COST, maximize="strength", explore=False).table
    assert table.cost.corr(table["strength predicted"]) > 0.9
    assert np.ptp(table.cost) > 15
    capped = concrete_model.suggest(cost=COST, maximize="strength", constraints="cost <= 35").table
    assert (capped.cost <= 35).all()


def test_feasibility_probabilities_are_calibrated_on_test_data(concrete_model):
    test_table = simulate_concrete(3000, 2)
    test_table = test_table[(compute_strength(test_table) - 48).abs() < 3]
    batches = [
        concrete_model.suggest(
            require="strength >= 48", candidates=candidates, count=100, explore=False
        ).table
        for candidates in (test_table[:100], test_table[100:200], test_table[200:300])
    ]
    table = pd.concat(batches)
    is_feasible = (test_table.strength[table["candidate row"]] >= 48).to_numpy()
    for low, high in ((0, 0.2), (0.2, 0.8), (0.8, 1)):
        is_in_bin = table.chance.between(low, high).to_numpy()
        assert is_feasible[is_in_bin].mean() == pytest.approx(
            table.chance[is_in_bin].mean(), abs=0.1
        )
