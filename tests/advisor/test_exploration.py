"""Sequential calls of `suggest`: exploration, pending trials and stopping verdicts."""

import numpy as np
import pandas as pd
import pytest

import surrevo

pytestmark = pytest.mark.usefixtures("jvm")


def compute_gaussian_peak(frame):
    return 90 * np.exp(-6 * ((frame.a - 0.75) ** 2 + (frame.b - 0.7) ** 2 + (frame.c - 0.6) ** 2))


def test_first_point_exploits_and_others_explore(bowl_model):
    assert bowl_model.suggest(minimize="y").table.purpose.tolist() == ["best bet"] + ["explore"] * 4
    assert set(bowl_model.suggest(minimize="y", explore=False).table.purpose) == {"best bet"}


def test_exploration_leaves_initial_region_and_finds_maximum(simulate):
    table = simulate(lambda frame: 0, "abc", 10) * 0.3
    bounds, rng = dict.fromkeys("abc", (0, 1)), np.random.default_rng(0)
    table["y"] = compute_gaussian_peak(table) + rng.normal(0, 0.5, 10)
    for round_index in range(5):
        batch = surrevo.suggest(table, maximize="y", bounds=bounds, seed=round_index).table[
            list("abc")
        ]
        assert ((batch >= 0) & (batch <= 1)).all(axis=None)
        assert round_index or (batch.max(axis=1) > 0.5).sum() >= 3
        table = pd.concat(
            [table, batch.assign(y=compute_gaussian_peak(batch) + rng.normal(0, 0.5, 5))]
        )
    assert compute_gaussian_peak(table).max() > 85


def test_small_remaining_improvement_is_reported_only_after_convergence(simulate):
    def compute_quadratic(frame):
        return (frame.a - 0.3) ** 2 + (frame.b - 0.6) ** 2

    table = simulate(compute_quadratic, rows=30, noise=0.002)
    table = table[compute_quadratic(table) > 0.04]
    result = surrevo.suggest(table, minimize="y")
    assert "promise little" not in result.explain()
    table = pd.concat([table, result.table[["a", "b"]].assign(y=compute_quadratic)])
    assert "promise little" in str(surrevo.suggest(table, minimize="y"))


def test_batch_keeps_distance_from_pending_trials(bowl):
    pending = surrevo.suggest(bowl, minimize="y", count=3).table[list("abc")]
    result = surrevo.suggest(pd.concat([bowl, pending]), minimize="y", count=3)
    distances = np.abs(result.table[list("abc")].to_numpy()[:, None] - pending.to_numpy()).max(
        axis=2
    )
    assert distances.min() > 0.03
    assert "Under way, so recipes keep clear: rows 51, 52, 53." in result.notes


def test_all_zero_outcomes_give_full_batch_with_warning(simulate):
    result = surrevo.suggest(simulate(lambda frame: 0, rows=8), maximize="y")
    assert len(result.table) == 5
    assert "guesses" in result.warnings[0]


def test_verdict_is_widen_if_incumbents_lie_on_bound(simulate):
    table = (
        simulate(lambda frame: 0)
        .round(1)
        .assign(a=np.arange(40) % 5 / 4)
        .eval("y = a - (b - 0.5) ** 2")
    )
    result = surrevo.suggest(table, maximize="y", bounds={"a": (0, 1)})
    assert result.verdict.action == "widen"
    assert str(result).startswith("Widen: the best runs press against the upper bound of a, 1,")
    assert (
        surrevo.suggest(table.eval("y = -a - (b - 0.5) ** 2"), maximize="y").verdict.action
        != "widen"
    )
