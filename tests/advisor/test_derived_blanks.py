"""A value for blanks does not apply to a column that a formula fills."""

import pandas as pd

import surrevo


def test_formula_fills_its_column_despite_a_value_for_all_blanks(jvm):
    table = pd.DataFrame({"a": [*range(1, 12), None], "b": [3, 9, 1, 7] * 3})
    table = table.assign(y=table.a.fillna(0) - table.b / 2)
    model = surrevo.fit(table, "y", inputs=["a", "b"], derived={"c": "a * b + 1"}, blanks=0)
    a, b, c = (model.data.x[:, model.data.names.index(name)] for name in "abc")
    assert (a.min(), c.tolist()) == (0, (a * b + 1).tolist())
