"""Parameter importance, from total Sobol effects."""

import pytest

import surrevo


def test_importance_is_computed_per_outcome(simulate):
    table = simulate(lambda frame: 2 * frame.a + frame.b, "abc").eval("z = c ** 2")
    importance = surrevo.fit(table, ["y", "z"]).importance
    assert (list(importance.index), list(importance)) == (["a", "b", "c"], ["y", "z"])
    assert importance.y.tolist() == pytest.approx([0.8, 0.2, 0], abs=0.08)
    assert importance.z.tolist() == pytest.approx([0, 0, 1], abs=0.01)
