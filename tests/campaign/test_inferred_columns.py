"""Columns that follow from the inputs keep doing so after the first round."""

import numpy as np
import pandas as pd

from surrevo import Campaign

CONE_ANGLES = {"A": 118, "B": 145, "C": 170, "D": 132, "E": 182}


def test_inferred_lookup_and_formula_are_filled_in_every_round(jvm, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"ligand": list(CONE_ANGLES) * 8})
    table = table.assign(
        cone=table.ligand.map(CONE_ANGLES),
        water=rng.integers(20, 90, 40),
        cement=rng.integers(100, 200, 40),
    ).eval("total = water + cement")
    table["y"] = (table.cone / 10 + table.water / 9 + rng.normal(size=40)).round(1)
    campaign = Campaign.start(tmp_path, table, maximize="y")
    campaign.next(2)
    campaign.next(2)
    added = campaign.runs[40:]
    assert added.cone.tolist() == added.ligand.map(CONE_ANGLES).tolist()
    assert added.total.tolist() == (added.water + added.cement).tolist()
