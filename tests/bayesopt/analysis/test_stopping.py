"""When the verdict is "stop", which run it names, and what the batch then holds."""

import numpy as np
import pandas as pd
import pytest

import surrevo

pytestmark = pytest.mark.usefixtures("jvm")

UNIT_SQUARE = dict.fromkeys("ab", (0, 1))


def compute_gaussian(frame, center, width):
    return np.exp(-((frame[["a", "b"]] - np.array(center)) ** 2).sum(axis=1) / width**2)


def compute_unimodal(frame):
    return compute_gaussian(frame, (0.3, 0.35), 0.45)


def compute_bimodal(frame):
    local_peak = 0.7 * compute_gaussian(frame, (0.2, 0.2), 0.35)
    return np.maximum(local_peak, compute_gaussian(frame, (0.8, 0.8), 0.13))


def create_grid(size):
    """Return a grid with jitter, so that no list of allowed values is inferred from it."""
    values = np.linspace(0.01, 0.99, size)
    grid = pd.DataFrame([(a, b) for a in values for b in values], columns=["a", "b"])
    return grid + np.random.default_rng(0).uniform(-0.01, 0.01, grid.shape)


def measure_runs(function, frame, rng):
    return frame[["a", "b"]].assign(y=function(frame) + rng.normal(0, 0.03, len(frame)))


def iterate_rounds(function, points, seed, round_count):
    """Yield each round's table and answer. Every round has new noise and another search seed."""
    rng = np.random.default_rng(seed)
    table = measure_runs(function, points, rng)
    for index in range(round_count):
        result = surrevo.suggest(table, maximize="y", bounds=UNIT_SQUARE, seed=index)
        yield table, result
        table = pd.concat([table, measure_runs(function, result.table, rng)], ignore_index=True)


@pytest.mark.parametrize("seed", [0, 1])
def test_stop_persists_under_new_noise_and_search_seeds(seed):
    points = surrevo.design(bounds=UNIT_SQUARE, count=25, seed=seed)
    rounds = iterate_rounds(compute_unimodal, points, seed, 8)
    actions = [result.verdict.action for _, result in rounds]
    assert actions[4:] == ["stop"] * 4
    assert set(actions[actions.index("stop") :]) == {"stop"}


@pytest.mark.parametrize("count", [1, 5])
def test_stop_comes_with_requested_count_of_best_bets(count):
    points = pd.concat([create_grid(7), pd.DataFrame({"a": [0.3], "b": [0.35]})])
    table = measure_runs(compute_unimodal, points, np.random.default_rng(0))
    result = surrevo.suggest(table, maximize="y", count=count)
    assert result.verdict.action == "stop"
    assert len(result.table) == count
    assert "explore" not in result.purposes
    assert compute_unimodal(result.table)[0] > 0.98


@pytest.mark.parametrize("empty_radius", [0.13, 0.3], ids=["flank-measured", "unmeasured"])
@pytest.mark.parametrize("seed", [0, 1])
def test_hidden_second_peak_is_found_before_stop(empty_radius, seed):
    grid = create_grid(7)
    points = grid[np.hypot(grid.a - 0.8, grid.b - 0.8) > empty_radius]
    assert compute_bimodal(points).max() < 0.71
    for table, result in iterate_rounds(compute_bimodal, points, seed, 6):
        if compute_bimodal(table).max() > 0.9:
            return
        assert result.verdict.action != "stop"
    pytest.fail("no run came within 0.1 of the maximum")


def test_requirements_that_measured_runs_meet_give_stop(simulate):
    table = simulate(lambda frame: frame.a + frame.b, "abc", 65, 0.05)
    assert 20 < (table.y >= 1).sum() < 45
    result = surrevo.suggest(table, require="y >= 1")
    assert result.verdict.action == "stop"
    row_number = int(result.verdict.reason.split()[1])
    assert table.eval("a + b")[row_number - 1] > 1.2
    assert "explore" not in result.purposes
    assert result.table.chance.min() >= 0.8


def test_requirements_give_confirm_on_few_runs(simulate):
    table = simulate(lambda frame: frame.a + frame.b, rows=12, noise=0.02)
    result = surrevo.suggest(table, require="y >= 1", inputs=["a", "b"])
    assert result.verdict.action == "confirm"
    assert result.table.eval("a + b")[0] > 1.1


def test_requirement_that_no_run_meets_does_not_give_stop(simulate):
    table = simulate(lambda frame: frame.a + frame.b, rows=40, noise=0.05)
    assert surrevo.suggest(table, require="y >= 3", count=1).verdict.action != "stop"


def test_requirement_narrower_than_noise_gives_stop_with_its_chance():
    table = create_grid(9)
    table["y"] = table.a + np.random.default_rng(0).normal(0, 0.1, len(table))
    verdict = surrevo.suggest(table, require=["y >= 0.43", "y <= 0.57"], count=1).verdict
    assert verdict.action == "stop"
    assert "short of 80%, which the noise puts out of reach" in verdict.reason


def test_stop_with_two_objectives_names_front_and_compromise():
    table = pd.DataFrame([(a, b) for a in range(5) for b in range(3)], columns=["a", "b"])
    table = table.assign(y=table.a - table.b, waste=table.a**2 + 3 * table.b)
    levels = {"a": range(5), "b": range(3)}
    verdict = surrevo.suggest(table, maximize="y", minimize="waste", levels=levels).verdict
    # The front is b = 0. At a = 2, y is half of its range short, and waste a quarter.
    assert verdict.action == "stop"
    assert verdict.reason.endswith("are rows 1, 4, 7, 10, 13; the most balanced is row 7")
