"""Metadata of `TypedTable`: censoring, non-numeric text, percentages and raw cells."""

import numpy as np
import pandas as pd
import pytest

from surrevo.advisor.table import Table, read_table
from surrevo.advisor.table.typed import Remark
from surrevo.errors import InputError


def make_csv(*cells):
    return "x;y\n" + "".join(f"{i}1;{cell}\n" for i, cell in enumerate(cells, 1))


@pytest.mark.parametrize(
    ("cells", "expected_values", "expected_censoring"),
    [
        (["2.5", "<0.1", ">68", "≤ 2", ">=1e3"], [2.5, 0.1, 68, 2, 1000], [0, -1, 1, -1, 1]),
        (["2,5", "<1,234", "> -4"], [2.5, 1.234, -4], [0, -1, 1]),
        (["45%", ">99%", "<1", "<1"], [0.45, 0.99, 0.01, 0.01], [0, 1, -1, -1]),
        (["4 ppm", "<1 ppm", "<2", "<3 ppb"], [4, 1, 2, np.nan], [0, -1, -1, 0]),
    ],
)
def test_censored_value_preserves_limit_and_direction(
    read_text, cells, expected_values, expected_censoring
):
    table = read_text(make_csv(*cells))
    np.testing.assert_array_equal(table.frame["y"], expected_values)
    assert list(table.censored) == ["y"]
    assert table.censored["y"].to_dict() == dict(enumerate(expected_censoring, 2))
    assert table.percent == ({"y"} if "45%" in cells else set())


def test_text_cells_are_distinguished_from_blanks(read_text):
    table = read_text(make_csv("1", "failed", "", "n.d.", "n/a", "2", "<3"))
    assert table.words["y"].index.equals(table.frame.index)
    assert table.words["y"].dropna().to_dict() == {3: "failed", 5: "n.d.", 6: "n/a"}
    assert table.frame["y"].dropna().to_dict() == {2: 1, 7: 2, 8: 3}
    assert table.words["x"].isna().all()


CSV_TEXT = """Batch no.,speed,strength,cost
007,1,failed,
007,2,PENDING,
12,1,failed,
12,2,"4,5",
12,3,<2,
"""


def test_declared_kinds_override_inference(read_text):
    inferred_table = read_text(CSV_TEXT)
    assert list(inferred_table.kinds.values()) == ["identifier", "number", "category", "notes"]
    declarations = {"numbers": ["STR", -1], "labels": ["batch", "speed"]}
    for table in (read_text(CSV_TEXT, **declarations), read_table(inferred_table, **declarations)):
        assert list(table.kinds.values()) == ["category", "category", "number", "number"]
        assert table.frame["Batch no."].tolist() == ["007", "007", "12", "12", "12"]
        assert table.frame["strength"].dropna().tolist() == [4.5, 2]
        assert table.censored["strength"].tolist() == [0, 0, 0, 0, -1]
        assert table.words["strength"].dropna().tolist() == ["failed", "PENDING", "failed"]
        assert list(table.words) == ["strength", "cost"]
        assert table.frame["cost"].dtype == float
        assert len(table.bad_cells) == 8
    assert inferred_table.kinds["speed"] == "number"


def test_manually_constructed_table_can_be_retyped():
    table = Table(pd.DataFrame({"a": [1.0, 2.5]}), {"a": "number"}, (), ())
    assert read_table(table, labels="a").frame["a"].tolist() == ["1", "2.5"]


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        ({"numbers": "yield"}, "no column 'yield'"),
        ({"labels": [2.5]}, "name or position"),
        ({"numbers": "speed", "labels": 2}, "both numbers and labels"),
    ],
)
def test_invalid_declaration_is_rejected(read_text, declarations, message):
    with pytest.raises(InputError, match=message):
        read_text(CSV_TEXT, **declarations)


def test_raw_includes_dropped_rows_and_columns(read_text):
    rows = [
        ["", "", "°C", "%", ""],
        ["007", "", "20.0", "5%", ""],
        ["8", "", "1,5", "n/a", ""],
        ["9", "", "30", "<1", ""],
        ["10", "again?", "40", "7%", ""],
        ["Total", "", "91,5", "", ""],
    ]
    table = read_text("Title\nrun no.;;temp;y;ee\n" + "\n".join(map(";".join, rows)))
    assert table.raw.to_numpy().tolist() == rows
    assert table.raw.index.tolist() == [3, 4, 5, 6, 7, 8]
    assert list(table.raw) == ["run no.", "x5", "temp", "y", "ee"]
    assert list(table.frame) == ["run no.", "temp", "y", "ee"]
    assert table.frame.index.tolist() == [4, 5, 6, 7]


REMARKS_CSV = """Title
mass,solvent,flag,blank,y
1 g,water,redo,,1.5
2 g,Water,,,2.5
3 g,water,,,3.5
4 g,oil,,,4.5
"""
SPARSE_COLUMN_REMARK = Remark(
    "'flag' is mostly empty, so it is taken for notes; fill it in to use it.", column="flag"
)


def test_remarks_identify_units_and_empty_columns(read_text):
    table = read_text(REMARKS_CSV)
    assert table.remarks == (
        Remark("Skipped row 1 above the table."),
        Remark("Read the numbers of 'mass' in g.", is_unit=True),
        Remark("In 'solvent', merged with another spelling: 'Water'."),
        SPARSE_COLUMN_REMARK,
        Remark("'blank' is empty.", column="blank"),
    )
    assert table.notes == tuple(remark.text for remark in table.remarks)


@pytest.mark.parametrize("option", ["numbers", "labels"])
def test_retyping_removes_only_the_sparse_column_remark(read_text, option):
    table = read_text(REMARKS_CSV)
    expected = tuple(remark for remark in table.remarks if remark != SPARSE_COLUMN_REMARK)
    assert read_table(table, **{option: ["flag", "blank"]}).remarks == expected
    assert read_table(table, **{option: "blank"}).remarks == table.remarks
