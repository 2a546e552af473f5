"""The operating window: the box around a point in which the outcome constraints hold."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import surrevo


def test_window_matches_true_feasible_region(simulate):
    def compute_true_outcome(frame):
        return 1 - 4 * (frame.a - 0.5) ** 2 - (frame.b - 0.4) ** 2

    table = simulate(compute_true_outcome, "abc", 60, 0.01).assign(kind=["u", "v"] * 30)[
        [*"abc", "kind", "y"]
    ]
    result = surrevo.suggest(table, maximize="y", require="y >= 0.8", explore=False, count=1)
    window = result.window
    assert list(window.index) == list("abc")
    samples = pd.DataFrame(np.random.default_rng(0).uniform(window.low, window.high, (999, 3)))
    assert (compute_true_outcome(samples.set_axis(window.index, axis=1)) >= 0.8).mean() > 0.9
    assert 0.28 < window.high.a - window.low.a < 0.45
    assert f"should still pass with a {window.low.a:g} to {window.high.a:g};" in str(result)
    assert result.model.suggest(require="y >= 2", count=1).window.isna().all(axis=None)
    assert result.model.suggest(maximize="y", count=1).window.empty


def test_mixture_window_rescales_other_components_proportionally(jvm):
    components = np.random.default_rng(0).dirichlet([3] * 3, 50) * 100
    table = pd.DataFrame(components, columns=list("abc")).eval("y = 10 - (a - 50) ** 2 / 50")
    result = surrevo.suggest(table, maximize="y", require="y >= 8", explore=False, count=1)
    first, window = result.table.iloc[0], result.window
    assert 40 <= window.low.a < 46 < 54 < window.high.a <= 60
    for b in window.loc["b"]:
        assert 40 <= first.a * (100 - b) / (100 - first.b) <= 60


@pytest.mark.parametrize(("names", "row_count"), [("abc", 60), ("abcdefghij", 120)])
def test_every_corner_of_window_is_feasible(simulate, names, row_count):
    def compute_true_outcome(frame):
        return 1 - 3 * ((frame[list(names)] - 0.5) ** 2).mean(axis=1)

    table = simulate(compute_true_outcome, names, row_count, 0.003)
    window = surrevo.suggest(table, maximize="y", require="y >= 0.9", explore=False, count=1).window
    corners = pd.DataFrame(product(*window.to_numpy()), columns=window.index)
    assert compute_true_outcome(corners).min() >= 0.895
    assert (window.high - window.low).min() > 0.15


def test_every_mixture_inside_window_is_feasible(jvm):
    def compute_true_outcome(frame):
        return 10 - ((frame[list("abcd")] - 25) ** 2).sum(axis=1) / 100

    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.dirichlet([4] * 4, 60) * 100, columns=list("abcd"))
    table["y"] = compute_true_outcome(table) + rng.normal(0, 0.02, 60)
    window = surrevo.suggest(table, maximize="y", require="y >= 8", explore=False, count=1).window
    samples = pd.DataFrame(
        rng.uniform(window.low[:3], window.high[:3], (9999, 3)), columns=[*"abc"]
    )
    samples["d"] = 100 - samples.sum(axis=1)
    samples = samples[samples.d.between(window.low.d, window.high.d)]
    assert 7.9 <= compute_true_outcome(samples).min() < 9


def test_empty_window_has_reason(simulate):
    table = simulate(lambda frame: frame.a, noise=0.01)
    result = surrevo.suggest(table, maximize="y", require="y >= 2", explore=False, count=1)
    assert result.window.isna().all(axis=None)
    assert "There is no operating window" in str(result)
