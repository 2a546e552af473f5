"""`suggest` with nuisance parameters, which are observed but not controlled."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import InputError

pytestmark = pytest.mark.usefixtures("jvm")


def test_nuisance_is_marginalized_and_not_proposed(simulate):
    table = simulate(lambda frame: -((frame.a - 0.4) ** 2), "a", 45, 0.01).assign(
        operator=list("ABC") * 15
    )
    table["y"] += 0.9 * (table.operator == "B")
    result = surrevo.suggest(table, maximize="y", nuisance="operator")
    first = result.table.iloc[0]
    assert "operator" not in result.table
    assert (first.a, first["y predicted"]) == pytest.approx((0.4, 0.3), abs=0.06)
    assert first["y lower"] < 0 < 0.9 < first["y upper"] + 0.05
    with pytest.raises(InputError, match="is a nuisance"):
        result.model.suggest(maximize="y", levels={"operator": "A"})


@pytest.mark.parametrize("lots", [list("ABCDEF"), [3, 4, 5, 6, 7, 8]])
def test_block_confounded_with_rounds_does_not_absorb_trend(simulate, lots):
    table = simulate(lambda frame: 0, rows=30)
    rounds = np.arange(30) // 5
    table[["a", "b"]] = (0.16 * rounds[:, None] + 0.2 * table[["a", "b"]]).round(3)
    table["y"] = 10 * (table.a + table.b) + np.random.default_rng(0).normal(0, 0.7, 30)
    table.insert(0, "resin lot", np.array(lots)[rounds])
    model = surrevo.fit(table, "y", nuisance="resin lot", inputs=["a", "b"])
    last_round = model.predict(table[-5:][["a", "b"]])
    assert last_round["y predicted"].mean() == pytest.approx(table.y[-5:].mean(), abs=0.7)
    assert model.suggest(require="y >= 16", count=1).table.chance[0] > 0.9


def test_predictions_condition_on_given_nuisance_value(simulate):
    table = simulate(lambda frame: frame.h - 3 * (frame.a - frame.h) ** 2, "ah", 60, 0.01)
    model = surrevo.fit(table, "y", nuisance="h")
    for humidity in 0.2, 0.8:
        result = model.suggest(maximize="y", fixed={"h": humidity}, count=1)
        assert result.table.loc[0, ["a", "y predicted"]].tolist() == pytest.approx(
            [humidity] * 2, abs=0.06
        )
        assert "outside your limits" not in result.explain()
    rows = pd.DataFrame({"a": 0.5, "h": [0.2, np.nan, 0.8]})
    averaged = model.predict(rows[["a"]])["y predicted"][0]
    assert model.predict(rows)["y predicted"].tolist() == pytest.approx(
        [-0.07, averaged, 0.53], abs=0.03
    )
