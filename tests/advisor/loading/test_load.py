"""Which rows and columns of a table are used, and which tables are rejected."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import InputError
from surrevo.advisor.table import Table

pytestmark = pytest.mark.usefixtures("jvm")


def test_integer_that_is_both_label_and_index_is_rejected(bowl):
    with pytest.raises(InputError, match="give -1 for the column labelled 3"):
        surrevo.suggest(pd.DataFrame(bowl.to_numpy()), minimize=3)


def test_metadata_columns_are_not_parameters(bowl):
    table = bowl.assign(
        run=range(1, 51),
        date=pd.date_range("2024-03-01", periods=50),
        comment=[f"looked fine, batch {k} of the week" for k in range(50)],
        cost=bowl.y * 3 + bowl.a**2,
        pressure=2.5,
    )
    result = surrevo.suggest(table, minimize="y", count=1, accept=True)
    assert "Inputs used: a; b; c; pressure." in result.notes
    assert "run (identifiers), date (dates), comment (notes)" in result.explain()
    assert "Not set by recipes: cost" in result.explain()
    assert "pressure never varies in the data, and is held at 2.5." in result.notes
    assert result.table.pressure[0] == 2.5
    assert [*surrevo.fit(table, "y", ignore=["cost"]).importance.index] == [
        "a",
        "b",
        "c",
        "pressure",
    ]
    assert [*surrevo.fit(table, "y", inputs=["a", "run"]).importance.index] == ["a", "run"]


def test_invalid_cells_are_reported_and_counted(bowl, tmp_path):
    cells = bowl.round(4).astype(str)
    cells.loc[2, "a"], cells.loc[2, "y"], cells.loc[9, "y"] = "", "n/a", "ca. 5"
    cells.to_csv(tmp_path / "trials.csv", index=False)
    text = str(surrevo.suggest(tmp_path / "trials.csv", minimize="y", count=1, accept=True))
    assert "Dropped 2 of 50 rows" in text
    assert "y in rows 4 ('n/a'), 11 ('ca. 5')" in text


@pytest.mark.parametrize(
    ("transform_table", "options", "message"),
    [
        (lambda frame: frame[:0], {}, "empty|no rows|no table"),
        (lambda frame: frame[:1], {}, "1 usable row"),
        (lambda frame: frame.assign(y=3.0), {}, "'y' never varies"),
        (lambda frame: frame.assign(y=["red", "blue"] * 25), {}, "must hold numbers"),
        (lambda frame: frame.assign(y=frame.y * 1e200), {}, "beyond"),
        (lambda frame: frame.assign(a=1, b=2, c=3), {}, "no input varies"),
        (lambda frame: frame[["y"]], {}, "no input varies"),
        (lambda frame: frame.assign(a=[1, 2] * 25, b=2, c=3), {}, "two different settings"),
        (lambda frame: frame.rename(columns={"y": "z"}), {}, "no column 'y'"),
        (lambda frame: frame.T.reset_index(), {}, "'y' names row 4, not a column; transpose"),
        (lambda frame: frame, {"maximize": "y"}, "exactly one"),
        (lambda frame: frame, {"ignore": "y"}, "is the result"),
        (lambda frame: frame, {"count": 1_001}, "count must be"),
        (lambda frame: frame, {"seed": -1}, "seed must be"),
        (lambda frame: frame, {"method": "best"}, "method must be one of auto"),
        (lambda frame: frame, {"model": "svr"}, "scikit-learn regressor"),
    ],
)
def test_invalid_table_or_option_raises_input_error(bowl, transform_table, options, message):
    with pytest.raises(InputError, match=message):
        surrevo.suggest(transform_table(bowl), minimize="y", **options)


@pytest.mark.parametrize("shape", [(100_001, 2), (10, 202), (20_001, 101)])
def test_oversized_table_is_rejected(shape):
    frame = pd.DataFrame(np.random.default_rng(0).random(shape)).add_prefix("x")
    with pytest.raises(InputError, match="the limit is"):
        surrevo.fit(Table(frame, dict.fromkeys(frame, "number"), (), ()), "x0")
