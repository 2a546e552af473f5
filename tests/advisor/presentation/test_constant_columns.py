"""Many constant parameters are named once, and not in each recipe."""

import numpy as np
import pandas as pd

import surrevo


def test_constant_columns_are_named_once(jvm):
    rng = np.random.default_rng(0)
    constants = {f"setting_{letter}": 2.5 for letter in "abcdefghijklmnopqrstuvwxyz"}
    table = pd.DataFrame({**constants, "lid": "on", "dose": rng.uniform(0, 9, 12).round(1)})
    table["y"] = (table.dose + rng.normal(0, 0.3, 12)).round(1)
    answer = surrevo.suggest(table, maximize="y", fixed={"setting_a": 4}, count=2)
    lines = str(answer).splitlines()
    [line] = [line for line in lines if "setting_z" in line]
    assert line.startswith("The same in every row and recipe: setting_b = 2.5; ")
    assert line.endswith("setting_z = 2.5; lid = on.")
    assert ["setting_a", "4", "4", "2.5"] in [line.split() for line in lines]
    assert answer.table.setting_z.tolist() == [2.5, 2.5]
