"""Replicating an incumbent that is an outlier."""

import pytest

import surrevo


@pytest.mark.parametrize("options", [{}, {"explore": False}, {"count": 1}, {"method": "predicted"}])
def test_outlying_incumbent_is_kept_and_proposed_until_replicated(simulate, options):
    table = simulate(lambda frame: 3 + 2 * frame.a, rows=30, noise=1).round(1).abs()
    table.loc[29] = [0.55, 0.45, 87.0]  # 8.7 is an outlier too, so this is no decimal shift.
    result = surrevo.suggest(table, maximize="y", **options)
    assert result.best_measured.rows == [30]
    assert [0.55, 0.45] in result.table.query("purpose == 'check'")[["a", "b"]].to_numpy().tolist()
    table.loc[30] = [0.55, 0.45, 4.0]
    assert "far better" not in str(surrevo.suggest(table, maximize="y", **options))


@pytest.mark.parametrize("require", ["impurity <= 1", "impurity / y <= 0.01"])
@pytest.mark.parametrize(("impurity", "is_checked"), [(0.5, True), (None, True), (2.0, False)])
def test_outlier_that_fails_a_requirement_is_not_replicated(
    simulate, require, impurity, is_checked
):
    table = simulate(lambda frame: 3 + 2 * frame.a, rows=30, noise=1).round(1).abs()
    table["impurity"] = 2 * table.b**3
    table.loc[29] = [0.55, 0.45, 87.0, impurity]
    result = surrevo.suggest(table, maximize="y", require=require, count=1, inputs=["a", "b"])
    assert ("far better" in str(result)) == is_checked


def test_large_lead_that_the_model_predicts_is_no_outlier(simulate):
    table = simulate(lambda frame: 3 * frame.a + frame.b, rows=20)
    table.loc[19] = [1.4, 1.4, 5.6]
    result = surrevo.suggest(table, maximize="y", inputs=["a", "b"], count=1)
    assert "far better" not in str(result)
