"""How failed trials affect the batches of `suggest`."""

import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import surrevo

pytestmark = pytest.mark.usefixtures("jvm")


def test_failure_region_is_avoided(simulate):
    table = simulate(lambda frame: frame.a + frame.b, noise=0.02).astype({"y": object})
    table.loc[table.a + table.b > 1.3, "y"] = "failed"
    result = surrevo.suggest(table, maximize="y")
    assert (result.table.a + result.table.b).between(1.0, 1.45).all()
    assert result.table.a[0] + result.table.b[0] < 1.3
    assert "Failed, so recipes avoid their region" in result.explain()


def test_failure_region_is_avoided_with_no_feasible_trial_and_second_outcome(simulate):
    table = simulate(lambda frame: frame.a + frame.b, "abc", 16, 0.02).astype({"y": object})
    corner = simulate(lambda frame: 0, "abc", 6, seed=1).eval("a = 1 - a / 9\nb = 1 - b / 9")
    table = pd.concat(
        [table[table.a + table.b < 1.6], corner.assign(y="failed")], ignore_index=True
    )
    result = surrevo.suggest(
        table.assign(z=table.c), require=["y >= 1.95", "z <= 0.9"], inputs=list("abc")
    )
    assert (result.table.a + result.table.b < (corner.a + corner.b).min()).all()
    assert pdist(result.table[list("abc")], "chebyshev").min() > 0.1


def test_random_failures_do_not_shift_optimum(simulate):
    table = simulate(
        lambda frame: -((frame.a - 0.3) ** 2) - (frame.b - 0.7) ** 2, rows=60, noise=0.01
    )
    table["y"] = table.y.astype(object).mask(table.index % 4 == 0, "failed")
    first = surrevo.suggest(table, maximize="y", count=1).table.iloc[0]
    assert (first.a, first.b) == pytest.approx((0.3, 0.7), abs=0.1)
