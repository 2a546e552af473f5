"""Derived parameters that the `derived` option declares."""

import pytest

import surrevo
from surrevo import InputError

pytestmark = pytest.mark.usefixtures("jvm")


@pytest.mark.parametrize("formula", ["a / b", "a + 2 * b", "(a - 1) ** 2 / b", "-a * b"])
def test_declared_formula_holds_without_column_in_table(bowl, formula):
    table = bowl.assign(b=bowl.b + 0.5)
    limit = table.eval(formula).median()
    batch = surrevo.suggest(
        table, minimize="y", derived={"z": formula}, constraints=f"z >= {limit}", keep_sums=False
    ).table
    assert batch.z.tolist() == pytest.approx(batch.eval(formula).tolist(), abs=2e-3)
    assert (len(batch), batch.z.min() >= limit) == (5, True)


@pytest.mark.parametrize("formula", ["a / (b + 1)", "a + b"])
def test_derived_parameter_can_be_fixed(bowl, formula):
    batch = surrevo.suggest(bowl, minimize="y", derived={"z": formula}, fixed={"z": 0.4}).table
    assert batch.eval(formula).tolist() == pytest.approx([0.4] * 5, abs=1e-3)
    assert batch[["a", "b"]].min(axis=None) >= 0


def test_formula_overrides_one_inconsistent_cell_but_not_whole_column(bowl):
    model = surrevo.fit(bowl.assign(z=bowl.a + (bowl.index == 7)), "y", derived={"z": "a"})
    values = dict(zip(model.data.names, model.data.x.T, strict=True))
    assert values["z"] == pytest.approx(values["a"])
    assert "z is taken from its formula, and not the table, in row 8." in model.data.decisions
    with pytest.raises(InputError, match="gives other values than the table has"):
        surrevo.fit(bowl.assign(z=100 * bowl.a), "y", derived={"z": "a"})
